"""Spans of features that are sampled by time. They are rows of their whole video's features."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from vidcap.media.jobs import Features, Span
from vidcap.media.sampling import overrun
from vidcap.store.entry import read_entry
from vidcap.store.index import Entry
from vidcap.store.recipe import Recipe
from vidcap.support.progress import tracked

_ROUNDING = 1e-6  # seconds


def within(whole: Features, span: Span, recipe: Recipe) -> Features:
    rows = _rows_in(whole, span, recipe)
    return Features(whole.values[rows], whole.seconds[rows])


def cause_of_overrun(whole: Features, span: Span) -> str | None:
    assert whole.span is not None
    return overrun(span, whole.span[1])


def span_entries(
    folder: Path,
    recipe: Recipe,
    wholes: Mapping[str, Entry],
    spans: Mapping[str, Mapping[str, Span]],
) -> tuple[dict[str, Entry], dict[str, str]]:
    """The entries of each video's spans, and the cause for each span that has none."""
    entries, skipped = {}, {}
    for video, its_spans in tracked("finding spans", spans.items()):
        whole = read_entry(wholes[video].content(folder))
        for id, span in its_spans.items():
            if cause := cause_of_overrun(whole, span):
                skipped[id] = cause
            else:
                rows = _rows_in(whole, span, recipe)
                entries[id] = part_of(wholes[video], (rows.start, rows.stop))
    return entries, skipped


def part_of(whole: Entry, rows: tuple[int, int]) -> Entry:
    return replace(whole, shape=(rows[1] - rows[0], *whole.shape[1:]), rows=rows)


def _rows_in(whole: Features, span: Span, recipe: Recipe) -> slice:
    """A span's rows. Between two it gets the earlier: a picture stays, but a sound ends."""
    first, stop = np.searchsorted(whole.seconds, np.subtract(span, _ROUNDING)).tolist()
    if first < stop or not len(whole.seconds):
        return slice(first, stop)
    row = max(first - 1, 0)
    is_picture = recipe.preprocess is not None
    is_near = abs(whole.seconds[row] - span[0]) * (recipe.fps or 0) <= 1
    return slice(row, row + (1 if is_picture or is_near else 0))
