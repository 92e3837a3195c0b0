"""Every caption in a file, a folder or a Python value, with its video and its times."""

import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

from vidcap.datasets.cells import unpacked
from vidcap.datasets.dataset import check_id, clean_caption, clean_id
from vidcap.datasets.headers import CAPTION, TIMES, Columns, Matching, NoHeader, places_of, wanted
from vidcap.datasets.table import CAPTION_HEADERS, VIDEO_HEADERS
from vidcap.datasets.table_rows import (
    BINARY_SUFFIXES,
    JSON_SUFFIXES,
    Row,
    json_rows,
    read_rows,
    with_token_lists,
)
from vidcap.datasets.time_columns import (
    SPAN_COLUMNS,
    row_span,
    table_span,
    with_longer_time_headers,
)
from vidcap.datasets.time_headers import TIME_HEADERS
from vidcap.datasets.times import is_empty, seconds_of
from vidcap.media.jobs import Span
from vidcap.scoring.caption_folders import are_subtitles, sidecar_rows, subtitle_rows
from vidcap.scoring.caption_lines import id_and_caption_rows
from vidcap.scoring.caption_records import is_json, records_in_text, records_in_value
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_text

# A file, a folder, `-` for standard input, captions by id, or a list of records.
Source = Path | Mapping[Any, Any] | list[Any]


def _headers(*words: str) -> tuple[str, ...]:
    return tuple(
        word + noun for noun in ("", "s", " caption", " captions", " text") for word in words
    )


@dataclass(frozen=True)
class Side:
    """The headers under which predictions, or references, are found."""

    sure: Sequence[str]  # beside one of these, a column named `caption` is the other side's
    usual: Sequence[str]


PREDICTIONS = Side(
    _headers("prediction", "pred", "predicted", "generated", "hypothesis", "hyp", "candidate"),
    (*CAPTION_HEADERS, "output", "outputs", "model output", "model caption", "response", "answer"),
)
REFERENCES = Side((), (*CAPTION_HEADERS, *_headers("reference", "ref", "ground truth", "gt")))

_EVERY_HEADER = Matching("")
# The readers also serve data sets, and advise settings that `vidcap score` does not have.
_ADVICE_FOR_A_DATA_SET = re.compile(
    r" or, for a data set.*"
    r"|\. (?=[A-Z])((?!\. [A-Z]|for a data set).)*dataset\.(columns|encoding|spans)\b.*"
)


@dataclass(frozen=True)
class Entry:
    origin: str  # file and row, for messages
    video: str
    span: Span | None
    caption: str | None  # None where `vidcap caption` failed on the video
    header: str = ""  # of the caption's column, if there are headers
    cells: Mapping[str, Any] = field(default_factory=dict)  # a prediction's whole row, by header


def read_entries(source: Source, side: Side, needs_times: bool = False) -> list[Entry]:
    try:
        rows = with_longer_time_headers(with_token_lists(_rows(source, side, needs_times)))
        return [entry for row in rows for entry in _entries(row, needs_times)]
    except VidcapError as error:
        raise VidcapError(_ADVICE_FOR_A_DATA_SET.sub("", str(error))) from None


def _rows(source: Source, side: Side, needs_times: bool) -> Iterable[Row]:
    any_columns = {"video": VIDEO_HEADERS, CAPTION: (CAPTION, *side.sure, *side.usual)}
    if not isinstance(source, Path):
        return _record_rows(Path("the argument"), records_in_value(source, any_columns), side)
    if source.is_dir():
        return subtitle_rows(source) if needs_times else sidecar_rows(source, side is PREDICTIONS)
    if source.suffix.lower() in BINARY_SUFFIXES:
        return _table_rows(source, side)
    text = sys.stdin.read().lstrip("\ufeff") if source == Path("-") else read_text(source)
    if "\0" in text:
        raise VidcapError(f"{source} holds zero bytes, so it is not UTF-8 text. Save it as UTF-8")
    if source.suffix.lower() in JSON_SUFFIXES or is_json(text):
        return _record_rows(source, records_in_text(source, text, any_columns), side)
    if are_subtitles(source, text):
        return subtitle_rows(source, text)
    if source.is_file():  # a pipe cannot be read again
        with suppress(NoHeader):
            return _table_rows(source, side)
    return id_and_caption_rows(source, text)


