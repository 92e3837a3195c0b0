"""Revisions of the code that computes features, and the fixes that change only some files.

Raising a revision makes all its cached results again, so it is for an edit that changes the numbers
of ordinary files. `tests/test_revisions.py` says which code each stands for, and fails on an edit.
"""

PICTURES, SOUND = "pictures", "sound"

# Each fix to decoding, with the features that it changes. `media/fixes.py` tells its files, and
# only they are extracted again. A fix's place is part of their keys, so add to the end.
FIXES = {
    "cut short": (PICTURES, SOUND),
    "leaping timestamps": (PICTURES, SOUND),
    "bare stream": (PICTURES, SOUND),
    "HDR": (PICTURES,),
    "container's crop": (PICTURES,),
    "opposite phase": (SOUND,),
}

REVISIONS = {
    # A fix to these leaves what a feature means as it was, so trained models go on captioning.
    "frame_decoder": 3,
    "sound_decoder": 1,
    "runner": 1,
    "int8": 1,
    "int8_tokens": 1,
    "text_tower": 1,
    "sentence_model": 1,
    "speech": 1,
    # The families of backbones. A model that was trained on another revision refuses new videos.
    "c3d": 1,
    "custom": 1,
    "flow": 1,
    "googlenet": 1,
    "hf": 2,
    "kinetics": 1,
    "mfcc": 2,
    "timm_model": 1,
    "vgg": 1,
}
