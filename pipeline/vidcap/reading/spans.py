"""Which of a table's columns give each caption's span, and the spans that they give."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from vidcap.media.jobs import Span
from vidcap.reading.headers import named, plain
from vidcap.reading.reader import Reader, Record, ambiguous
from vidcap.reading.time_headers import (
    DURATION,
    END,
    SECONDS_IN,
    START,
    may_hold_times,
    span_header,
    speaks_of_time,
    topic_of,
    unit_of,
    words_of,
)
from vidcap.reading.times import (
    is_empty,
    listed_times,
    may_be_a_time,
    may_be_several_times,
    pair_of_times,
    seconds_of,
)
from vidcap.support.errors import VidcapError

Spans = Span | list[Span] | None  # a list has one for each caption, and None is the whole file

_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?(e-\d+)?")
_WHOLE_NUMBER = re.compile(r"\d+([.,]0*)?")


@dataclass(frozen=True)
class TimeColumns:
    """One way to read a table's times: a start with an end or a duration, or one column of both."""

    reader: Reader
    headers: dict[str, str]  # by role

    def spans(self, record: Record) -> Spans:
        origin, row = record
        cells = {role: row[h] for role, h in self.headers.items() if not is_empty(row.get(h))}
        if cells.keys() <= {"duration"}:  # a duration alone is the whole file's
            return None
        if "span" in cells:
            return self._from_one_column(cells["span"], origin)
        if "start" not in cells or len(cells) < 2:
            raise self.unreadable(origin, "a span needs a start, and an end or a duration")
        role = "end" if "end" in cells else "duration"
        if (self._unit("start"), self._unit(role)) == ("ms", ""):
            problem = f"{self.headers[role]!r} names no unit, beside one in milliseconds"
            raise self.unreadable(origin, problem)
        starts, others = listed_times(cells["start"]), listed_times(cells[role])
        if starts is None and others is None:
            return self._span(cells["start"], cells[role], origin, "start", role)
        if starts is None or others is None or len(starts) != len(others):
            raise self.unreadable(origin, "its lists of times differ in length")
        pairs = zip(starts, others, strict=True)
        return [self._span(start, other, origin, "start", role) for start, other in pairs]

    def _from_one_column(self, cell: object, origin: str) -> Spans:
        # Under a plural header, two numbers may be a time for each of two captions.
        header = span_header(self.headers["span"])
        is_plural = header and header["plural"] and not self.reader.chosen("span")
        if (pair := pair_of_times(cell)) and not is_plural:
            return self._span(pair[0], pair[1], origin)
        pairs = [*map(pair_of_times, cell)] if isinstance(cell, list) else [None]
        if not all(pairs):
            raise self.unreadable(origin, f"{cell!r:.60} is no start and end")
        return [self._span(pair[0], pair[1], origin) for pair in pairs if pair]

    def _span(self, start: object, other: object, origin: str, *roles: str) -> Span:
        first, second = roles or ("span", "span")
        begin, end = self._seconds(start, first, origin), self._seconds(other, second, origin)
        return begin, round(begin + end, 6) if second == "duration" else end

    def _unit(self, role: str) -> str:
        return self.reader.settings.time_unit or unit_of(self.headers[role])

    def _seconds(self, cell: object, role: str, origin: str) -> float:
        text, unit = str(cell).strip(), self._unit(role)
        if ":" in text or text.endswith("s"):  # such a cell states its own unit
            return seconds_of(cell, origin)
        if unit == "other":
            raise self.unreadable(origin, "their unit is neither seconds nor milliseconds")
        if unit == "ms" and isinstance(cell, str) and _THOUSANDS_OR_DECIMALS.fullmatch(text):
            raise VidcapError(
                f"{origin}: the mark in {text!r} may stand for thousands or decimals. Write whole "
                "milliseconds, as in 1500"
            )
        # A system's event may start before 0. It is scored as it stands.
        is_as_it_stands = self.reader.purpose != "dataset" and _NEGATIVE.fullmatch(text)
        number = float(text) if is_as_it_stands else seconds_of(cell, origin)
        seconds_in_unit = SECONDS_IN.get(unit) or 1 / (self.reader.settings.frame_rate or 1)
        return round(number * seconds_in_unit, 6)

    def unreadable(self, origin: str, problem: str) -> VidcapError:
        reader, headers = self.reader, " and ".join(map(repr, self.headers.values()))
        return VidcapError(
            f"{origin}: vidcap cannot read a span from {headers}: {problem}. Name the columns with "
            f"{reader.columns(start='HEADER', end='HEADER')}, and their unit with "
            f"{reader.setting('time_unit', 's')} (or ms, min or frames). If each file is already "
            f"one clip, use {reader.setting('spans', 'false')}"
        )


def time_columns(records: Sequence[Record], headers: list[str], reader: Reader) -> TimeColumns:
    """The one reading of the table's times. It has no headers where every row is a whole file."""
    no_times = TimeColumns(reader, {})
    if not reader.settings.spans:
        return no_times
    if chosen := _chosen(headers, reader):
        if not _has_a_known_unit(chosen):
            raise chosen.unreadable(records[0].origin, "the unit is in doubt")
        return chosen
    readings = _readings(records, headers, reader)
    reading = next((times for times in readings if _is_plain(times, records)), no_times)
    # A score's file may say how long a system took, which is no part of a clip.
    if reading is no_times and reader.purpose != "dataset" and not reader.needs_times:
        is_of_references = reader.purpose == "references"
        readings = [
            times for times in readings if is_of_references and [*times.headers] != ["start"]
        ]
    for rival in (times for times in readings if times is not reading):
        for record in records:
            if not reading.spans(record) and _cells_with_times(record, rival):
                raise rival.unreadable(record.origin, "they are no start and end in seconds")
            if not _agree(reading, rival, record):
                shown = [(_shown(e, record), reader.columns(**e.headers)) for e in (reading, rival)]
                doubt = "it has two sets of times, or each set is a part of a time"
                raise ambiguous(record.origin, doubt, shown)
    return reading


