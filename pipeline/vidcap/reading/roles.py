"""The second step: which of the records' columns holds the video, the captions and the rest."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from vidcap.reading import headers as known
from vidcap.reading.captions import is_no_caption_alone, lists_are_tokens
from vidcap.reading.cells import are_records, is_blank, unpacked
from vidcap.reading.grids import UNNAMED
from vidcap.reading.headers import named, plain, unnumbered
from vidcap.reading.reader import Reader, Record, ambiguous, headers_of
from vidcap.reading.spans import TimeColumns, time_columns
from vidcap.reading.time_headers import START
from vidcap.support.errors import VidcapError, some

_TOTAL = re.compile(
    r"(grand |sub)?(totals?|sum|count|mean|median|average|avg|overall)"
    r"( (videos|clips|captions|rows|score))?(: *\d+|\W*(\(.*\))?)",
    re.I,
)
_FIGURE = re.compile(r"[\W\d]*(\d \w+)?")  # as in `0.8`, `-` and `2 clips`
_FILE_NAME = re.compile(r"\.(\w{0,2}\d|[a-z]{3}|[A-Z]{3}|webm|jpeg|json)$")
_TWO_WORDS = re.compile(r"[^\W\d] [^\W\d]|[^\0-\u0dff]{2}")  # or a script that has no spaces


@dataclass(frozen=True)
class Roles:
    """The headers of each role. Of the video, split and category, a record's first one counts."""

    video: list[str]
    captions: list[str]
    split: list[str]
    category: list[str]
    prompt: list[str]
    times: TimeColumns
    lists_are_tokens: bool


def first_cell(cells: Mapping[str, Any], headers: Sequence[str]) -> Any:
    for header in headers:
        if header in cells:
            return cells[header]
    return None


def flattened(records: Sequence[Record], reader: Reader) -> Iterator[Record]:
    """Records whose nested values are columns, such as `meta.start`, and with no row of totals."""
    headers = headers_of(records)
    video = named(headers, reader.wanted["video"])
    captions = named(headers, reader.wanted["caption"], numbered=not reader.chosen("caption"))
    chosen = named(headers, [name for names in reader.settings.columns.values() for name in names])
    kept_whole = {*video[:1], *captions, *chosen}
    for origin, cells in records:
        is_total = _TOTAL.fullmatch(str(first_cell(cells, video)).strip())
        if not (is_total and all(_FIGURE.fullmatch(str(cells.get(h) or "")) for h in captions)):
            yield Record(origin, _flat(cells, kept_whole, origin))


def _flat(cells: Mapping[Any, Any], kept_whole: Collection[str], origin: str) -> dict[str, Any]:
    """The cells with nested values as columns. A list of records gives a list for each key."""
    flat: dict[str, Any] = {}
    for header, cell in cells.items():
        try:
            cell = unpacked(cell, origin)
        except VidcapError:
            if header in kept_whole:  # elsewhere, a list that was cut short does no harm
                raise
        parts = cell if isinstance(cell, dict) else {}
        if are_records(cell) and header not in known.DETAILS:
            records = [_flat(record, (), origin) for record in cell]
            keys = dict.fromkeys(key for record in records for key in record)
            parts = {key: [record.get(key) for record in records] for key in keys}
        if header in kept_whole or not parts:
            flat[str(header)] = cell
        if parts:
            its_text = named(parts, known.CAPTION) if header in kept_whole else []
            nested = {f"{header}.{key}": parts[key] for key in parts if key not in its_text}
            flat |= _flat(nested, (), origin)
    return flat


def assign_roles(records: Sequence[Record], reader: Reader) -> Roles:
    headers, first = headers_of(records), records[0]
    chosen = [header for names in reader.settings.columns.values() for header in names]
    if absent := [header for header in chosen if not named(headers, [header])]:
        raise VidcapError(
            f"{first.origin}: the setting columns names {absent[0]!r}, which it lacks. It has "
            f"{some(map(repr, headers), 12)}"
        )
    # A header that the user gave to one role means nothing else.
    free = [header for header in headers if not named([header], chosen)]

    def headers_for(role: Any, names: Sequence[str]) -> list[str]:
        matches = named(headers, reader.chosen(role)) or named(free, names)
        for header in matches[:1] if role != "category" else ():
            if any(re.fullmatch(rf"{re.escape(header)}\.\d+", other) for other in headers):
                raise VidcapError(f"{first.origin}: several columns are named {header!r}. Keep one")
        return matches

    video, split = headers_for("video", known.VIDEO), headers_for("split", known.SPLIT)
    category = headers_for("category", known.CATEGORY)
    others = [header for header in free if header not in (*video, *split, *category)]
    captions = named(headers, reader.chosen("caption")) or _captions(records, others, reader)
    of_parts = _times_of_parts(records, free, captions)
    candidates = headers if reader.settings.columns else others
    times = time_columns(records, [h for h in candidates if h not in of_parts], reader)
    if times.headers and not reader.chosen("video"):
        _require_videos(records, video, reader)
    cells = ((origin, cells.get(header)) for origin, cells in records for header in captions)
    prompt = named(free, known.PROMPT)
    return Roles(video, captions, split, category, prompt, times, lists_are_tokens(cells, reader))


