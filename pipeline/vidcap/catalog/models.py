"""The captioners by name, and the settings of those that vidcap trains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, PositiveFloat, PositiveInt, model_validator

from vidcap.catalog.needs import Needs
from vidcap.catalog.settings import (
    CachedTokensSettings,
    GeneratingSettings,
    OutsideSettings,
    PromptSettings,
    ServedSettings,
    SystemSettings,
)
from vidcap.support.errors import VidcapError, unknown
from vidcap.support.plugins import MissingPlugin, declared, is_plugin, load_plugin, plugin_file
from vidcap.support.progress import note
from vidcap.support.strict import Share


class ModelSettings(SystemSettings):
    """Of a model that is fitted to features."""

    sections = ("streams", "train", "decode", "init", "events")

    def check_streams(self, streams: Sequence[str]) -> None:
        if not streams and not self.needs().tower_frames:  # that has a message of its own
            raise VidcapError("streams: name at least one of the features")
        for key in ("mix", "channels"):
            by_stream = getattr(self, key, None)
            if isinstance(by_stream, tuple) and len(by_stream) != len(streams):
                raise VidcapError(f"{key} needs one value for each of the streams")


class NeuralSettings(ModelSettings):
    searches = True

    hidden_size: PositiveInt = 512
    embedding_size: PositiveInt = 512
    embeddings: str = "learned"  # or glove, or the path of a GloVe file
    dropout: Share = 0.5

    @model_validator(mode="after")
    def _glove_has_that_size(self) -> Self:
        if self.embeddings == "glove" and self.embedding_size not in (50, 100, 200, 300):
            raise ValueError("embeddings: glove needs an embedding_size of 50, 100, 200 or 300")
        return self

    def needs(self) -> Needs:
        if self.embeddings == "glove":
            return Needs(many_clips=True, glove=True, licences={"GloVe": "PDDL-1.0"})
        file = None if self.embeddings == "learned" else self.embeddings
        return Needs(many_clips=True, word_vectors_file=file)


class AttentiveSettings(NeuralSettings):
    attention_size: PositiveInt = 256


class MamRnnSettings(AttentiveSettings):
    embedding_size: PositiveInt = 300
    embeddings: str = "glove"
    attention: Literal["none", "frame", "both"] = "both"
    output: Literal["hidden", "literal"] = "hidden"  # literal: eq. 11 as printed

    def needs(self) -> Needs:
        mark = "Learned word embeddings, where the paper has GloVe."
        marks = (mark,) if self.embeddings == "learned" else ()
        return replace(super().needs(), regions=self.attention == "both", marks=marks)


class MLstmSettings(NeuralSettings):
    fusion: Literal["basic", "child_sum"] = "child_sum"


class MaLstmSettings(MLstmSettings, AttentiveSettings):
    attend_to: Literal["outputs", "inputs"] = "inputs"


class S2vtSettings(NeuralSettings):
    mix: tuple[PositiveFloat, ...] | None = None  # each stream's share in late fusion; else equal


class SaSettings(AttentiveSettings):
    coverage: Annotated[float, Field(ge=0)] = 0.70602


class LstmESettings(NeuralSettings):
    coherence: Annotated[float, Field(gt=0, le=1)] = 0.7


class PRnnSettings(AttentiveSettings):
    attention_size: PositiveInt = 32
    multimodal_size: PositiveInt = 1024


class HrneSettings(AttentiveSettings):
    chunk: PositiveInt = 8


class GruRcnSettings(SaSettings):
    channels: PositiveInt | tuple[PositiveInt, ...] = 64  # of each stream's GRU
    segments: PositiveInt = 10
    bidirectional: bool = False


class MaamSettings(AttentiveSettings):
    memory_size: PositiveInt = 256


class TransformerSettings(NeuralSettings):
    hidden_size: PositiveInt = 256
    embedding_size: PositiveInt = 256
    dropout: Share = 0.3
    layers: PositiveInt = 2
    heads: PositiveInt = 4

    @model_validator(mode="after")
    def _heads_divide(self) -> Self:
        if self.hidden_size % self.heads:
            raise ValueError(f"hidden_size cannot be split among {self.heads} heads")
        return self


class FgmSettings(ModelSettings):
    language_weight: Annotated[float, Field(ge=0)] = 0.5

    def needs(self) -> Needs:
        return Needs(marks=("In the style of FGM, without its detectors and corpora.",))


class RetrievalSettings(ModelSettings):
    neighbours: Annotated[int, Field(ge=1, le=256)] = 32  # clips whose captions are retrieved
    extra_text: str | dict[str, JsonValue] | None = None  # a text file, or keys as in `dataset`

    @model_validator(mode="after")
    def _extra_text_is_retrieved(self) -> Self:
        if self.extra_text and not self.neighbours:
            raise ValueError("extra_text is only retrieved from: set neighbours above 0")
        return self

    def needs(self) -> Needs:
        mark = "Uses extra text: captions from outside the data set."
        marks = (mark,) if self.extra_text else ()
        return Needs(retrieval=self.neighbours > 0, extra_text=self.extra_text, marks=marks)


class LanguageModelSettings(RetrievalSettings):
    searches = True

    checkpoint: str = "openai-community/gpt2"
    rank: PositiveInt = 8  # of the adapters
    dropout: Share = 0.5  # of the video's features
    neighbours: Annotated[int, Field(ge=0, le=256)] = 32

    def needs(self) -> Needs:
        licences = {self.checkpoint: "see its own model card"}
        return replace(super().needs(), checkpoint=self.checkpoint, licences=licences)


class TunedVlmSettings(PromptSettings, RetrievalSettings):
    searches = True

    rank: PositiveInt = 8  # of the adapters
    neighbours: Annotated[int, Field(ge=0, le=256)] = 0

    def needs(self) -> Needs:
        return replace(super().needs(), tower_frames=self.frames)


class PluginSettings(NeuralSettings):
    """For a user's model that declares no `Settings`. Any further keys become attributes."""

    model_config = ConfigDict(extra="allow")