def _optional_columns(side: Side) -> Columns:
    # A row keeps the cells of `TIMES` by their headers, and so can keep all that it has.
    by_header = _EVERY_HEADER if side is PREDICTIONS else TIME_HEADERS
    return {**SPAN_COLUMNS, "error": ("error",), TIMES: by_header}


def _table_rows(path: Path, side: Side) -> list[Row]:
    def read(headers: Sequence[str]) -> list[Row]:
        columns = {"video": VIDEO_HEADERS, CAPTION: headers}
        return list(read_rows(path, columns, _optional_columns(side), "utf-8-sig"))

    if side.sure:
        with suppress(NoHeader):
            return read(side.sure)
    return read(side.usual)


def _record_rows(path: Path, records: Any, side: Side) -> Iterator[Row]:
    if not isinstance(records, list):
        raise VidcapError(f"{path}: expected a list of records, or an object from id to captions")
    keys = {key for record in records if isinstance(record, dict) for key in record}
    caption = {CAPTION: side.sure if places_of([*keys], {CAPTION: side.sure}) else side.usual}
    optional = {**_optional_columns(side), **caption}  # the record of a failure has no caption
    for row in json_rows(path, records, {"video": VIDEO_HEADERS}, optional):
        if CAPTION not in row.cells and "error" not in row.cells:
            raise VidcapError(f"{row.origin}: it lacks {wanted(caption)}")
        yield row


def _entries(row: Row, needs_times: bool) -> Iterator[Entry]:
    check_id(row.text("video"), row.origin)
    video, captions = clean_id(row.text("video")), row.texts(CAPTION)
    if not any(captions) and row.cells.get("error") and not is_empty(row.cells["error"]):
        yield Entry(row.origin, video, None, None)
        return
    cells = row.under(TIMES)
    for caption, span in zip(captions, _spans(row, len(captions), needs_times), strict=True):
        if needs_times and span is None:
            raise VidcapError(f"{row.origin}: dense scores need each caption's start and end")
        yield Entry(
            row.origin, video, span, clean_caption(caption), row.headers.get(CAPTION, ""), cells
        )


def _spans(row: Row, captions: int, needs_times: bool) -> list[Span | None]:
    """One for each of the row's captions."""
    if "start" in row.cells and not row.cells.keys().isdisjoint(("end", "duration")):
        return [row_span(row)] * captions
    times = {key: cell for key, cell in row.under(TIMES).items() if TIME_HEADERS.matches(key)}
    if not times:
        return [None] * captions
    if span := _pair(times.get("timestamp"), row.origin):  # ActivityNet's predictions
        return [span] * captions
    if isinstance(pairs := unpacked(times.get("timestamps"), row.origin), list):  # its references
        spans = [_pair(pair, row.origin) for pair in pairs]
        if all(spans) and len(spans) == captions:
            return spans
        if any(spans):
            raise VidcapError(
                f"{row.origin}: {row.text('video')} needs a start and an end in `timestamps` for "
                f"each of its {captions} sentences"
            )
    try:
        span = table_span(replace(row, cells={**row.cells, TIMES: times}))
    except VidcapError:
        if needs_times:
            raise
        span = None  # such as the time that a system took, which says nothing about the clip
    return [span] * captions


def _pair(cell: object, origin: str) -> Span | None:
    """A system's event may start before 0. It is scored as it stands."""
    if not isinstance(cell, list | tuple) or len(cell) != 2:
        return None
    start, end = (
        float(time) if isinstance(time, Real) and math.isfinite(time) else seconds_of(time, origin)
        for time in cell
    )
    return start, end