def _captions(records: Sequence[Record], headers: list[str], reader: Reader) -> list[str]:
    """The one kind of column that may hold the captions. It may be several numbered ones."""
    rivals: list[str] = []
    if reader.purpose == "predictions" and (columns := named(headers, known.PREDICTION, True)):
        if stray := next(
            (r for r in records if r.cells.keys().isdisjoint([*columns, "error"])), None
        ):
            raise VidcapError(f"{stray.origin}: it lacks a caption ({columns[0]})")
    else:
        columns = named(headers, reader.wanted["caption"], numbered=True)
        if reader.purpose == "predictions":  # `caption` may be the references, beside `blip2`
            rivals = [h for h in headers if h not in columns and not _is_no_prediction(h)]
        elif reader.purpose == "references":  # `caption` may be a system's, beside `target`
            # In ms-swift's results, the conversation ends with the system's `response`.
            rivals = named(headers, ["target", "labels"] if "response" in headers else ["target"])
    # A header that was merged over several columns leaves those after its first blank.
    unnamed = [h for before, h in pairwise(headers) if before in columns]
    unnamed = [header for header in unnamed if unnumbered(header) == plain(UNNAMED)]
    # A `model` that is the same in every row is its name.
    names = [h for h in named(rivals, known.MODEL) if len({str(c.get(h)) for _, c in records}) == 1]
    rivals = [header for header in rivals if header not in names]
    for origin, cells in records:
        if not all(is_blank(cells.get(header)) for header in unnamed):
            raise VidcapError(f"{origin}: the column after the captions needs a header")
        kinds = {unnumbered(header): header for header in columns if header in cells}
        could_be = [*kinds.values(), *(h for h in rivals if _is_a_sentence(cells.get(h)))]
        if len(could_be) > 1:
            readings = ((repr(cells[h]), reader.columns(caption=h)) for h in could_be)
            doubt = f"the captions could be in {some(map(repr, could_be))}"
            raise ambiguous(origin, doubt, readings)
    return columns


def _is_no_prediction(header: str) -> bool:
    return bool(named(header.split("."), known.NO_PREDICTION, numbered=True))


def _is_a_sentence(cell: Any) -> bool:
    """Whether it is a sentence, a list with one, or a list of tokens. A file's name is none."""
    if isinstance(cell, list):
        words = (item for item in cell if isinstance(item, str) and item.isalpha())
        return any(map(is_no_caption_alone, words)) or any(map(_is_a_sentence, cell))
    return isinstance(cell, str) and bool(_TWO_WORDS.search(cell)) and not _FILE_NAME.search(cell)


def _times_of_parts(records: Sequence[Record], headers: list[str], captions: list[str]) -> set[str]:
    """The headers of actions or scenes that have no captions, beside the whole file's one."""
    of_parts: set[str] = set()
    for start in (header for header in headers if "." in header and START.search(header)):
        holder = start.rpartition(".")[0]
        nested = [header for header in headers if header.startswith(f"{holder}.")]
        are_several = any(
            isinstance(cells.get(start), list)
            and len(cells[start]) > 1
            and isinstance(first_cell(cells, captions), str)
            for _, cells in records
        )
        if are_several and not named(nested, [f"{holder}.{name}" for name in known.CAPTION]):
            of_parts.update(nested)
    return of_parts


def _require_videos(records: Sequence[Record], headers: list[str], reader: Reader) -> None:
    """Refuse a transcript, in which `id` numbers the segments of one video."""
    ids = [str(first_cell(record.cells, headers)) for record in records]
    if plain(headers[0]) == "id" and all(map(str.isdecimal, ids)) and len({*ids}) == len(ids):
        raise VidcapError(
            f"{records[0].origin}: no column names a video, since {headers[0]!r} seems to number "
            "the segments, as in Whisper's transcripts. Add a column `video`, or save them as "
            f"subtitles. If the numbers are videos, use {reader.columns(video=headers[0])}"
        )
