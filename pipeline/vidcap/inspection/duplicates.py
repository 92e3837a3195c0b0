"""Clips that show nearly the same as another."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from vidcap.extraction.caption_embeddings import Vectors
from vidcap.inspection.vectors import normalise
from vidcap.reading.clips import Clip
from vidcap.support.progress import progress

_SKETCH_WIDTH = 256
_BLOCK = 512  # clips that are compared with all the others at a time


def nearest_pairs(means: Vectors, clips: Sequence[Clip]) -> Iterator[tuple[int, int, float]]:
    """Each clip's place, with that of its nearest earlier clip in each split, and their cosine.

    So a thousand copies of one video make a thousand pairs, not half a million. The clips come
    sorted by split and then by file. Spans of one file are paired only across splits.
    """
    # What all clips share says nothing, and how much that is depends on the backbone.
    centred = normalise(means - means.mean(0, np.float64).astype(np.float32))
    sketches = _sketches(centred)
    split_starts = np.unique(_run_starts([clip.split for clip in clips])).tolist()
    file_starts = np.array(_run_starts([(clip.split, clip.video) for clip in clips]))
    with progress("comparing clips", len(clips)) as advance:
        for start in range(0, len(clips), _BLOCK):
            block = slice(start, start + _BLOCK)
            for first, stop in zip(split_starts, [*split_starts[1:], len(clips)], strict=True):
                counts = np.minimum(file_starts[block], stop) - first  # of the earlier clips
                if counts[-1] <= 0:
                    break
                cosines = sketches[block] @ sketches[first : first + counts[-1]].T
                for place, (row, count) in enumerate(zip(cosines, counts, strict=True), start):
                    if count > 0:
                        nearest = first + int(row[:count].argmax())
                        yield place, nearest, float(centred[place] @ centred[nearest])
            advance(len(sketches[block]))


def _sketches(vectors: Vectors) -> Vectors:
    """A random projection keeps cosines near 1 to within about 0.01, and is quicker to compare."""
    width = vectors.shape[1]
    if width <= _SKETCH_WIDTH:
        return vectors
    directions = np.random.default_rng(0).standard_normal((width, _SKETCH_WIDTH), np.float32)
    return normalise(vectors @ directions)


def _run_starts(values: Sequence[object]) -> list[int]:
    """For each value, the place at which its run of equal values starts."""
    starts: list[int] = []
    for _, run in groupby(values):
        starts += [len(starts)] * len(list(run))
    return starts