class _MissingPluginSettings(PluginSettings):
    def check_streams(self, streams: Sequence[str]) -> None:
        """It may be a `System`, which needs none."""


@dataclass(frozen=True)
class ModelEntry:
    target: str  # module:Class of its own code, which is a `CaptionModel` or its `System`
    settings: type[SystemSettings]
    beam: int = 1  # its paper's width, used unless `decode.beam` is set
    system: str = "vidcap.systems.trained:TrainedModel"
    learns: bool = True
    reads_video: bool = False

    @classmethod
    def of_system(cls, system: str, settings: type[SystemSettings]) -> Self:
        return cls(system, settings, system=system, learns=False)

    def needs(self, settings: SystemSettings) -> Needs:
        needs = settings.needs()
        return replace(needs, training=self.learns, videos=needs.videos or self.reads_video)


MODELS = {
    "mam_rnn": ModelEntry("vidcap.models.mam_rnn:MamRnn", MamRnnSettings),
    "ma_lstm": ModelEntry("vidcap.models.ma_lstm:MaLstm", MaLstmSettings, beam=5),
    "m_lstm": ModelEntry("vidcap.models.ma_lstm:MLstm", MLstmSettings, beam=5),
    "mean_pool": ModelEntry("vidcap.models.mean_pool:MeanPool", NeuralSettings),
    "s2vt": ModelEntry("vidcap.models.s2vt:S2vt", S2vtSettings),
    "sa": ModelEntry("vidcap.models.sa:Sa", SaSettings, beam=5),
    "lstm_e": ModelEntry("vidcap.models.lstm_e:LstmE", LstmESettings),
    "p_rnn": ModelEntry("vidcap.models.p_rnn:PRnn", PRnnSettings, beam=5),
    "hrne": ModelEntry("vidcap.models.hrne:Hrne", HrneSettings),
    "gru_rcn": ModelEntry("vidcap.models.gru_rcn:GruRcn", GruRcnSettings, beam=5),
    "maam": ModelEntry("vidcap.models.maam:Maam", MaamSettings),
    "transformer": ModelEntry("vidcap.models.transformer:Transformer", TransformerSettings, beam=5),
    "language_model": ModelEntry(
        "vidcap.models.language_model:LanguageModel", LanguageModelSettings, beam=5
    ),
    "retrieval": ModelEntry("vidcap.models.retrieval:Retrieval", RetrievalSettings),
    "fgm": ModelEntry("vidcap.models.fgm:Fgm", FgmSettings),
    "most_common": ModelEntry("vidcap.models.baselines:MostCommon", ModelSettings),
    "nearest": ModelEntry("vidcap.models.baselines:Nearest", ModelSettings),
    "tuned_vlm": ModelEntry("vidcap.models.vlm:TunedVlm", TunedVlmSettings),
    "vlm": ModelEntry.of_system(
        "vidcap.systems.cached_tokens:CachedTokensModel", CachedTokensSettings
    ),
    "generating_vlm": ModelEntry.of_system(
        "vidcap.systems.generating:GeneratingModel", GeneratingSettings
    ),
    "served_vlm": ModelEntry.of_system("vidcap.systems.served:ServedModel", ServedSettings),
    "predictions": ModelEntry.of_system("vidcap.systems.outside:OutsideCaptions", OutsideSettings),
}
_VLM_BY_KEY = {"server": "served_vlm", "train": "tuned_vlm", "streams": "vlm"}


def model_name(row: Mapping[str, object]) -> str:
    """The one place where a row's keys choose its kind. A file of predictions needs no `model`."""
    name = str(row.get("model", "predictions" if "predictions" in row else None))
    if name != "vlm":
        return name
    return next((kind for key, kind in _VLM_BY_KEY.items() if key in row), "generating_vlm")


def model_entry(name: str) -> ModelEntry:
    if is_plugin(name):
        return _plugin_entry(name)
    if name not in MODELS:
        raise VidcapError(unknown("model", name, [*MODELS, "module:Class"]))
    return MODELS[name]


def _plugin_entry(name: str) -> ModelEntry:
    """A user's `System`, or else a `CaptionModel` for the training loop."""
    try:
        plugin_file(name)
    except MissingPlugin:  # whatever needs the model itself will say so
        return ModelEntry(name, _MissingPluginSettings)
    settings = declared(name, "Settings", inherited_from="System")
    if (reads_video := declared(name, "reads_video", inherited_from="System")) is not None:
        return _system_entry(name, settings, reads_video)
    if isinstance(settings, type) and issubclass(settings, NeuralSettings):
        return ModelEntry(name, settings)
    if settings is not None:
        _warn_once(f"{name}.Settings is ignored: it must subclass {__name__}.NeuralSettings")
    return ModelEntry(name, PluginSettings)


def _system_entry(name: str, settings: object, reads_video: bool) -> ModelEntry:
    if not (isinstance(settings, type) and issubclass(settings, SystemSettings)):
        raise VidcapError(f"{name}.Settings must subclass vidcap.System.Settings")
    users_classes = [c for c in load_plugin(name).__mro__ if not c.__module__.startswith("vidcap.")]
    methods = {method for own in users_classes for method in vars(own)}
    if methods.isdisjoint(("caption", "rank")):
        raise VidcapError(f"{name} needs a method caption(self, clips)")
    return ModelEntry(name, settings, system=name, learns="fit" in methods, reads_video=reads_video)


@cache
def _warn_once(message: str) -> None:
    note(f"warning: {message}")
