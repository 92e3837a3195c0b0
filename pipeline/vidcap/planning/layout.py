"""Where a workspace keeps things, and what its stages hand to each other."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from vidcap.config.sections import (
    Architecture,
    DecodeParams,
    Feature,
    ImportedFeature,
    ImportedPredictions,
    ReportParams,
    TrainParams,
    VlmExperiment,
)
from vidcap.extraction.stores import Videos
from vidcap.store.cache import home
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json, write_text
from vidcap.support.strict import Strict

PARAMS = Path("params.yaml")
PREPARED = Path("data/prepared")
FEATURES = Path("data/features")
INPUTS = Path("data/inputs")
MODELS = Path("models")
PREDICTIONS = Path("data/predictions")
TIMES = Path("data/times")
RESULTS = Path("results")
REPORTS = Path("reports")

VIDEO_HASHES = PREPARED / "videos.json"
VIDEO_FILES = PREPARED / "files.json"  # no stage depends on it, so moving videos reruns nothing
VIDEO_SPANS = PREPARED / "spans.json"  # of the clips that are part of a file
ALIASES = PREPARED / "aliases.json"
DATA_CARD = PREPARED / "dataset.json"
OTHER_TESTS = PREPARED / "captions/also_test.json"
EXTRA_TEXT = PREPARED / "extra_text"
READ_WITH = PREPARED / "read_with.json"

Record = TypeVar("Record", bound=BaseModel)


class ExtractPlan(Strict):
    feature: Feature | ImportedFeature
    content: str | None  # a checksum of the local files that the settings name
    code: str
    clips: str | None = None  # a checksum of the ids that an import picks out
    licence: str | None = None  # of the backbone's weights, for the model cards


class TrainPlan(Strict):
    model: Architecture
    streams: tuple[str, ...]
    train: TrainParams
    content: str | None  # a checksum of the user's file of word vectors
    code: str
    self_critical_code: str | None = None
    init: str | None = None
    sources: dict[str, str] = {}  # checksums of its extra text, checkpoint and `init` folder


class DecodePlan(Strict):
    decode: DecodeParams
    code: str


class UntrainedPlan(Strict):
    """It stands in for the `TrainPlan` of an experiment that trains nothing."""

    untrained: str  # the key that makes it so


class ImportedPlan(Strict):
    """It stands in for the `DecodePlan` of a system that was run elsewhere."""

    experiment: ImportedPredictions
    content: str  # a checksum of its files
    code: str


class VlmPlan(Strict):
    """It stands in for the `DecodePlan` of a pretrained video-language model."""

    experiment: VlmExperiment
    content: str | None  # a checksum of its weights, if they are in a folder
    code: str


class ImageTextPlan(Strict):
    """The feature with which CLIPScore compares captions."""

    name: str
    content: str  # a checksum of its plan


class EvaluatePlan(Strict):
    code: str
    metrics: tuple[str, ...] = ()  # besides the papers'
    image_text: ImageTextPlan | None = None
    java: bool = False
    footage: str | None = None  # a checksum of the videos, where a metric looks at them


class ReportPlan(Strict):
    experiments: tuple[str, ...]
    report: ReportParams
    code: str


def plan_file(stage: str, name: str) -> Path:
    return PREPARED / "plan" / stage / f"{name}.json"


def captions_file(split: str) -> Path:
    return PREPARED / "captions" / f"{split}.json"


def predictions_file(experiment: str) -> Path:
    return PREDICTIONS / experiment / "predictions.json"


def times_file(experiment: str) -> Path:
    return TIMES / f"{experiment}.json"


def read_record(kind: type[Record], path: Path) -> Record:
    return kind.model_validate_json(_existing(path).read_bytes())


def record_text(record: BaseModel) -> str:
    return record.model_dump_json(indent=1, by_alias=True) + "\n"


def write_record(path: Path, record: BaseModel) -> None:
    write_text(path, record_text(record))


def read_captions(split: str) -> dict[str, tuple[str, ...]]:
    return {id: tuple(texts) for id, texts in read_json(_existing(captions_file(split))).items()}


def read_other_tests() -> dict[str, dict[str, list[str]]]:
    """The references of each set in `dataset.also_test`."""
    return dict(read_json(OTHER_TESTS)) if OTHER_TESTS.exists() else {}


def read_videos() -> Videos:
    """The listed videos, with the paths of those that are on this machine."""
    hashes, root = read_json(_existing(VIDEO_HASHES)), home()
    files = {id: user_path(file, root) for id, file in read_json(VIDEO_FILES).items()}
    spans = read_json(VIDEO_SPANS) if VIDEO_SPANS.exists() else {}
    return Videos(
        hashes,
        {id: path for id, path in files.items() if path.is_file()},
        {id: (start, end) for id, (start, end) in spans.items()},
    )


def user_path(text: str, root: Path | None = None) -> Path:
    """A path from `params.yaml`. It is the original workspace's, also in a queued experiment."""
    return (root or home()) / Path(text).expanduser()


def _existing(path: Path) -> Path:
    if not path.exists():
        raise VidcapError(f"{path} is missing: run dvc repro, or dvc pull")
    return path
