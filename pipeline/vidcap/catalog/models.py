"""The captioners: the settings that each takes in `params.yaml`, and what those make it need."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, PositiveFloat, PositiveInt, model_validator

from vidcap.catalog.needs import Needs
from vidcap.catalog.reading import ReadParams
from vidcap.support.errors import VidcapError, unknown
from vidcap.support.plugins import MissingPlugin, declared, is_plugin, plugin_file
from vidcap.support.progress import note
from vidcap.support.strict import Share, Strict, Texts

MAX_WORDS = 200


class ModelSettings(Strict):
    def needs(self) -> Needs:
        return Needs()


class NeuralSettings(ModelSettings):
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
    checkpoint: str = "openai-community/gpt2"
    rank: PositiveInt = 8  # of the adapters
    dropout: Share = 0.5  # of the video's features
    neighbours: Annotated[int, Field(ge=0, le=256)] = 32

    def needs(self) -> Needs:
        licences = {self.checkpoint: "see its own model card"}
        return replace(super().needs(), checkpoint=self.checkpoint, licences=licences)


class VlmSettings(ModelSettings):
    checkpoint: str = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    prompt: Annotated[str, Field(min_length=1, max_length=4000)] = (
        "Describe this video in one short sentence."
    )
    frames: Annotated[int, Field(ge=1, le=64)] = 4

    def needs(self) -> Needs:
        mark = "A pretrained video-language model: its training data may overlap public test sets."
        needs = super().needs()
        return replace(
            needs,
            tower_frames=self.frames,
            checkpoint=self.checkpoint,
            licences={self.checkpoint: "see its own model card"},
            marks=(mark, *needs.marks),
        )


class PretrainedVlmSettings(VlmSettings):
    max_words: Annotated[int, Field(ge=1, le=MAX_WORDS)] = 40  # in tokens
    one_sentence: bool = True


class TunedVlmSettings(VlmSettings, RetrievalSettings):
    rank: PositiveInt = 8  # of the adapters
    neighbours: Annotated[int, Field(ge=0, le=256)] = 0


class OutsideSettings(ModelSettings, ReadParams):
    """A system that was run elsewhere. Several files are taken for its seeds."""

    predictions: Texts = Field(min_length=1)
    also_test: dict[str, Texts] = {}  # its files for the other test sets

    @model_validator(mode="after")
    def _has_a_file_for_each_seed(self) -> Self:
        for test_set, paths in self.also_test.items():
            if len(paths) != len(self.predictions):
                raise ValueError(f"also_test.{test_set} needs {len(self.predictions)} files")
        return self

    def needs(self) -> Needs:
        mark = "Run elsewhere: only its captions were scored here."
        if self.answers_only:
            mark += " Its answers were scored alone, without prompts, reasoning or markers."
        return Needs(caption_files={"test": self.predictions, **self.also_test}, marks=(mark,))


class PluginSettings(NeuralSettings):
    """For a user's model that declares no `Settings`. Any further keys become attributes."""

    model_config = ConfigDict(extra="allow")


@dataclass(frozen=True)
class ModelEntry:
    target: str  # module:Class of a `CaptionModel` or, if it does not train, of a `System`
    settings: type[ModelSettings]
    beam: int = 1  # its paper's width, used unless `decode.beam` is set
    trains: bool = True  # so it takes `train` and `init`
    searches: bool = True  # so it takes `streams` and `decode`
    with_training: str | None = None  # the model that it stands for where it is given `train`

    @property
    def system(self) -> str:
        return "vidcap.captioning.trained:TrainedModel" if self.trains else self.target

    @property
    def is_neural(self) -> bool:
        return issubclass(self.settings, NeuralSettings | LanguageModelSettings | TunedVlmSettings)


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
    "vlm": ModelEntry(
        "vidcap.captioning.vlm:VideoLanguageModel",
        PretrainedVlmSettings,
        trains=False,
        with_training="tuned_vlm",
    ),
    "tuned_vlm": ModelEntry("vidcap.models.vlm:TunedVlm", TunedVlmSettings),
    "predictions": ModelEntry(
        "vidcap.captioning.outside:OutsideCaptions", OutsideSettings, trains=False, searches=False
    ),
}
PRETRAINED_MODEL = "vlm"  # what captions a video when no model folder is given


def model_name(experiment: Mapping[str, object]) -> str:
    """An experiment that names a file of predictions needs no `model`."""
    name = "predictions" if "predictions" in experiment else str(experiment.get("model"))
    tuned = name in MODELS and "train" in experiment and MODELS[name].with_training
    return tuned or name


def model_entry(name: str) -> ModelEntry:
    if is_plugin(name):
        return ModelEntry(name, _plugin_settings(name))
    if name not in MODELS:
        raise VidcapError(unknown("model", name, [*MODELS, "module:Class"]))
    return MODELS[name]


def _plugin_settings(name: str) -> type[ModelSettings]:
    try:
        plugin_file(name)
    except MissingPlugin:  # whatever needs the model itself will say so
        return PluginSettings
    settings = declared(name, "Settings")
    if isinstance(settings, type) and issubclass(settings, NeuralSettings):
        return settings
    if settings is not None:
        _warn_once(f"{name}.Settings is ignored: it must subclass {__name__}.NeuralSettings")
    return PluginSettings


@cache
def _warn_once(message: str) -> None:
    note(f"warning: {message}")
