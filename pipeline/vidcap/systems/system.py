"""`System`: whatever fills a row of the table. The stages and `Captioner` load it the same way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from vidcap.catalog.models import model_entry
from vidcap.catalog.settings import SpeechSettings
from vidcap.config.params import changed_decoding, validated
from vidcap.config.sections import DecodeParams
from vidcap.store.index import read_index
from vidcap.store.recipe import Recipe
from vidcap.support.errors import VidcapError, some, unknown
from vidcap.support.manifest import write_manifest
from vidcap.support.plugins import is_plugin, load_plugin, plugin_file
from vidcap.systems.clip import Clip, ClipError
from vidcap.systems.speech import Transcriber
from vidcap.training.card import ModelCard, StreamCard, write_card
from vidcap.training.curves import improving_at_the_cap

if TYPE_CHECKING:
    from vidcap.systems.trace import Trace
    from vidcap.training.job import TrainingJob
    from vidcap.training.model_folder import ModelFolder


@dataclass(frozen=True)
class Caption:
    text: str
    score: float = 0.0  # the log probability or, with consensus, the expected CIDEr-D
    tokens: tuple[str, ...] = ()


Ranking = list[Caption] | ClipError  # one clip's captions, best first


class System:
    """A captioner. A subclass gives `caption`, and may give `Settings`, `setup` and `fit`."""

    Settings: ClassVar[type[SpeechSettings]] = SpeechSettings  # the keys that its row may give
    reads_video: ClassVar[bool] = True  # False lets it run where there are only features
    batch_size = 16  # the most clips that `caption` gets at once
    concurrency = 1  # how many calls of `caption` may run at once, each in a thread
    uses_every_device = False  # else a bulk run loads it once for each device

    card: ModelCard
    folder: Path | None = None  # its model folder
    options = DecodeParams()
    run_name = "pretrained"  # for the files of its captions, such as seed-1
    parameter_count: int | None = None
    vocabulary: Sequence[str] = ()

    def caption(self, clips: Sequence[Clip]) -> Sequence[str | ClipError]:
        """A caption for each clip or, where one clip can have none, a `ClipError`."""
        raise NotImplementedError

    def setup(self) -> None:
        """Load what `caption` needs. `settings` and `folder` are there by now."""

    def fit(self, clips: Iterable[Clip]) -> None:
        """Learn from the training clips' `captions`, and write the result into `folder`."""

    @classmethod
    def check(cls, settings: Any) -> Iterable[str]:
        """For `vidcap check`: try the settings that no plan holds. Raise, or give warnings."""
        return ()

    @cached_property
    def settings(self) -> Any:
        return self.card.model.typed_settings()

    @cached_property
    def transcriber(self) -> Transcriber | None:
        checkpoint = self.card.model.needs.speech
        return Transcriber(checkpoint) if checkpoint else None

    def with_speech(self, clip: Clip) -> Clip:
        return self.transcriber.with_speech(clip) if self.transcriber else clip

    def rank(self, clips: Sequence[Clip]) -> Sequence[Ranking]:
        """What vidcap calls. A system that has several captions for a clip overrides it."""
        texts = self.caption(clips)
        texts = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else []
        if len(texts) != len(clips) or not all(isinstance(t, str | ClipError) for t in texts):
            raise VidcapError(
                f"{self.title}: caption() must return a list with a text for each clip"
            )
        # NumPy's strings, as a classifier's labels are, cannot be written as JSON.
        return [text if isinstance(text, ClipError) else [Caption(str(text))] for text in texts]

    def trace(self, clip: Clip, caption: Caption, times: int) -> "Trace":
        """Where it looked for each token, with the clip cut into `times` equal parts."""
        raise VidcapError(f"{self.title} has no attention to show")

    @property
    def title(self) -> str:
        return self.card.model.name

    @property
    def recipes(self) -> dict[str, Recipe]:
        """The features that it needs, by stream."""
        return {name: stream.recipe for name, stream in self.card.streams.items()}

    @property
    def marks(self) -> tuple[str, ...]:
        """What a reader must know before quoting its scores."""
        card = self.card
        measures = " and ".join(improving_at_the_cap(card.curves, card.train))
        marks = {
            "Started from a model that was trained before, perhaps on other data.": (
                card.is_warm_start
            ),
            f"Training reached train.epochs with validation {measures} still improving.": measures,
        }
        return (*card.model.needs.marks, *(mark for mark, holds in marks.items() if holds))

    @classmethod
    def write_folder(
        cls, job: "TrainingJob", clips: Iterable[Clip], folder: Path
    ) -> dict[int, float]:
        """Fit it, write its model folder, and return the seconds that each seed took to train."""
        streams = {
            name: StreamCard(recipe=read_index(at).recipe) for name, at in job.stores.items()
        }
        card = ModelCard(model=job.model, streams=streams, clips=len(job.train_captions))
        write_card(folder, card)
        if job.model.needs.training:
            system = cls()
            system.card, system.folder = card, folder
            try:
                system.fit(map(system.with_speech, clips))
            except ClipError as error:
                raise VidcapError(f"{error.clip.path}: {error}" if error.clip else error) from None
            write_manifest(folder)
        return {}

    @classmethod
    def load(cls, folder: "ModelFolder", seed: int | None, changes: Mapping[str, Any]) -> Self:
        return cls.of_card(folder.card, folder.decode, changes, folder.folder)

    @classmethod
    def of_card(
        cls,
        card: ModelCard,
        options: DecodeParams,
        changes: Mapping[str, Any],
        folder: Path | None = None,
    ) -> Self:
        """`changes` are keys of `decode`, and the settings that no folder holds, as an address."""
        system, settings = cls(), card.model.typed_settings()
        unstored = {key: changes[key] for key in changes.keys() & settings.unstored_keys()}
        decode = {key: changes[key] for key in changes.keys() - unstored.keys()}
        if decode and "decode" not in settings.sections:
            raise VidcapError(f"{folder or card.model.name} takes no {some(sorted(decode))}")
        system.card, system.folder = card, folder
        system.settings = validated(type(settings), card.model.settings | unstored)
        system.options = changed_decoding(options, decode)
        system.setup()
        return system


def system_class(model: str) -> type[System]:
    if is_plugin(model):
        plugin_file(model)  # only its code tells which kind it is
    system: type[System] = load_plugin(model_entry(model).system)
    return system


def load_system(folder: "ModelFolder", seed: int | None = None, **changes: Any) -> System:
    if seed not in (None, *folder.card.train.seeds):
        raise VidcapError(unknown("seed", seed, map(str, folder.card.train.seeds)))
    return system_class(folder.card.model.name).load(folder, seed, changes)
