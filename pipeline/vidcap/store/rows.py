"""Spans of features that are sampled by time. They are rows of their whole video's features."""

from collections.abc import Mapping

import numpy as np

from vidcap.media.jobs import Features, Span
from vidcap.media.sampling import overrun
from vidcap.store.entry import read_entry
from vidcap.store.index import Entry, Index, write_index
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import Recipe

_ROUNDING = 1e-6  # seconds


def within(whole: Features, span: Span, recipe: Recipe) -> Features:
    rows = _rows_in(whole, span, recipe)
    return Features(whole.values[rows], whole.seconds[rows])


def cause_of_overrun(whole: Features, span: Span) -> str | None:
    assert whole.span is not None
    return overrun(span, whole.span[1])


def add_spans(store: FeatureStore, spans: Mapping[str, Mapping[str, Span]]) -> dict[str, str]:
    """List each video's spans in the index. Return the cause for each clip that is skipped."""
    entries, skipped = dict(store.index.entries), dict(store.index.skipped)
    for video, its_spans in spans.items():
        if video in skipped:
            skipped |= dict.fromkeys(its_spans, skipped[video])
            continue
        whole, entry = read_entry(store.path(video)), entries[video]
        for id, span in its_spans.items():
            if cause := cause_of_overrun(whole, span):
                skipped[id] = cause
            else:
                entries[id] = _part_of(entry, _rows_in(whole, span, store.recipe))
    write_index(store.folder, Index(recipe=store.recipe, entries=entries, skipped=skipped))
    return skipped


def _rows_in(whole: Features, span: Span, recipe: Recipe) -> slice:
    """A span between two rows gets the earlier. A picture stays on screen, but a sound ends."""
    first, stop = np.searchsorted(whole.seconds, np.subtract(span, _ROUNDING)).tolist()
    if first < stop or not len(whole.seconds):
        return slice(first, stop)
    row = max(first - 1, 0)
    is_picture = recipe.preprocess is not None
    is_near = abs(whole.seconds[row] - span[0]) * (recipe.fps or 0) <= 1
    return slice(row, row + (1 if is_picture or is_near else 0))


def _part_of(entry: Entry, rows: slice) -> Entry:
    shape = rows.stop - rows.start, *entry.shape[1:]
    return entry.model_copy(update={"shape": shape, "rows": (rows.start, rows.stop)})
