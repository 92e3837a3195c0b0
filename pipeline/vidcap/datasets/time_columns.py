"""The span that a table's row names. Times that cannot be read as one stop the run."""

import re
from collections.abc import Mapping
from dataclasses import replace

from vidcap.datasets.headers import CAPTION, TIMES, header_words
from vidcap.datasets.table_rows import Row
from vidcap.datasets.time_headers import (
    END,
    START,
    TIME_HEADERS,
    speaks_of_time,
    starts_and_ends,
    unit_of,
)
from vidcap.datasets.times import (
    is_empty,
    may_be_a_time,
    may_be_several_times,
    pair_of_times,
    seconds_of,
)
from vidcap.media.jobs import Span
from vidcap.support.errors import VidcapError
from vidcap.support.progress import note

_MILLISECONDS = ("ms", "msec", "msecs", "millis", "milliseconds", "in ms", "in milliseconds")
_UNITS = ("", "s", "sec", "secs", "second", "seconds", "in seconds", *_MILLISECONDS)


def _headers(*words: str) -> list[str]:
    """Such as `start`, `clip_start`, `t_start`, `start_ms` and `Start time (seconds)`."""
    forms = ("{}", "{} time", "{} timestamp", "time {}", "t {}", "clip {}", "segment {}")
    return [f"{form.format(word)} {unit}" for word in words for form in forms for unit in _UNITS]


SPAN_COLUMNS = {
    "start": _headers("start", "begin"),
    "end": _headers("end", "stop"),
    "duration": _headers("duration", "length"),
}
# Under a plural header, two numbers may be a time for each of two captions.
_PAIR_HEADER = re.compile(
    r"(segment|span|interval|time ?(stamp|range|span))( (in )?(m?s|m?secs?|(milli)?seconds))?"
)
_READABLE_UNITS = ("", "s", "ms")
_SECONDS_IN = {"h": 3600.0, "min": 60.0, "ms": 0.001}
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_WHOLE_NUMBER = re.compile(r"\d+([.,]0*)?")
_REMEDY = "If each file is already one clip, set dataset.spans: false"


def with_longer_time_headers(rows: list[Row]) -> list[Row]:
    """In a table with no plain start, one pair such as START_REALIGNED and END_REALIGNED serves.

    Whole numbers may count frames or years, so they need a header that speaks of time.
    """
    if any("start" in row.cells for row in rows):
        return rows
    times = [_with_times(row.under(TIMES)) for row in rows]
    headers = {header for cells in times for header in cells if unit_of(header) in _READABLE_UNITS}
    if len(pairs := starts_and_ends(headers)) != 1:
        return rows
    start, end = pairs[0]
    values = [str(cells[side]).strip() for cells in times for side in (start, end) if side in cells]
    if any(map(may_be_several_times, values)):
        return rows
    if not speaks_of_time(start):
        if all(map(_WHOLE_NUMBER.fullmatch, values)):
            return rows
        note(f"{start!r} and {end!r} are read as the seconds of each clip. {_REMEDY}")
    sides = {"start": start, "end": end}
    return [
        replace(
            row,
            cells={**row.cells, **{side: row.under(TIMES).get(sides[side]) for side in sides}},
            headers={**row.headers, **sides},
        )
        for row in rows
    ]


def row_span(row: Row) -> Span | None:
    """From its start and its end or duration. None stands for the whole file."""
    filled = [column for column in SPAN_COLUMNS if not is_empty(row.cells.get(column))]
    if filled in ([], ["duration"]):  # a duration alone is the whole file's
        return None
    if filled[0] != "start" or len(filled) < 2:
        raise VidcapError(
            f"{row.origin}: a span needs a start, and an end or a duration. {_REMEDY}"
        )
    headers = [row.headers[column] for column in filled[:2]]
    if [*map(unit_of, headers)] == ["ms", ""]:
        raise VidcapError(
            f"{row.origin}: {headers[0]!r} is in milliseconds, and {headers[1]!r} names no unit. "
            "End that header in _ms or _s"
        )
    start, other = (_seconds(row.cells[c], row.headers[c], row.origin) for c in filled[:2])
    return start, other if filled[1] == "end" else seconds_of(start + other, row.origin)


def table_span(row: Row) -> Span | None:
    """A row of a data set is a whole file only if no cell of it says otherwise."""
    times = _unread_times(row)
    if span := row_span(row):
        _require_whole_times(span, times, row.origin)
        return span
    for header, cell in times.items():
        if _PAIR_HEADER.fullmatch(header_words(header)) and (pair := pair_of_times(cell)):
            return _seconds(pair[0], header, row.origin), _seconds(pair[1], header, row.origin)
    if times:
        raise VidcapError(
            f"{row.origin}: vidcap cannot read a span from {' and '.join(map(repr, times))}. Give "
            "each caption a row with a start and an end, in seconds. Name columns that hold those "
            f"with dataset.columns: {{start: ..., end: ...}}, and rename a column that holds no "
            f"times. {_REMEDY}"
        )
    return None


def _require_whole_times(span: Span, times: Mapping[str, object], origin: str) -> None:
    """Another column may give the same time in another unit, but not a part of it."""
    for header, cell in times.items():
        unit = _SECONDS_IN.get(unit_of(header))
        for side, time in zip((START, END), span, strict=True):
            if unit and side.search(header_words(header)) and re.fullmatch(r"[\d.]+", str(cell)):
                excess = seconds_of(cell, origin) * unit - time
                if not -max(unit, 0.1) < excess < max(unit / 100, 0.1):  # as rounding allows
                    raise VidcapError(
                        f"{origin}: {header!r} seems to hold a part of a time. Give the start and "
                        "the end one column each, as in 62.5 or 1:02.5"
                    )


def _unread_times(row: Row) -> dict[str, object]:
    """The cells with times in other columns, also in the records that hold captions."""
    read = set(row.headers.values())
    times = _with_times({key: cell for key, cell in row.under(TIMES).items() if key not in read})
    for cell in row.unpacked(CAPTION):
        for record in cell if isinstance(cell, list) else [cell]:
            if isinstance(record, dict):
                within = _with_times({k: v for k, v in record.items() if TIME_HEADERS.matches(k)})
                times |= {f"{key}, in a caption's record": time for key, time in within.items()}
    return times


def _with_times(cells: Mapping[str, object]) -> dict[str, object]:
    """A lone number is a time if its header speaks of time, or is half of a start and an end."""
    paired = {header for pair in starts_and_ends(cells) for header in pair}
    return {
        header: cell
        for header, cell in cells.items()
        if may_be_several_times(cell)
        or (may_be_a_time(cell) and (speaks_of_time(header) or header in paired))
    }


def _seconds(cell: object, header: str, origin: str) -> float:
    """The header gives the unit, also where `dataset.columns` chose it."""
    text, unit = str(cell).strip(), unit_of(header)
    if ":" in text or text.endswith("s") or unit in ("", "s"):  # a cell may state its own unit
        return seconds_of(cell, origin)
    if unit != "ms":
        raise VidcapError(
            f"{origin}: {header!r} is in neither seconds nor milliseconds. Convert it to seconds "
            f"(frames divided by the frame rate), under a header that says so. {_REMEDY}"
        )
    if isinstance(cell, str) and _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise VidcapError(
            f"{origin}: the mark in {text!r} may stand for thousands or decimals. Write whole "
            "milliseconds, as in 1500"
        )
    return seconds_of(seconds_of(cell, origin) / 1000, origin)
