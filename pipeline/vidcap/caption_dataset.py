"""`vidcap.CaptionDataset`: clips and their stored features, for a user's own training code."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from vidcap.reading.clips import Clip
from vidcap.reading.matching import match_files
from vidcap.store.reader import FeatureStore
from vidcap.store.rows import cause_of_overrun, within
from vidcap.support.errors import VidcapError, some
from vidcap.support.progress import note
from vidcap.training.features import padded


class Example(NamedTuple):
    id: str
    features: dict[str, NDArray[np.floating]]  # by stream
    captions: tuple[str, ...]


class Batch(NamedTuple):
    ids: list[str]
    features: dict[str, Tensor]  # by stream: (clips, times, ...) in float32, padded with zeros
    masks: dict[str, Tensor]  # (clips, times), true where a time is no padding
    captions: list[tuple[str, ...]]  # all of each clip's


class CaptionDataset(Dataset[Example]):
    """An example for each clip that every store has. The others are left out, with a warning."""

    def __init__(self, clips: Iterable[Clip], stores: Mapping[str, FeatureStore]) -> None:
        every, self.stores = list(clips), dict(stores)
        self._entries = {name: _entries_of(every, store) for name, store in stores.items()}
        stored = {clip.id for clip in every}.intersection(*self._entries.values())
        self.clips = [clip for clip in every if clip.id in stored]
        if absent := [clip.id for clip in every if clip.id not in stored]:
            problem = f"{len(absent)} of {len(every)} clips have no features ({some(absent, 3)})"
            if not self.clips:
                raise VidcapError(f"{problem}. A span needs its own entry, or a store with fps")
            note(f"warning: {problem}: going on with the rest")

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> Example:
        clip = self.clips[index]
        return Example(
            clip.id, {name: self._read(name, clip) for name in self.stores}, clip.captions
        )

    def _read(self, stream: str, clip: Clip) -> NDArray[np.floating]:
        store, entry = self.stores[stream], self._entries[stream][clip.id]
        if clip.span is None or entry == clip.id:
            return store[entry]
        whole = store.with_times(entry)
        if cause := cause_of_overrun(whole, clip.span):
            raise VidcapError(f"{clip.id}: {cause}")
        return within(whole, clip.span, store.recipe).values

    @staticmethod
    def collate(examples: Sequence[Example]) -> Batch:
        features, masks = {}, {}
        for stream, first in examples[0].features.items():
            values, masks[stream] = padded([example.features[stream] for example in examples])
            values[~masks[stream]] = 0
            features[stream] = values.float().view(*values.shape[:2], *first.shape[1:])
        ids, _, captions = zip(*examples, strict=True)
        return Batch(list(ids), features, masks, list(captions))


def _entries_of(clips: Sequence[Clip], store: FeatureStore) -> dict[str, str]:
    """The store's id for each clip. A span has its own, or its file's in a store with `fps`."""
    by_file = match_files(clips, list(store))
    usable = (clip.id for clip in clips if store.recipe.fps or not clip.span)
    entries = {id: by_file[id] for id in usable if id in by_file}
    return entries | {clip.id: clip.id for clip in clips if clip.id in store}
