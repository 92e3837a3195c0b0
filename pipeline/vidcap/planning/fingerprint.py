"""A checksum of the code that decides a stage's result, so that an edit makes the stage stale.

Each stage has a list of packages and modules. What an earlier stage did reaches it through that
stage's output, and settings through its plan. The import contracts keep the lists true.
"""

from collections.abc import Iterable
from pathlib import Path

from vidcap.catalog.models import MODELS, model_entry
from vidcap.catalog.needs import Needs
from vidcap.config.sections import Feature, ImportedFeature
from vidcap.support.plugins import is_plugin, opened_files_checksum, plugin_checksum, plugin_sources
from vidcap.support.source_code import code_checksum, module_file

PACKAGE = Path(__file__).parents[1]

_DEVICES = ("support.devices", "support.memory", "support.seeding")
_PRETRAINED = ("backbones.pretrained", "extraction.caption_embeddings")
_ON_FEATURES = ("store.reader", "store.entry", "store.index", "text", *_DEVICES, *_PRETRAINED)
_ON_VIDEOS = ("extraction", "running", "backbones", "media", "catalog", *_DEVICES)
_ON_FILES = ("datasets", "reading")
_ON_CAPTIONS = ("evaluation", "scoring", "text", "datasets.dataset", "training.curves")

EXTRACT = ("steps.extract", "store", *_ON_VIDEOS)
IMPORT = ("steps.extract", "store", *_ON_FILES)
TRAIN = ("steps.train", "steps.experiment", "training", *_ON_FEATURES)
DECODE = ("steps.decode", "steps.predictions", "evaluation.results", "systems", "decoding", *TRAIN)
EVENTS = ("steps.events", "evaluation", "captioning", "scoring", "store", *_ON_VIDEOS)
EVALUATE = ("steps.evaluate", *_ON_CAPTIONS, *_ON_FEATURES)
REPORT = ("steps.report", "report", "support.csv_text", "media", "catalog", *_ON_CAPTIONS)


def extract_code(feature: Feature | ImportedFeature) -> str:
    """A rerun costs no extraction: the cache goes by `catalog/revisions.py` instead."""
    return code_checksum(files_of(EXTRACT if isinstance(feature, Feature) else IMPORT))


def train_code(model: str) -> str:
    return _with_model(TRAIN, model) if model_entry(model).learns else ""


def decode_code(model: str, needs: Needs) -> str:
    reads_only_features = not (needs.videos or needs.caption_files)
    return _with_model(DECODE if reads_only_features else (*DECODE, *_ON_VIDEOS, *_ON_FILES), model)


def events_code() -> str:
    return code_checksum(files_of(EVENTS))


def score_code(metrics: Iterable[str] = ()) -> str:
    return _with_metrics(EVALUATE, metrics)


def report_code(metrics: Iterable[str] = ()) -> str:
    return _with_metrics(REPORT, metrics)


def files_of(names: Iterable[str]) -> set[Path]:
    """Of vidcap's packages, with their templates, and modules."""
    files = set()
    for name in names:
        path = PACKAGE.joinpath(*name.split("."))
        if path.is_dir():
            files |= {*path.rglob("*.py"), *path.glob("templates/*.*")}
        else:
            files.add(path.with_suffix(".py"))
    return files


def _with_model(names: Iterable[str], model: str) -> str:
    """Of the captioners in `models`, only this one counts, and those that it is built on."""
    captioners = {module_file(entry.target.partition(":")[0]) for entry in MODELS.values()}
    shared = {path for path in files_of(["models"]) if path not in captioners}
    its_own = plugin_sources(model_entry(model).target, ("vidcap.models.",))
    opened_files = opened_files_checksum(model) if is_plugin(model) else ""
    return code_checksum(files_of(names) | shared | its_own) + opened_files


def _with_metrics(names: Iterable[str], metrics: Iterable[str]) -> str:
    users_code = (plugin_checksum(metric) for metric in metrics if is_plugin(metric))
    return code_checksum(files_of(names)) + "".join(users_code)
