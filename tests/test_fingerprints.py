"""Which code makes which stage stale."""

import pytest

from vidcap.catalog.backbones import BACKBONES
from vidcap.catalog.models import MODELS
from vidcap.config.sections import Feature, ImportedFeature
from vidcap.planning import fingerprint
from vidcap.planning.fingerprint import IN_NO_FINGERPRINT, PACKAGE
from vidcap.support.source_code import imported_files

BACKBONE_NAMES = [*BACKBONES, "resnet18", "hf:lab/tiny", "mine:make"]


def names(paths):
    return {path.relative_to(PACKAGE).as_posix() for path in paths}


@pytest.fixture(scope="module")
def covered():
    """The files in each stage's fingerprint, for any feature and any model."""
    features = [Feature(backbone=name) for name in BACKBONE_NAMES]
    stages = {
        "extract": (fingerprint.extract_code, [*features, ImportedFeature(**{"import": "a.h5"})]),
        "train": (fingerprint.train_code, MODELS),
        "train mean_pool": (fingerprint.train_code, ["mean_pool"]),
        "decode": (fingerprint.decode_code, [name for name in MODELS if MODELS[name].trains]),
        "decode vlm": (fingerprint.decode_code, ["vlm"]),
        "decode outside": (fingerprint.decode_code, ["predictions"]),
        "evaluate": (fingerprint.score_code, [()]),
        "report": (fingerprint.report_code, [()]),
    }
    by_stage = {stage: set() for stage in stages}
    with pytest.MonkeyPatch.context() as patch:
        for stage, (code, cases) in stages.items():
            record = by_stage[stage].update
            patch.setattr(fingerprint, "code_checksum", lambda p, to=record: to(names(p)) or "")
            for case in cases:
                code(case)
    return by_stage


def test_every_module_that_a_stage_imports_is_fingerprinted_or_listed(covered, monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE.parents[1] / "stages")
    scripts = ["extract", "inputs", "train", "decode", "evaluate", "validation", "report"]
    by_name = [
        "vidcap.media.worker",
        *(f"vidcap.backbones.{path.stem}" for path in PACKAGE.glob("backbones/[!_]*.py")),
        *(
            name.partition(":")[0]
            for each in MODELS.values()
            for name in (each.target, each.system)
        ),
    ]
    imported = imported_files(scripts + by_name, lambda module: module.startswith("vidcap."))
    modules = names(path for path in imported if path.is_relative_to(PACKAGE))
    listed = [names(PACKAGE.glob(pattern)) for pattern in IN_NO_FINGERPRINT]
    assert all(listed) and "planning/features.py" in modules
    assert modules.difference(*listed, *covered.values()) == set()


@pytest.mark.parametrize(
    ("file", "stale", "current"),
    [
        (
            "support/devices.py",
            ["extract", "train mean_pool", "decode", "decode vlm", "evaluate"],
            [],
        ),
        ("support/seeding.py", ["extract", "train mean_pool"], []),
        ("store/reader.py", ["train mean_pool", "decode", "evaluate"], []),
        ("backbones/pretrained.py", ["extract", "train", "decode vlm", "evaluate"], []),
        ("extraction/caption_embeddings.py", ["train", "evaluate"], []),
        ("catalog/revisions.py", ["extract"], ["train", "decode", "decode vlm"]),
        ("media/decoders.py", ["extract", "report"], ["train", "decode", "evaluate"]),
        ("reading/cells.py", ["decode outside"], ["train", "decode"]),
        ("models/vlm.py", ["train", "decode vlm"], ["train mean_pool", "decode"]),
        ("models/s2vt.py", ["train"], ["train mean_pool", "extract"]),
        ("decoding/beam.py", ["decode"], ["train", "extract", "evaluate"]),
        ("scoring/cider.py", ["train mean_pool", "decode", "evaluate"], ["extract"]),
        ("scoring/meteor.py", ["evaluate"], ["train", "decode"]),
        ("report/tables.py", ["report"], ["extract", "train", "decode", "evaluate"]),
    ],
)
def test_an_edit_makes_stale_what_it_can_change(covered, file, stale, current):
    assert [stage for stage in stale + current if file in covered[stage]] == stale
