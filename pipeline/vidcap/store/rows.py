"""Spans of features that are sampled by time. They are rows of their whole video's features."""

from collections.abc import Mapping

from vidcap.media.jobs import Features, Span
from vidcap.media.sampling import overrun, rows_in
from vidcap.store.entry import read_entry
from vidcap.store.index import Entry, write_index
from vidcap.store.reader import FeatureStore


def within(whole: Features, span: Span) -> Features:
    rows = rows_in(whole.seconds, span)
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
                entries[id] = _part_of(entry, rows_in(whole.seconds, span))
    write_index(
        store.folder, store.index.model_copy(update={"entries": entries, "skipped": skipped})
    )
    return skipped


def _part_of(entry: Entry, rows: slice) -> Entry:
    shape = rows.stop - rows.start, *entry.shape[1:]
    return entry.model_copy(update={"shape": shape, "rows": (rows.start, rows.stop)})
