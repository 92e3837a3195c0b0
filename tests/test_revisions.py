"""An edit to code that computes features fails here until you say whose numbers it changes.

- No file's: record the new code with `python tests/test_revisions.py --same-numbers`.
- Only some files': add a line to `FIXES` in `catalog/revisions.py`, and a test for those files to
  `media/fixes.py`. Then record it in the same way. All other files keep their features.
- Ordinary files' too: raise its revision there, and record it without the option. Every lab then
  extracts all its videos again.
"""

import json
import sys
from pathlib import Path

import pytest

from vidcap.backbones.resolve import resolve
from vidcap.catalog.backbones import BACKBONES
from vidcap.catalog.revisions import REVISIONS
from vidcap.config.sections import Feature
from vidcap.planning.fingerprint import PACKAGE
from vidcap.support.source_code import code_checksum

RECORD = Path(__file__).with_name("revisions.json")


def files(*patterns):
    return {path for pattern in patterns for path in PACKAGE.glob(f"{pattern}.py")}


DECIDE_NO_FEATURE = files(
    "**/__init__",
    *(f"media/{name}" for name in ("finding", "frames", "pool", "scenes", "stretches")),
    *(f"media/{name}" for name in ("fixes", "playback", "previews", "remuxing")),
    *(f"backbones/{name}" for name in ("pretrained", "resolve", "weights")),
    *(f"extraction/{name}" for name in ("cluster", "files", "fixes", "local", "spans", "stores")),
)
FLOW, MFCC = files("media/flow"), files("media/sound")
SPEECH = files("media/listening", "systems/whisper")
SOUND_ONLY = files("media/waves", "media/segments")
FRAMES_ONLY = files(
    "catalog/preprocess",
    *(f"media/{name}" for name in ("colours", "gathering", "resize", "seeking", "skipping")),
)
DECODING = files("media/*", "extraction/extractor") - DECIDE_NO_FEATURE - FLOW - MFCC - SPEECH
INT8 = files("running/int8/*", "extraction/batching") - DECIDE_NO_FEATURE
NETWORKS = ("c3d", "custom", "googlenet", "hf", "kinetics", "timm_model", "vgg")
CODE = {
    "frame_decoder": (DECODING | FRAMES_ONLY) - SOUND_ONLY,
    "sound_decoder": DECODING - FRAMES_ONLY,
    "runner": files("running/*", "extraction/batching") - DECIDE_NO_FEATURE,
    "int8": INT8 - files("running/int8/tokens"),
    "int8_tokens": INT8,
    "text_tower": files("extraction/caption_embeddings"),
    "sentence_model": files("evaluation/sentence_encoder"),
    "flow": FLOW,
    "mfcc": MFCC,
    "speech": SPEECH,
    **{name: files(f"backbones/{name}*", "backbones/network") for name in NETWORKS},
}


def current():
    return {name: f"{REVISIONS[name]} {code_checksum(CODE[name])}" for name in sorted(CODE)}


def edited_but_not_raised():
    recorded = json.loads(RECORD.read_text())
    return [
        name
        for name, now in current().items()
        if name in recorded
        and now != recorded[name]
        and REVISIONS[name] <= int(recorded[name].split()[0])
    ]


def test_edited_code_has_a_new_revision():
    assert not edited_but_not_raised(), __doc__
    assert json.loads(RECORD.read_text()) == current(), __doc__


def test_all_the_code_that_computes_features_is_watched():
    assert CODE.keys() == REVISIONS.keys() >= {each.family for each in BACKBONES.values()}
    every = files("backbones/*", "extraction/*", "media/*", "running/**/*")
    assert every - DECIDE_NO_FEATURE - set().union(*CODE.values()) == set()


@pytest.mark.parametrize(
    ("revision", "outdated"),
    [
        ("frame_decoder", {"float", "int8", "flow"}),
        ("sound_decoder", {"mfcc"}),
        ("runner", {"float"}),
        ("int8", {"int8"}),
        ("vgg", {"float", "int8"}),
        ("flow", {"flow"}),
        ("mfcc", {"mfcc"}),
    ],
)
def test_raising_a_revision_changes_the_keys_of_its_features(monkeypatch, revision, outdated):
    features = {
        "float": Feature(backbone="vgg16", weights="random"),
        "int8": Feature(backbone="vgg16", weights="random", precision="int8"),
        "flow": Feature(backbone="flow"),
        "mfcc": Feature(backbone="mfcc"),
    }
    keys = {name: resolve(feature).recipe.key for name, feature in features.items()}
    monkeypatch.setitem(REVISIONS, revision, REVISIONS[revision] + 1)
    assert {name for name in keys if resolve(features[name]).recipe.key != keys[name]} == outdated


if __name__ == "__main__":
    if (edited := edited_but_not_raised()) and "--same-numbers" not in sys.argv:
        sys.exit(f"Edited: {', '.join(edited)}. {__doc__}")
    RECORD.write_text(json.dumps(current(), indent=1) + "\n")
