"""Where a workspace keeps things, and what its stages hand to each other."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from pydantic import BaseModel, ValidationError

from vidcap.config.sections import (
    Architecture,
    DatasetParams,
    DecodeParams,
    Feature,
    ImportedFeature,
    ReportParams,
    TrainParams,
)
from vidcap.extraction.stores import Videos
from vidcap.store.index import INDEX
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json, write_text
from vidcap.support.paths import home, user_path
from vidcap.support.strict import Strict

PARAMS = Path("params.yaml")
LOCK = Path("dvc.lock")
PREPARED = Path("data/prepared")
FEATURES = Path("data/features")
INPUTS = Path("data/inputs")
TRAININGS = Path("data/trainings.json")  # it only makes `dvc repro validation` run that stage
TRAINED = Path("data/trained")  # model folders, before `decode` adds its settings to them
MODELS = Path("models")
PREDICTIONS = Path("data/predictions")
TIMES = Path("data/times")
RESULTS = Path("results")
REPORTS = Path("reports")

VIDEO_HASHES = PREPARED / "videos.json"
VIDEO_FILES = PREPARED / "files.json"  # no stage depends on it, so moving videos reruns nothing
CHECKSUMS = PREPARED / "checksums.json"  # of files too, and also where no stage needs the videos
VIDEO_SPANS = PREPARED / "spans.json"  # of the clips that are part of a file
ALIASES = PREPARED / "aliases.json"
DATA_CARD = PREPARED / "dataset.json"
OTHER_TESTS = PREPARED / "captions/also_test.json"
EXTRA_TEXT = PREPARED / "extra_text"
READ_WITH = PREPARED / "read_with.json"
# It tells a video that was removed from one that was never here, so it is no output to be pulled.
ANNOTATED_HERE = Path("data/annotated_here.json")

RecordType = TypeVar("RecordType", bound=BaseModel)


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
    code: str
    init: str | None = None
    sources: dict[str, str] = {}  # checksums of the user's files that the settings name


class EventsPlan(Strict):
    feature: str  # that events are found in
    code: str


class DecodePlan(Strict):
    decode: DecodeParams
    code: str
    events: EventsPlan | None = None
    skips_errors: bool = False  # whether a clip that the system fails on is left out


class EvaluatePlan(Strict):
    code: str
    metrics: tuple[str, ...] = ()  # besides the papers'
    image_text: str | None = None  # the feature with which CLIPScore compares captions
    java: bool = False
    languages: dict[str, str] = {}  # by the name in `also_test`; the data set's own is under ""
    footage: str | None = None  # a checksum of that feature's plan and of the videos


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


def read_record(kind: type[RecordType], path: Path) -> RecordType:
    try:
        return kind.model_validate_json(_existing(path).read_bytes())
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise VidcapError(
            f"{path} is damaged, or is another vidcap's ({problem}): run dvc repro"
        ) from None


def record_text(record: BaseModel) -> str:
    return record.model_dump_json(indent=1, by_alias=True) + "\n"


def list_text(value: object) -> str:
    """For the lists of every clip, which `json` takes ten times as long to indent."""
    return msgspec.json.format(msgspec.json.encode(value), indent=1).decode() + "\n"


def write_record(path: Path, record: BaseModel) -> None:
    write_text(path, record_text(record))


def read_captions(split: str) -> dict[str, tuple[str, ...]]:
    return {id: tuple(texts) for id, texts in read_json(_existing(captions_file(split))).items()}


def read_other_tests() -> dict[str, dict[str, list[str]]]:
    """The references of each set in `dataset.also_test`."""
    return dict(read_json(_existing(OTHER_TESTS)))


def read_videos() -> Videos:
    """The listed videos, with the paths of those that are on this machine."""
    hashes, root = read_json(_existing(VIDEO_HASHES)), home()
    files = {id: user_path(file, root) for id, file in read_json(VIDEO_FILES).items()}
    spans = read_json(VIDEO_SPANS) if VIDEO_SPANS.exists() else {}
    return Videos(
        hashes,
        {id: path for id, path in files.items() if path.exists()},
        {id: (start, end) for id, (start, end) in spans.items()},
        read_json(CHECKSUMS) if spans and CHECKSUMS.exists() else {},
        _frame_rates(files),
    )


def _frame_rates(files: Mapping[str, Path]) -> dict[Path, float | None]:
    """Each file has the one that is stated for its set."""
    if not (dataset := earlier_record(DatasetParams, READ_WITH)):
        return {}
    rates = {f"{name}:": other.frame_rate for name, other in dataset.also_test.items()}
    return {
        path: rates.get(id[: id.find(":") + 1], dataset.frame_rate) for id, path in files.items()
    }


def stores_on_disk(parent: Path = FEATURES, pattern: str = "*") -> Iterator[FeatureStore]:
    for index in sorted(parent.glob(f"{pattern}/{INDEX}")):
        with suppress(VidcapError):  # DVC sees a changed index for itself
            yield FeatureStore(index.parent)


def earlier_checksums() -> dict[str, str]:
    """Of the files and clips that `prepare` listed before, here or for a colleague."""
    lists = (read_json(path) for path in (CHECKSUMS, VIDEO_HASHES) if path.exists())
    return {id: checksum for listed in lists for id, checksum in listed.items()}


def earlier_record(kind: type[RecordType], path: Path) -> RecordType | None:
    """What `prepare` wrote before, here or for a colleague whose results were pulled."""
    with suppress(VidcapError, ValidationError):  # another release may have had more keys
        return kind.model_validate_json(_existing(path).read_bytes(), extra="ignore")
    return None


def _existing(path: Path) -> Path:
    if not path.exists():
        raise VidcapError(f"{path} is missing: run dvc repro, or dvc pull")
    return path
