"""The captions of a system that was run elsewhere, as a `System` that looks them up."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from vidcap.config.sections import TrainParams
from vidcap.datasets.dataset import stored_id
from vidcap.reading.ids import matched
from vidcap.reading.predictions import read_predictions
from vidcap.reading.reader import Reader
from vidcap.support.errors import VidcapError, at, some
from vidcap.support.paths import user_path
from vidcap.support.progress import note
from vidcap.systems.clip import Clip
from vidcap.systems.system import Caption, System
from vidcap.training.card import ModelCard, write_card
from vidcap.training.job import TrainingJob
from vidcap.training.model_folder import ModelFolder

Aliases = Mapping[str, Sequence[str]]


class OutsideCaptions(System):
    batch_size = sys.maxsize  # only all the clips together show which one an id means
    _seed = 1

    @classmethod
    def write_folder(
        cls, job: TrainingJob, clips: Iterable[Clip], folder: Path
    ) -> dict[int, float]:
        """Each file stands for a seed."""
        seeds = tuple(range(1, len(job.model.needs.caption_files["test"]) + 1))
        write_card(folder, ModelCard(model=job.model, train=TrainParams(seeds=seeds)))
        return {}

    @classmethod
    def load(cls, folder: ModelFolder, seed: int | None, changes: Mapping[str, Any]) -> Self:
        system = super().load(folder, seed, changes)
        system._seed = seed or 1
        system.run_name = f"file-{system._seed}"
        return system

    def rank(self, clips: Sequence[Clip]) -> list[list[Caption]]:
        if not all(clip.split for clip in clips):
            raise VidcapError("this system was run elsewhere, so it cannot caption a new video")

        def named(split: str) -> Aliases:
            in_split = (clip for clip in clips if clip.split == split)
            return {clip.id.removeprefix(f"{split}:"): clip.aliases for clip in in_split}

        texts: dict[str, str] = {}
        reader = Reader("predictions", self.settings, section="its row's ")
        for split, paths in self.card.model.needs.caption_files.items():
            path = user_path(paths[self._seed - 1])
            if split == "test":
                texts |= _captions_of(path, reader, named("test"), named("val"))
            else:
                of_set = _captions_of(path, reader, named(split), {})
                texts |= {stored_id(split, id): text for id, text in of_set.items()}
        return [[Caption(texts[clip.id])] if clip.id in texts else [] for clip in clips]


def _captions_of(
    path: Path, reader: Reader, test_clips: Aliases, val_clips: Aliases
) -> dict[str, str]:
    """An id that could be either's is the test clip's."""
    predictions = read_predictions(path, reader)
    with at(str(path)):
        captions, rest = matched(predictions, test_clips)
        if not captions:
            raise VidcapError(
                f"none of its ids ({some(rest, 3)}) is a test clip's ({some(test_clips, 3)})"
            )
        val_captions, strangers = matched({id: predictions[id] for id in rest}, val_clips)
    if strangers:
        note(f"{path}: left out {len(strangers)} captions of other clips ({some(strangers, 3)})")
    return val_captions | captions
