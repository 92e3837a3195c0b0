"""A checksum of the code that a stage uses, so that an edit or upgrade makes the stage stale."""

from collections.abc import Iterable
from pathlib import Path

from vidcap.catalog.backbones import family_of
from vidcap.catalog.models import model_entry
from vidcap.config.sections import Feature, ImportedFeature
from vidcap.support.plugins import is_plugin, plugin_sources
from vidcap.support.source_code import code_checksum, imported_files

PACKAGE = Path(__file__).parents[1]

# Search is not among these. Training decodes only greedily, to validate, and greedy decoding has
# one right answer, so an edit to search retrains nothing.
_PACKAGES_THAT_TRAIN = ("vidcap.models", "vidcap.text", "vidcap.training")
_CODE_THAT_DECODES = (
    "vidcap.captioning",
    "vidcap.decoding",
    "vidcap.scoring.agreement",
    "vidcap.scoring.caption_files",
    "vidcap.scoring.cider",
)


def extract_code(feature: Feature | ImportedFeature) -> str:
    """A rerun costs no extraction: the cache goes by each backbone's revision instead."""
    if isinstance(feature, ImportedFeature):
        return _checksum("store/exchange.py", "store/sources.py", "store/entry.py")
    networks = (f"backbones/{name}.py" for name in (f"{family_of(feature.backbone)}*", "network"))
    recipes = "catalog/backbones.py", "catalog/preprocess.py", "backbones/resolve.py"
    return _checksum("media/*.py", "running/**/*.py", *recipes, *networks)


def model_files(model: str) -> set[Path]:
    """A model's file, the parts of vidcap that it is built from, and a plugin's helper modules."""
    return plugin_sources(model_entry(model).target, _PACKAGES_THAT_TRAIN)


def train_code(model: str) -> str:
    if not model_entry(model).trains:
        return ""
    training = imported_files(
        ["vidcap.training.experiment"], lambda module: module.startswith(_PACKAGES_THAT_TRAIN)
    )
    others = ("scoring/cider.py", "scoring/agreement.py", "extraction/caption_embeddings.py")
    return code_checksum({*model_files(model), *training, *(PACKAGE / name for name in others)})


def self_critical_code() -> str:
    """The self-critical phase learns from its own samples."""
    return _checksum("decoding/sampling.py", "decoding/rules.py")


def decode_code(model: str) -> str:
    """The system's own file, and what it captions with."""
    system = model_entry(model).system.partition(":")[0]
    files = imported_files([system], lambda module: module.startswith(_CODE_THAT_DECODES))
    if PACKAGE / "scoring/caption_files.py" in files:
        files.update(PACKAGE.glob("datasets/*.py"))
    return code_checksum(files)


def score_code(metrics: Iterable[str] = ()) -> str:
    results = (
        f"captioning/{name}.py" for name in ("evaluation", "image_text", "results", "submissions")
    )
    return _checksum("scoring/**/*.py", *results, "text/tokens.py") + _users_code(metrics)


def report_code(metrics: Iterable[str] = ()) -> str:
    scores = "scoring/intervals.py", "scoring/metrics.py", "captioning/results.py", "text/tokens.py"
    pages = "report/*.py", "report/templates/*", "catalog/published.py"
    return _checksum(*pages, *scores) + _users_code(metrics)


def _users_code(metrics: Iterable[str]) -> str:
    return "".join(code_checksum(plugin_sources(name)) for name in metrics if is_plugin(name))


def _checksum(*patterns: str) -> str:
    return code_checksum(path for pattern in patterns for path in PACKAGE.glob(pattern))
