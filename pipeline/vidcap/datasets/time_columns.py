"""The span that a table's row names, and the times in it that cannot be read as one."""

import re
from collections.abc import Iterator, Sequence

from vidcap.datasets.headers import CAPTION, TIMES, Matching, header_words
from vidcap.datasets.table_rows import Row
from vidcap.datasets.times import is_empty, seconds_of
from vidcap.media.jobs import Span
from vidcap.support.errors import VidcapError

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
# Any header that may say which part of a file a caption is about.
TIME_HEADERS = Matching(
    r"\b(t|time|frame|clip|seg|segment|video)?(start|begin|end|stop|finish|onset|offset)s?"
    r"(t|time|timestamp|frame|idx|index|pts|ms|sec|second)?s?\b"
    r"|\btime ?(stamp|code|range|span)|\b(clip|video|segment|event|frame) times?\b"
    r"|\b(segment|span|interval|window|moment)s?( (in )?(m?s|m?sec\w*|milli\w*|frames?))?$"
    r"|\b(first|last|from|to|in|out) ?(frame|time|point|tc|ms|sec)s?\b"
    r"|^(tc )?(from|to|in|out|st|ed|t|ts|te|seg|range|pts|times?( (m?s|sec\w*))?)$"
    r"|^frame( ?(id|idx|ids|index|indices|no|number|range|from|to))?$"
)

_BEFORE_A_UNIT = r"(?:\b|start|begin|end|stop|time|stamp|duration|length)"
_IN_MILLISECONDS = re.compile(rf"{_BEFORE_A_UNIT}(in)?(ms|msecs?|millis|milliseconds?)\b")
_IN_ANOTHER_UNIT = re.compile(
    rf"frame|{_BEFORE_A_UNIT}(idx|index|pts|samples?|[uµn]s|usec|(micro|nano)\w*|mins?|minutes?)\b"
)
# Under a plural header, two numbers may be a time for each of two captions.
_PAIR_HEADER = re.compile(
    r"(segment|span|interval|time ?(stamp|range|span))( (in )?(m?s|m?secs?|(milli)?seconds))?"
)
_PAIR = re.compile(
    r"""[\[(]?\s*['"]?(\d[\d:.,]*?)\.?['"]?(?:\s*(?:-->|[-\u2013]|to)\s*|,\s+|\s+)"""
    r"""['"]?(\d[\d:.,]*?)\.?['"]?\s*[\])]?"""
    r"|[\[(]([\d.]+),([\d.]+)[\])]"
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d|\d[./]\d\d?[./]\d{4}|^1\d{9}")  # or seconds since 1970
_REMEDY = "If each file is already one clip, set dataset.spans: false"


def row_span(row: Row) -> Span | None:
    """From its start and its end or duration. None stands for the whole file."""
    times = {
        column: _seconds(row.cells[column], row.headers[column], row.origin)
        for column in ("start", "end")
        if not is_empty(row.cells.get(column))
    }
    if not times:  # a duration alone is the whole file's
        return None
    if times.keys() == {"start"} and not is_empty(duration := row.cells.get("duration")):
        end = times["start"] + _seconds(duration, row.headers["duration"], row.origin)
        times["end"] = seconds_of(end, row.origin)
    if len(times) < 2:
        raise VidcapError(
            f"{row.origin}: a span needs a start, and an end or a duration. {_REMEDY}"
        )
    return times["start"], times["end"]


def table_span(row: Row) -> Span | None:
    """A row of a data set is a whole file only if no cell of it says otherwise."""
    if span := row_span(row):
        return span
    times = dict(_other_times(row))
    for header, cell in times.items():
        if _PAIR_HEADER.fullmatch(header_words(header)) and (pair := _pair(cell)):
            return _seconds(pair[0], header, row.origin), _seconds(pair[1], header, row.origin)
    if times:
        raise VidcapError(
            f"{row.origin}: vidcap cannot read a span from {' and '.join(map(repr, times))}. Give "
            "each caption a row with a start and an end, in seconds. Name columns that hold those "
            f"with dataset.columns: {{start: ..., end: ...}}. {_REMEDY}"
        )
    return None


def _other_times(row: Row) -> Iterator[tuple[str, object]]:
    """Cells with a number under a header for times, also in the records that hold captions."""
    read_as_text = {row.headers.get(column) for column in ("video", CAPTION, "split", "category")}
    cells = {key: cell for key, cell in row.cells.get(TIMES, {}).items() if key not in read_as_text}
    for cell in row.unpacked(CAPTION):
        for record in cell if isinstance(cell, list) else [cell]:
            if isinstance(record, dict):
                cells |= {
                    f"{key}, in a caption's record": value
                    for key, value in record.items()
                    if TIME_HEADERS.matches(key)
                }
    for header, cell in cells.items():
        if re.search(r"\d", text := str(cell)) and not _DATE.search(text):
            yield header, cell


def _pair(cell: object) -> Sequence[object] | None:
    """From `[1.5, 3]`, `1.5-3`, `00:01 --> 00:03` or a record with a start and an end."""
    if isinstance(cell, dict):
        return (cell["start"], cell["end"]) if cell.keys() >= {"start", "end"} else None
    pair = _PAIR.fullmatch(str(cell).strip())
    return [time for time in pair.groups() if time] if pair else None


def _seconds(cell: object, header: str, origin: str) -> float:
    """The header gives the unit, also where `dataset.columns` chose it."""
    words, text = header_words(header), str(cell).strip()
    if ":" in text or text.endswith("s"):  # the cell states its own unit
        return seconds_of(cell, origin)
    if _IN_MILLISECONDS.search(words):
        if isinstance(cell, str) and _THOUSANDS_OR_DECIMALS.fullmatch(text):
            raise VidcapError(
                f"{origin}: the mark in {text!r} may stand for thousands or decimals. Write whole "
                "milliseconds, as in 1500"
            )
        return seconds_of(seconds_of(cell, origin) / 1000, origin)
    if _IN_ANOTHER_UNIT.search(words):
        raise VidcapError(
            f"{origin}: {header!r} is in neither seconds nor milliseconds. Convert it to seconds "
            f"(frames divided by the frame rate), under a header that says so. {_REMEDY}"
        )
    return seconds_of(cell, origin)
