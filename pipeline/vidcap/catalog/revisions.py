"""Revisions of the code that computes features. Raising one makes its cached results again.

Raise one whenever an edit changes any number. `tests/test_revisions.py` says which code each
stands for, and fails on an edit to that code.
"""

REVISIONS = {
    # A fix to these leaves what a feature means as it was, so trained models go on captioning.
    "frame_decoder": 3,
    "sound_decoder": 1,
    "runner": 1,
    "int8": 1,
    "text_tower": 1,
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
