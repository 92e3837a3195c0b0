"""Footage that lies in two splits: the same bytes under two names, or spans that overlap."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from vidcap.datasets.dataset import Dataset, stored_id
from vidcap.reading.clips import Clip

_SEEN_IN_TRAINING = ("train", "val")


@dataclass(frozen=True)
class PlacedClip:
    test_set: str  # its key in `also_test`, or empty
    clip: Clip

    def __str__(self) -> str:
        return f"{self.clip.id} ({self.test_set or self.clip.split})"


def with_copies_together(dataset: Dataset, checksums: Mapping[str, str]) -> Dataset:
    """The data set in which, where vidcap chose the split, a file's copies follow the first."""
    split_by_checksum: dict[str, str] = {}
    split_by_clip = {
        clip.id: split_by_checksum.setdefault(checksums[clip.video], clip.split)
        for clip in sorted(dataset.clips, key=lambda clip: clip.video)
        if clip.split in dataset.chosen_splits and clip.video in checksums
    }
    return dataset.split_by(lambda clip: split_by_clip.get(clip.id, clip.split))


def overlaps(
    sets: Mapping[str, Dataset], checksums: Mapping[str, str]
) -> Iterator[tuple[PlacedClip, PlacedClip]]:
    """Each clip that is scored, with one of an earlier split that shows some of the same footage.

    `sets` has the main data set under an empty name. `checksums` are the files', by `stored_id`.
    """
    by_file: defaultdict[str, list[PlacedClip]] = defaultdict(list)
    for name, dataset in sets.items():
        for clip in dataset.clips:
            if clip.captions:  # a clip without references is not scored
                file = stored_id(name, clip.video)
                by_file[checksums.get(file, file)].append(PlacedClip(name, clip))
    for of_one_file in by_file.values():
        for split in _SEEN_IN_TRAINING if len(of_one_file) > 1 else ():
            seen = [placed for placed in of_one_file if placed.clip.split == split]
            for scored in of_one_file:
                if scored.clip.split not in ("train", split):
                    same = (placed for placed in seen if _spans_overlap(placed.clip, scored.clip))
                    if first := next(same, None):
                        yield first, scored


def _spans_overlap(first: Clip, second: Clip) -> bool:
    starts, ends = zip(*(clip.span or (0, math.inf) for clip in (first, second)), strict=True)
    return bool(max(starts) < min(ends))
