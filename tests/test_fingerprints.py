"""Which code makes which stage stale."""

import pytest

from vidcap.config.params import architecture
from vidcap.config.sections import Feature, ImportedFeature
from vidcap.planning import fingerprint
from vidcap.planning.fingerprint import PACKAGE


def decode_code(model, **settings):
    return fingerprint.decode_code(model, architecture(model, settings).needs)


@pytest.fixture(scope="module")
def covered():
    """The files in each stage's fingerprint."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            fingerprint,
            "code_checksum",
            lambda paths: " ".join(path.relative_to(PACKAGE).as_posix() for path in paths),
        )
        by_stage = {
            "extract": fingerprint.extract_code(Feature(backbone="flow")),
            "import": fingerprint.extract_code(ImportedFeature(**{"import": "a.h5"})),
            "train": fingerprint.train_code("mean_pool"),
            "train s2vt": fingerprint.train_code("s2vt"),
            "train vlm": fingerprint.train_code("tuned_vlm"),
            "decode": decode_code("mean_pool"),
            "decode vlm": decode_code("vlm"),
            "decode from video": decode_code("generating_vlm"),
            "decode outside": decode_code("predictions", predictions="theirs.json"),
            "events": fingerprint.events_code(),
            "evaluate": fingerprint.score_code(),
            "report": fingerprint.report_code(),
        }
    return {stage: set(files.split()) for stage, files in by_stage.items()}


def test_every_name_in_a_list_is_a_package_or_a_module(covered):
    assert [
        file for files in covered.values() for file in files if not (PACKAGE / file).exists()
    ] == []


@pytest.mark.parametrize(
    ("file", "stale", "current"),
    [
        (
            "support/devices.py",
            ["extract", "train", "decode", "decode vlm", "evaluate"],
            [],
        ),
        ("support/seeding.py", ["extract", "train"], []),
        ("store/reader.py", ["train", "decode", "evaluate"], []),
        ("store/entry.py", ["train", "decode", "evaluate"], []),
        ("store/rows.py", ["extract", "events"], ["train"]),
        ("evaluation/dense_evaluation.py", ["events", "evaluate"], ["train"]),
        ("training/curves.py", ["train", "evaluate", "report"], []),
        ("datasets/dataset.py", ["evaluate", "report"], ["train"]),
        ("support/csv_text.py", ["report"], ["train"]),
        ("backbones/pretrained.py", ["extract", "train", "decode vlm", "evaluate"], []),
        ("extraction/caption_embeddings.py", ["train", "evaluate"], []),
        ("catalog/revisions.py", ["extract"], ["train", "decode", "decode vlm"]),
        (
            "media/decoders.py",
            ["extract", "decode from video", "report"],
            ["train", "decode", "evaluate"],
        ),
        ("reading/cells.py", ["import", "decode outside"], ["train", "decode"]),
        ("models/vlm.py", ["train vlm", "decode vlm"], ["train", "decode"]),
        ("models/s2vt.py", ["train s2vt"], ["train", "extract"]),
        ("models/sampling.py", ["train", "decode"], ["extract", "evaluate"]),
        ("steps/side_by_side.py", [], ["train", "decode"]),
        ("media/scenes.py", ["events"], ["decode"]),
        ("report/templates/report.html", ["report"], ["evaluate"]),
        ("decoding/beam.py", ["decode"], ["train", "extract", "evaluate"]),
        ("text/cider.py", ["train", "decode", "evaluate"], ["extract"]),
        ("scoring/meteor.py", ["evaluate"], ["train", "decode"]),
        ("report/tables.py", ["report"], ["extract", "train", "decode", "evaluate"]),
    ],
)
def test_an_edit_makes_stale_what_it_can_change(covered, file, stale, current):
    assert [stage for stage in stale + current if file in covered[stage]] == stale
