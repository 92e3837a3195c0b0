"""The settings that every kind of system has, and those of the kinds that vidcap does not train."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from vidcap.catalog.needs import Needs
from vidcap.catalog.reading import ReadParams
from vidcap.support.errors import VidcapError
from vidcap.support.strict import Strict, Texts

MAX_WORDS = 200
DEFAULT_SPEECH = "openai/whisper-base"
MAY_OVERLAP = "A pretrained video-language model: its training data may overlap public test sets."


class SystemSettings(Strict):
    """A row's own keys. The pipeline asks them what the system needs, and never what it is."""

    sections: ClassVar[tuple[str, ...]] = ("streams", "events")  # the shared keys that it takes
    searches: ClassVar[bool] = False  # whether `decode` has a beam to rank

    def needs(self) -> Needs:
        return Needs()

    def check_streams(self, streams: Sequence[str]) -> None:
        """Raise `VidcapError` if it cannot work with these."""

    def check_decoding(self, decode: Mapping[str, object]) -> None:
        """Raise `VidcapError` if it cannot honour these keys of `decode`."""

    @classmethod
    def unstored_keys(cls) -> set[str]:
        """The settings that decide no caption. No plan or model folder holds them."""
        return {key for key, field in cls.model_fields.items() if field.exclude}


class SpeechSettings(SystemSettings):
    """Of a system that can be told what is said in a clip."""

    # A row without it writes no such key, so its plans and captions are those of before.
    speech: Annotated[str | None, Field(min_length=1, exclude_if=lambda name: name is None)] = None

    def needs(self) -> Needs:
        needs = super().needs()
        if not self.speech:
            return needs
        licences = needs.licences | {self.speech: "see its own model card"}
        extras = ("transformers",)
        return replace(needs, speech=self.speech, videos=True, extras=extras, licences=licences)


class PromptSettings(SystemSettings):
    """What every video-language model is told."""

    checkpoint: str = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    prompt: Annotated[str, Field(min_length=1, max_length=4000)] = (
        "Describe this video in one short sentence."
    )
    frames: Annotated[int, Field(ge=1, le=64)] = 4

    def needs(self) -> Needs:
        needs = super().needs()
        licences = {self.checkpoint: "see its own model card"}
        return replace(
            needs,
            checkpoint=self.checkpoint,
            extras=("transformers",),
            licences=licences,
            marks=(MAY_OVERLAP, *needs.marks),
        )


class AnswerSettings(SpeechSettings, PromptSettings):
    """Of a video-language model that is not tuned."""

    max_words: Annotated[int, Field(ge=1, le=MAX_WORDS)] = 40  # in tokens
    one_sentence: bool = True


class CachedTokensSettings(AnswerSettings):
    sections = ("streams", "decode", "events")
    searches = True

    # Of the vision tower, in `vidcap caption`.
    precision: Annotated[
        Literal["auto", "fp32", "int8"], Field(exclude_if=lambda name: name == "auto")
    ] = "auto"

    def needs(self) -> Needs:
        return replace(super().needs(), tower_frames=self.frames)

    def check_streams(self, streams: Sequence[str]) -> None:
        if streams and self.precision != "auto":
            raise VidcapError(f"precision: its tokens are those of {streams[-1]}. Set it there")


class GeneratingSettings(AnswerSettings):
    sections = ("decode", "events")
    searches = True

    precision: Literal["auto", "fp32"] = "auto"

    def needs(self) -> Needs:
        return replace(super().needs(), videos=True, chat=True)

    def check_decoding(self, decode: Mapping[str, object]) -> None:
        """It has nothing to retrieve, so it passes over a shared `retrieved_consensus`."""
        if decode["consensus"]:
            raise VidcapError(
                "consensus needs streams, which only a SmolVLM2 can read. Turn it off for "
                f"{self.checkpoint}"
            )


class ServedSettings(AnswerSettings):
    sections = ("events",)

    checkpoint: str  # as the server names the model
    reasoning_tokens: Annotated[int, Field(ge=0)] = 0  # on top of `max_words`
    server: Annotated[str | None, Field(exclude=True)] = None
    key_env: Annotated[str | None, Field(exclude=True)] = None  # the variable that holds the key
    concurrency: Annotated[int, Field(ge=1, le=256, exclude=True)] = 16  # requests in flight
    timeout: Annotated[float, Field(gt=0, le=86400, exclude=True)] = 600  # seconds for an answer

    @model_validator(mode="after")
    def _holds_no_secret(self) -> Self:
        """DVC copies `params.yaml` into its lock file. These messages quote no value either."""
        if self.key_env is not None and not self.key_env.isidentifier():
            raise ValueError("key_env and --key-env take a variable's name, not its value")
        if self.server and set(self.server) & set("@?#"):
            raise ValueError(
                "server cannot hold a password or a query. Put a key in a variable, and name that "
                "in key_env or --key-env"
            )
        if "server" in self.model_fields_set and not _is_address(self.server or ""):
            raise ValueError("server must be an address such as http://localhost:8000/v1")
        return self

    def needs(self) -> Needs:
        extras = ("openai", "transformers") if self.speech else ("openai",)
        return replace(super().needs(), videos=True, checkpoint=None, extras=extras)


def _is_address(text: str) -> bool:
    with suppress(ValueError):  # as for a port that is no number
        url = urlsplit(text)
        is_one_word = text.isprintable() and " " not in text
        return (
            is_one_word and url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
        )
    return False


class OutsideSettings(SystemSettings, ReadParams):
    """A system that was run elsewhere. Several files are taken for its seeds."""

    sections = ()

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
