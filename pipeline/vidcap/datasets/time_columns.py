"""The span that a table's row names, and the times in it that cannot be read as one."""

import re
from collections.abc import Iterator, Mapping, Sequence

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
# Any header that may say which part of a file a caption is about. `_holds_times` decides.
TIME_HEADERS = Matching(
    r"\b(t|time|frame|clip|seg|segment|video)?(start|begin|end|stop|finish|onset|offset)(s|n?ing)?"
    r"(t|time|timestamp|frame|idx|index|pts|ms|sec|second)?s?\b"
    r"|\btime ?(stamp|code|range|span)|\b(clip|video|segment|event|frame) (times?|range)\b"
    r"|\b(segment|span|interval|window|moment)s?( (in )?(m?s|m?sec\w*|milli\w*|frames?))?$"
    r"|\b(first|last|from|to|in|out|min|max) ?(frame|time|point|tc|ms|sec)s?\b"
    r"|^(tc )?(from|to|in|out|st|ed|t|ts|te|seg|range|pts|timing|times?)( (m?s|sec\w*))?$"
    r"|^t ?(min|max)$|^(frames|seconds)$"
    r"|^frame( ?(id|idx|ids|index|indices|no|number|range|from|to))?$"
)
_START = re.compile(r"start(ing)?|begin(ning)?|onset")
_END = re.compile(r"end(ing)?|stop|finish|offset")
_WORD_FOR_TIME = re.compile(r"time|frame|\b(m?s|m?secs?|(milli)?seconds?|pts|us|idx|index)\b")
_WORDS_AROUND_TIMES = {"t", "tc", "clip", "seg", "segment", "video", "event", "caption"}
_LENGTHS = ("frames", "seconds", "max frames", "max seconds")  # unless they hold a pair
_TIME = re.compile(r"(\d|[\s:;.,+\u2013>()-]|to|pt|days?|[hms]|sec\w*|min\w*)+", re.I)
_LARGER_UNITS = {r"\b(h|hours?)\b": 3600.0, r"\b(m|mins?|minutes?)\b": 60.0}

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
        _require_unit("duration", row)
        end = times["start"] + _seconds(duration, row.headers["duration"], row.origin)
        times["end"] = seconds_of(end, row.origin)
    if len(times) < 2:
        raise VidcapError(
            f"{row.origin}: a span needs a start, and an end or a duration. {_REMEDY}"
        )
    if not is_empty(row.cells.get("end")):
        _require_unit("end", row)
    return times["start"], times["end"]


def table_span(row: Row) -> Span | None:
    """A row of a data set is a whole file only if no cell of it says otherwise."""
    times = dict(_other_times(row))
    if span := row_span(row):
        _require_whole_times(span, times, row.origin)
        return span
    for header, cell in times.items():
        if _PAIR_HEADER.fullmatch(header_words(header)) and (pair := _pair(cell)):
            return _seconds(pair[0], header, row.origin), _seconds(pair[1], header, row.origin)
    if times:
        raise VidcapError(
            f"{row.origin}: vidcap cannot read a span from {' and '.join(map(repr, times))}. Give "
            "each caption a row with a start and an end, in seconds. Name columns that hold those "
            f"with dataset.columns: {{start: ..., end: ...}}, and rename a column that holds no "
            f"times. {_REMEDY}"
        )
    return None


def _require_unit(column: str, row: Row) -> None:
    start, other = (header_words(row.headers[name]) for name in ("start", column))
    if _IN_MILLISECONDS.search(start) and not _WORD_FOR_TIME.search(other.replace("time", "")):
        raise VidcapError(
            f"{row.origin}: {row.headers['start']!r} is in milliseconds, and "
            f"{row.headers[column]!r} names no unit. End that header in _ms or _s"
        )


def _require_whole_times(span: Span, times: Mapping[str, object], origin: str) -> None:
    """Another column may give the same time in another unit, but not a part of it."""
    for header, cell in times.items():
        words = header_words(header)
        units = [unit for name, unit in _LARGER_UNITS.items() if re.search(name, words)]
        units += [0.001] * bool(_IN_MILLISECONDS.search(words))
        read = [time for side, time in zip((_START, _END), span, strict=True) if side.search(words)]
        if units and read and re.fullmatch(r"[\d.]+", str(cell)):
            excess = seconds_of(cell, origin) * units[0] - read[0]
            if not -max(units[0], 0.1) < excess < max(units[0] / 100, 0.1):  # as rounding allows
                raise VidcapError(
                    f"{origin}: {header!r} seems to hold a part of a time. Give the start and the "
                    "end one column each, as in 62.5 or 1:02.5"
                )


def _other_times(row: Row) -> Iterator[tuple[str, object]]:
    """Cells with times under a header for times, also in the records that hold captions."""
    read_as_text = {row.headers.get(column) for column in ("video", CAPTION, "split", "category")}
    cells = {key: cell for key, cell in row.cells.get(TIMES, {}).items() if key not in read_as_text}
    yield from ((key, cell) for key, cell in cells.items() if _holds_times(key, cells))
    for cell in row.unpacked(CAPTION):
        for record in cell if isinstance(cell, list) else [cell]:
            for key in record if isinstance(record, dict) else ():
                if TIME_HEADERS.matches(key) and _holds_times(key, record):
                    yield f"{key}, in a caption's record", record[key]


def _holds_times(header: str, cells: Mapping[str, object]) -> bool:
    """`narration_start` does if there is a `narration_end`. `f_stop` and `start_year` do not."""
    words, text = header_words(header), str(cells[header]).strip()
    if not re.search(r"\d", text) or _DATE.search(text):
        return False
    if text.startswith(("[", "{")) or _pair(text):
        return True
    if words in _LENGTHS or not _TIME.fullmatch(text):
        return False
    if _WORD_FOR_TIME.search(words) or len(set(words.split()) - _WORDS_AROUND_TIMES) <= 1:
        return True
    sides = (_START, _END)
    before, after = (
        {side.sub("", name) for name in map(header_words, cells) if side.search(name)}
        for side in sides
    )
    return any(side.sub("", words) in before & after for side in sides)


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
