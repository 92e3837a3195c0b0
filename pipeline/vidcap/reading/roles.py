"""The second step: which of the records' columns holds the video, the captions and the rest."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from vidcap.reading import headers as known
from vidcap.reading.captions import lists_are_tokens
from vidcap.reading.cells import are_records, is_blank, unpacked
from vidcap.reading.grids import UNNAMED
from vidcap.reading.headers import named, plain, unnumbered
from vidcap.reading.reader import Reader, Record, ambiguous, headers_of
from vidcap.reading.spans import TimeColumns, time_columns
from vidcap.support.errors import VidcapError, some

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|mean|average|avg|overall)\W*(\(.*\))?", re.I)
# Several words, or a script that has no spaces, and not a file's name.
_SENTENCE = re.compile(r"(?!.*\.\w+$)(?=.*([^\W\d] [^\W\d]|[^\0-\u0dff]{2})).*", re.S)


@dataclass(frozen=True)
class Roles:
    """The headers of each role. Of the video, split and category, a record's first one counts."""

    video: list[str]
    captions: list[str]
    split: list[str]
    category: list[str]
    times: TimeColumns
    lists_are_tokens: bool


def first_cell(cells: Mapping[str, Any], headers: Sequence[str]) -> Any:
    return next((cells[header] for header in headers if header in cells), None)


def flattened(records: Sequence[Record], reader: Reader) -> Iterator[Record]:
    """Records whose nested values are columns, such as `meta.start`, and with no row of totals."""
    headers = headers_of(records)
    video = named(headers, reader.wanted["video"])
    captions = named(headers, reader.wanted["caption"], numbered=not reader.chosen("caption"))
    holders = named(headers, [name.partition(".")[0] for name in reader.wanted["caption"]])
    kept_whole = {*video, *captions}
    for origin, cells in records:
        is_total = _TOTAL.fullmatch(str(first_cell(cells, video)).strip())
        texts = (str(cells[header]) for header in captions if not is_blank(cells.get(header)))
        if is_total and all(text.strip()[0].isdigit() for text in texts):
            continue
        cells = _flat(cells, kept_whole, origin)
        holder = next((header for header in holders if are_records(cells.get(header))), None)
        if holder is None:
            yield Record(origin, cells)
            continue
        for own in cells[holder]:  # each caption has a record, which may give its times
            its_text = named(own, known.CAPTION) if holder in captions else []
            about = {key: own[key] for key in own if key not in its_text}
            yield Record(origin, cells | {holder: own} | _flat({holder: about}, set(), origin))


def _flat(cells: Mapping[Any, Any], kept_whole: set[str], origin: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for header, cell in cells.items():
        try:
            cell = unpacked(cell, origin)
        except VidcapError:
            if header in kept_whole:  # elsewhere, a list that was cut short does no harm
                raise
        if isinstance(cell, Mapping) and header not in kept_whole:
            flat |= _flat({f"{header}.{key}": cell[key] for key in cell}, set(), origin)
        else:
            flat[str(header)] = cell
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
        own = named(headers, reader.chosen(role)) or named(free, names)
        for header in own[:1] if role != "category" else ():
            if any(re.fullmatch(rf"{re.escape(header)}\.\d+", other) for other in headers):
                raise VidcapError(f"{first.origin}: several columns are named {header!r}. Keep one")
        return own

    video, split = headers_for("video", known.VIDEO), headers_for("split", known.SPLIT)
    category = headers_for("category", known.CATEGORY)
    others = [header for header in free if header not in (*video, *split, *category)]
    captions = named(headers, reader.chosen("caption")) or _captions(records, others, reader)
    times = time_columns(records, headers if reader.settings.columns else others, reader)
    if times.headers and not reader.chosen("video"):
        _require_videos(records, video, reader)
    cells = ((origin, cells.get(header)) for origin, cells in records for header in captions)
    return Roles(video, captions, split, category, times, lists_are_tokens(cells, reader))


def _captions(records: Sequence[Record], headers: list[str], reader: Reader) -> list[str]:
    """The one kind of column that may hold the captions. It may be several numbered ones."""
    rivals: list[str] = []
    if reader.purpose == "predictions" and (own := named(headers, known.PREDICTION, True)):
        if stray := next((r for r in records if r.cells.keys().isdisjoint([*own, "error"])), None):
            raise VidcapError(f"{stray.origin}: it lacks a caption ({own[0]})")
    else:
        own = named(headers, reader.wanted["caption"], numbered=True)
        if reader.purpose == "predictions":  # `caption` may be the references, beside `blip2`
            rivals = [h for h in headers if h not in own and not _is_no_prediction(h)]
    # A header that was merged over several columns leaves those after its first blank.
    unnamed = [h for before, h in pairwise(headers) if before in own]
    unnamed = [header for header in unnamed if unnumbered(header) == plain(UNNAMED)]
    for origin, cells in records:
        if not all(is_blank(cells.get(header)) for header in unnamed):
            raise VidcapError(f"{origin}: the column after the captions needs a header")
        kinds = {unnumbered(header): header for header in own if header in cells}
        could_be = [*kinds.values(), *(h for h in rivals if _is_a_sentence(cells.get(h)))]
        if len(could_be) > 1:
            readings = ((repr(cells[h]), reader.columns(caption=h)) for h in could_be)
            doubt = f"the captions could be in {some(map(repr, could_be))}"
            raise ambiguous(origin, doubt, readings)
    return own


def _is_no_prediction(header: str) -> bool:
    return bool(named(header.split("."), known.NO_PREDICTION, numbered=True))


def _is_a_sentence(cell: Any) -> bool:
    texts = cell if isinstance(cell, list) else [cell]
    return any(isinstance(text, str) and _SENTENCE.fullmatch(text) for text in texts)


def _require_videos(records: Sequence[Record], headers: list[str], reader: Reader) -> None:
    """In a transcript, `id` numbers the segments of one video."""
    ids = [str(first_cell(record.cells, headers)) for record in records]
    if plain(headers[0]) == "id" and all(map(str.isdecimal, ids)) and len({*ids}) == len(ids):
        raise VidcapError(
            f"{records[0].origin}: no column names a video, since {headers[0]!r} seems to number "
            "the segments, as in Whisper's transcripts. Add a column `video`, or save them as "
            f"subtitles. If the numbers are videos, use {reader.columns(video=headers[0])}"
        )