def _chosen(headers: list[str], reader: Reader) -> TimeColumns | None:
    """The columns that the user named, with the partners that they lack."""
    chosen: dict[str, str] = {
        role: named(headers, names)[0]
        for role, names in reader.settings.columns.items()
        if role in ("span", "start", "end", "duration")
    }
    if not chosen or "span" in chosen:
        return TimeColumns(reader, chosen) if chosen else None
    unchosen = [header for header in headers if header not in chosen.values()]
    plain_starts = [h for h in unchosen if START.search(words_of(h)) and not topic_of(h)]
    if "start" not in chosen and len(plain_starts) == 1:
        chosen["start"] = plain_starts[0]
    if chosen.keys() == {"start"}:
        chosen = _with_partners("start", unchosen) | _with_partners(chosen["start"], unchosen)
    return TimeColumns(reader, chosen)


def _readings(records: Sequence[Record], headers: list[str], reader: Reader) -> list[TimeColumns]:
    """Every column or pair of columns that may give times, also those that cannot be read."""
    suspects = {header: _filled(records, header) for header in filter(may_hold_times, headers)}
    readings = []
    for header, cells in suspects.items():
        if START.search(words_of(header)):
            roles = _with_partners(header, headers)
            are_times = any(may_be_a_time(cell) or may_be_several_times(cell) for cell in cells)
            is_filled = cells or suspects.get(roles.get("end", ""))
            if len(roles) > 1 and (are_times or (is_filled and not topic_of(header))):
                readings.append(roles)
    paired = {header for roles in readings for header in roles.values()}
    lone = []
    for header in (header for header in suspects if header not in paired):
        if any(map(may_be_several_times, suspects[header])):
            readings.append({"span": header})
        elif speaks_of_time(header) and not _counts_frames(records, header):
            lone += [header] if any(map(may_be_a_time, suspects[header])) else []
    if lone:
        readings.append(dict(zip(("start", "end"), lone, strict=False)))
    return [TimeColumns(reader, roles) for roles in readings]


def _filled(records: Sequence[Record], header: str) -> list[object]:
    return [cells[header] for _, cells in records if not is_empty(cells.get(header))]


def _with_partners(start: str, headers: list[str]) -> dict[str, str]:
    """A start, and the end and duration whose headers differ least from its own."""
    roles, words = {"start": start}, set(words_of(start).split())
    for role, side in (("end", END), ("duration", DURATION)):
        kin = [h for h in headers if side.search(words_of(h)) and not START.search(words_of(h))]
        if kin := [header for header in kin if topic_of(header) == topic_of(start)]:
            roles[role] = min(kin, key=lambda header: len(words ^ set(words_of(header).split())))
    return roles


def _counts_frames(records: Sequence[Record], header: str) -> bool:
    """Whether the column is a length, as OpenVid's `frame` is `fps` times `seconds`."""
    with suppress(KeyError, TypeError, ValueError):
        rows = ({plain(key): cell for key, cell in record.cells.items()} for record in records)
        lengths = ((float(r[plain(header)]) / float(r["fps"]), float(r["seconds"])) for r in rows)
        return all(abs(counted - stated) < 1 for counted, stated in lengths)
    return False


def _has_a_known_unit(times: TimeColumns) -> bool:
    units = {unit_of(header) for role, header in times.headers.items() if role != "duration"}
    return bool(times.reader.settings.time_unit) or units <= {"", "s", "ms"}


def _is_plain(times: TimeColumns, records: Sequence[Record]) -> bool:
    """Whether the headers and cells leave no doubt that they are a start and an end in seconds."""
    if "span" in times.headers:
        return bool(span_header(times.headers["span"]))
    start = times.headers["start"]
    if len(times.headers) < 2 or not START.search(words_of(start)):
        return False
    # Whole numbers may count frames or years.
    cells = (cell for header in times.headers.values() for cell in _filled(records, header))
    are_whole = all(_WHOLE_NUMBER.fullmatch(str(cell).strip()) for cell in cells)
    are_times = speaks_of_time(start) or not are_whole or times.reader.settings.time_unit
    return bool(are_times) and _has_a_known_unit(times)


def _cells_with_times(record: Record, times: TimeColumns) -> list[object]:
    cells = (record.cells.get(h) for role, h in times.headers.items() if role != "duration")
    return [cell for cell in cells if may_be_a_time(cell) or may_be_several_times(cell)]


def _agree(reading: TimeColumns, rival: TimeColumns, record: Record) -> bool:
    """Whether the rival gives the same times in another unit, or only one moment."""
    if not _cells_with_times(record, rival) or rival.headers.keys() == {"start"}:
        return True
    ours, theirs = (next(iter(times.headers.values())) for times in (reading, rival))
    if unit_of(theirs) == "other" and topic_of(theirs) == topic_of(ours):
        return True
    unit = SECONDS_IN.get(unit_of(theirs), 1.0)
    below, above = (unit, unit / 100) if unit > 1 else (0.1, 0.1)  # as rounding allows
    with suppress(VidcapError, TypeError, ValueError):
        pairs = zip(rival.spans(record) or (), reading.spans(record) or (), strict=True)
        return all(a == b or -below < a - b < above for a, b in pairs)  # type: ignore[operator]
    return False


def _shown(times: TimeColumns, record: Record) -> str:
    return ", ".join(f"{header} {record.cells.get(header)}" for header in times.headers.values())
