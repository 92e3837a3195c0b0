"""One class for each kind of entry in `params.yaml`. docs/params.md describes the keys."""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from vidcap.catalog.models import model_entry
from vidcap.catalog.needs import Needs
from vidcap.catalog.reading import ReadParams
from vidcap.catalog.settings import MAX_WORDS
from vidcap.support.strict import Name, OneOrMany, Share, Strict, Texts

MAX_FRAMES = 4096
MAX_FPS = 60
LANGUAGE_NAME = r"^[A-Za-z]{2,}([-_][A-Za-z0-9]+)*$"  # such as it or pt-BR

Precision = Literal["auto", "fp32"]
Decoder = Literal["decord", "pyav"]


class DatasetParams(ReadParams):
    format: Literal[
        "demo", "msvd", "msrvtt", "charades", "vatex", "coco", "activitynet", "youcook2",
        "table", "subtitles", "videos",
    ]  # fmt: skip
    root: Name
    annotations: Texts = ()
    videos: Name | None = None
    splits: Name | None = None
    exclude: Name | None = None  # a file of the ids of clips to leave out
    published: bool = False  # whether the split is a published one, which stays if it overlaps
    language: Annotated[str, Field(pattern=LANGUAGE_NAME)] = "en"
    scripts: bool = False  # charades
    clips: Annotated[int, Field(ge=10, le=100_000)] = 320  # demo
    hard: bool = False  # demo
    also_test: "dict[str, DatasetParams]" = {}

    @property
    def sets(self) -> "dict[str, DatasetParams]":
        """These settings under an empty name, and then those of each test set."""
        return {"": self, **self.also_test}


class ExtractParams(Strict):
    decoder: Decoder = "decord"
    precision: Literal[Precision, "int8"] = "auto"
    on_error: Literal["fail", "skip"] = "fail"


class Feature(ExtractParams):
    """Features that vidcap computes."""

    backbone: str
    layer: str = "pool"
    frames: Annotated[int, Field(ge=1, le=MAX_FRAMES)] = 25
    fps: Annotated[float, Field(gt=0, le=MAX_FPS)] | None = None  # in place of `frames`
    window_fps: Annotated[float, Field(gt=0, le=1000)] | None = None  # within a network's window
    grid: Annotated[int, Field(ge=1, le=64)] = 7
    size: Annotated[int, Field(ge=32, le=2048)] | None = None
    weights: str = "pretrained"  # or random, or a path
    commit: Annotated[str, Field(pattern="^[0-9a-f]{40}$")] | None = None  # of those on the hub
    mean: tuple[float, float, float] | None = None
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    bgr: bool | None = None

    @property
    def weights_path(self) -> str | None:
        return None if self.weights in ("pretrained", "random") else self.weights


class ImportedFeature(Strict):
    """Features made elsewhere."""

    sources: Texts = Field(alias="import", min_length=1)
    ids: Texts = ()
    key: str | None = None
    batched: bool | None = None  # whether (1, n, width) is n times, and not one time's n regions
    padded: bool = True  # whether rows of zeros at an array's ends are padding


class TrainParams(Strict):
    seeds: Annotated[tuple[NonNegativeInt, ...], OneOrMany, Field(min_length=1)] = (1,)
    epochs: PositiveInt = 100  # a cap
    batch_size: PositiveInt = 128
    captions_per_video: PositiveInt | None = None
    typical_captions: PositiveInt | None = None
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat = 5.0
    min_count: PositiveInt = 2
    max_words: Annotated[int, Field(ge=1, le=MAX_WORDS)] = 30
    precision: Precision = "auto"
    threads: PositiveInt | None = None
    patience: PositiveInt | None = 5
    schedule: Literal["constant", "cosine"] = "constant"
    label_smoothing: Share = 0.0
    scheduled_sampling: Share = 0.0
    weight_averaging: Share = 0.0
    self_critical_epochs: NonNegativeInt = 0
    self_critical_rate: PositiveFloat = 1e-4
    self_critical_samples: Annotated[int, Field(ge=2)] = 8

    @model_validator(mode="before")
    @classmethod
    def _planned_length(cls, values: dict[str, Any]) -> dict[str, Any]:
        """What is spread over all the epochs needs them to be known, and all to be run."""
        is_planned = values.get("schedule") == "cosine" or values.get("scheduled_sampling")
        return {"epochs": 20, "patience": None} | values if is_planned else values

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice")
        return seeds


class DecodeParams(Strict):
    beam: Annotated[int, Field(ge=1, le=1024)] = 1
    max_words: Annotated[int, Field(ge=1, le=MAX_WORDS)] = 30
    length_penalty: NonNegativeFloat = 0.0
    no_repeat_ngram: NonNegativeInt = 0
    consensus: Annotated[int, Field(ge=0, le=1024)] = 0
    retrieved_consensus: bool = False
    ensemble: bool = False


class Architecture(Strict):
    """A model by name, with every one of its settings spelled out."""

    name: str
    settings: dict[str, JsonValue]

    def typed_settings(self) -> Any:
        return model_entry(self.name).settings.model_validate(self.settings)

    @property
    def needs(self) -> Needs:
        return model_entry(self.name).needs(self.typed_settings())


class Experiment(Strict):
    """A row of the table."""

    model: Architecture
    streams: Texts = ()
    train: TrainParams = TrainParams()
    decode: DecodeParams = DecodeParams()
    init: str | None = None  # a model folder to start from
    events: Literal["given", "found"] = "given"
    stated_settings: tuple[str, ...] = ()  # the others are that folder's
    unstored: dict[str, JsonValue] = {}  # settings that stay in `params.yaml`, as an address


class ReportParams(Strict):
    against: Name | None = None  # the row that the others are tested against
    # published table -> its row -> our experiment
    tables: dict[str, dict[str, Name]] = Field(default_factory=dict)
    metrics: Texts = ()  # by default, the papers' seven
    columns: Annotated[tuple[Literal["parameters", "training_time", "epoch"], ...], OneOrMany] = ()
    by_category: bool = False
    play_clips: bool = True  # put a copy of each test clip beside the page
    java: bool = False  # tokenise and align with pycocoevalcap's jars
