"""`System`: whatever fills a row of the table. The stages and `Captioner` load it the same way."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from vidcap.captioning.trace import Trace
from vidcap.catalog.models import model_entry
from vidcap.media.jobs import Features
from vidcap.store.index import read_index
from vidcap.store.recipe import Recipe
from vidcap.support.errors import VidcapError, some, unknown
from vidcap.support.plugins import load_plugin
from vidcap.training.curves import was_cut_short
from vidcap.training.job import TrainingJob
from vidcap.training.model_folder import ModelCard, ModelFolder, StreamCard, write_card

_BYTES_IN_A_BATCH = 64 << 20


@dataclass(frozen=True)
class Caption:
    text: str
    score: float = 0.0  # the log probability or, with consensus, the expected CIDEr-D
    tokens: tuple[str, ...] = ()


@dataclass(frozen=True)
class ClipFeatures:
    """A clip as a system gets it, from a store or straight from extraction."""

    features: Sequence[Features]  # for each of the system's recipes
    # A new video has none of these.
    id: str = ""  # as the stores name it
    split: str = ""  # val, test, or its set in `dataset.also_test`
    aliases: Sequence[str] = ()


class System:
    """A subclass gives `caption`, and may override the rest. Its catalog entry names it."""

    run_name: str  # for the files of its captions, such as seed-1
    batch_size = 128  # the most clips that `caption` should get at once
    parameter_count: int | None = None
    vocabulary: Sequence[str] = ()

    def __init__(self, card: ModelCard) -> None:
        self.card, self.title = card, card.model.name

    @classmethod
    def fit(cls, job: TrainingJob, folder: Path) -> dict[int, float]:
        """Write a model folder, and return the seconds that each seed took to train."""
        streams = {
            name: StreamCard(recipe=read_index(at).recipe) for name, at in job.stores.items()
        }
        write_card(folder, ModelCard(model=job.model, streams=streams))
        return {}

    @classmethod
    def load(cls, folder: ModelFolder, seed: int | None, decode: Mapping[str, Any]) -> Self:
        """`decode` holds changes to the settings that the folder carries."""
        if decode:
            raise VidcapError(f"{folder.folder} does not search, so it takes no {some(decode)}")
        return cls(folder.card)

    @property
    def recipes(self) -> dict[str, Recipe]:
        """The features that it needs, by stream."""
        return {name: stream.recipe for name, stream in self.card.streams.items()}

    @property
    def marks(self) -> tuple[str, ...]:
        """What a reader must know before quoting its scores."""
        card = self.card
        marks = {
            "Started from a model that was trained before, perhaps on other data.": (
                card.is_warm_start
            ),
            "Training reached train.epochs while validation was still improving.": (
                was_cut_short(card.curves, card.train)
            ),
        }
        return (*card.model.needs.marks, *(mark for mark, holds in marks.items() if holds))

    def caption(self, clips: Sequence[ClipFeatures]) -> list[list[Caption]]:
        """Each clip's captions, best first. A clip that it has no caption of gets none."""
        raise NotImplementedError

    def trace(self, clip: ClipFeatures, caption: Caption, times: int) -> Trace:
        """Where it looked for each token, with the clip cut into `times` equal parts."""
        raise VidcapError(f"{self.title} has no attention to show")


def system_class(model: str) -> type[System]:
    system: type[System] = load_plugin(model_entry(model).system)
    return system


def load_system(folder: ModelFolder, seed: int | None = None, **decode: Any) -> System:
    if seed not in (None, *folder.card.train.seeds):
        raise VidcapError(unknown("seed", seed, map(str, folder.card.train.seeds)))
    return system_class(folder.card.model.name).load(folder, seed, decode)


class _HasFeatures(Protocol):
    @property
    def features(self) -> Sequence[Features]: ...


Item = TypeVar("Item", bound=_HasFeatures)


def in_batches(
    clips: Iterable[Item | None],
    most_clips: int,
    is_due: Callable[[int, float], bool] = lambda clips, seconds: False,
) -> Iterator[list[Item]]:
    """A batch ends early if it `is_due`, given its length and how long its first clip has waited.

    None stands for a pause in the clips' arrival, and is a chance to ask that.
    """
    batch: list[Item] = []
    size, opened = 0, 0.0
    for clip in clips:
        if not batch:
            size, opened = 0, time.monotonic()
        if clip:
            batch.append(clip)
            size += sum(stream.values.nbytes for stream in clip.features)
        is_full = len(batch) == most_clips or size >= _BYTES_IN_A_BATCH
        if batch and (is_full or is_due(len(batch), time.monotonic() - opened)):
            yield batch
            batch = []
    if batch:
        yield batch
