"""A checksum of the code that a stage uses, so that an edit or upgrade makes the stage stale.

A stage's fingerprint covers every module of vidcap that it imports, unless a list here names it.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from vidcap.catalog.backbones import family_of
from vidcap.catalog.models import model_entry
from vidcap.config.sections import Feature, ImportedFeature
from vidcap.support.plugins import is_plugin, opened_files_checksum, plugin_checksum, plugin_sources
from vidcap.support.source_code import code_checksum, imported_files

PACKAGE = Path(__file__).parents[1]

# These decide no result, or only what `prepare` writes, which the stages depend on by its content.
IN_NO_FINGERPRINT = (
    "catalog/models.py",
    "catalog/needs.py",
    "catalog/reading.py",
    "catalog/settings.py",
    "config/*.py",
    "planning/layout.py",
    "report/model_card.py",  # rewording a README is not worth training again
    "support/errors.py",
    "support/files.py",
    "support/locks.py",
    "support/manifest.py",
    "support/paths.py",
    "support/plugins.py",
    "support/progress.py",
    "support/source_code.py",
    "support/strict.py",
    "support/version.py",
    "training/live_curves.py",
)

# Stages share modules, and so import code whose work reaches them only through another's output.
_READING = ("datasets/*.py", "reading/*.py")
_EXTRACTING = (
    "backbones/*.py",
    "catalog/backbones.py",
    "catalog/preprocess.py",
    "catalog/revisions.py",
    "extraction/*.py",
    "media/*.py",
    "running/**/*.py",
    "store/cache.py",
    "store/damage.py",
    "store/writer.py",
)
_TRAINING = ("training/*.py",)
# Training decodes only greedily, to validate, and greedy decoding has one right answer.
_CAPTIONING = (
    "captioning/*.py",
    "systems/*.py",
    "evaluation/*.py",
    "decoding/*.py",
    "planning/predictions.py",
    "planning/events.py",
)
_SCORING = ("scoring/**/*.py",)
_REPORTING = ("report/*.py", "catalog/published.py")

# What later stages do use of those, where they import it.
_CIDER = ("scoring/agreement.py", "scoring/cider.py")
_PRETRAINED = ("backbones/pretrained.py", "extraction/caption_embeddings.py")


def extract_code(feature: Feature | ImportedFeature) -> str:
    """A rerun costs no extraction: the cache goes by `catalog/revisions.py` instead."""
    if isinstance(feature, ImportedFeature):
        files = _imported("planning.features")
        return code_checksum(_without(files, _EXTRACTING, but=["store/writer.py"]))
    # The decoders run in another process, and a family of backbones is imported by its name.
    modules = "planning.features", "media.worker", f"backbones.{family_of(feature.backbone)}"
    return code_checksum(_without(_imported(*modules), _READING + _SCORING + _REPORTING))


def model_files(model: str) -> set[Path]:
    """A model's file, the parts of vidcap that it is built from, and a plugin's helper modules."""
    files = plugin_sources(model_entry(model).target, ("vidcap.",))
    return _without(files, _READING + _EXTRACTING + _SCORING + _REPORTING, but=_CIDER + _PRETRAINED)


def train_code(model: str) -> str:
    if not model_entry(model).learns:
        return ""
    files = _imported("planning.experiment", "training.experiment") | model_files(model)
    others = _READING + _EXTRACTING + _CAPTIONING + _SCORING + _REPORTING
    opened_files = opened_files_checksum(model) if is_plugin(model) else ""
    return code_checksum(_without(files, others, but=_CIDER + _PRETRAINED)) + opened_files


def self_critical_code() -> str:
    """The self-critical phase learns from its own samples."""
    return code_checksum(_matching(["decoding/sampling.py", "decoding/rules.py"]))


def decode_code(model: str) -> str:
    """The system's own file, and what it captions with."""
    entry = model_entry(model)
    others: tuple[str, ...] = _SCORING + _REPORTING
    if {"streams", "decode"} <= set(entry.settings.sections):  # the others read files themselves
        others += _READING + _EXTRACTING
    files = _imported("planning.experiment") | plugin_sources(entry.system, ("vidcap.",))
    code = code_checksum(_without(files, others, but=(*_CIDER, "backbones/pretrained.py")))
    return code + (opened_files_checksum(model) if is_plugin(model) else "")


def events_code() -> str:
    """What `events: found` uses of the code that `decode_code` leaves out."""
    used = ["catalog/revisions.py", "media/scenes.py", "media/stretches.py", "scoring/dense.py"]
    return code_checksum(_matching(used))


def score_code(metrics: Iterable[str] = ()) -> str:
    others = _READING + _EXTRACTING + _TRAINING + _REPORTING
    files = _without(_imported("planning.stages"), others, but=_PRETRAINED)
    return code_checksum(files) + _users_code(metrics)


def report_code(metrics: Iterable[str] = ()) -> str:
    files = _imported("planning.stages", "media.worker") | _matching(["report/templates/*"])
    used = _without(files, _READING, but=["datasets/dataset.py", "reading/names.py"])
    return code_checksum(used) + _users_code(metrics)


def _users_code(metrics: Iterable[str]) -> str:
    return "".join(plugin_checksum(name) for name in metrics if is_plugin(name))


@cache
def _imported(*modules: str) -> frozenset[Path]:
    """The files of these modules of vidcap, and of all others that they import."""
    names = [f"vidcap.{module}" for module in modules]
    return frozenset(imported_files(names, lambda module: module.startswith("vidcap.")))


def _without(files: Iterable[Path], patterns: Iterable[str], but: Iterable[str] = ()) -> set[Path]:
    return set(files) - (_matching([*IN_NO_FINGERPRINT, *patterns]) - _matching(but))


def _matching(patterns: Iterable[str]) -> set[Path]:
    return {path for pattern in patterns for path in _glob(pattern)}


@cache
def _glob(pattern: str) -> list[Path]:
    return list(PACKAGE.glob(pattern))
