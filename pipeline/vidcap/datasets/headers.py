"""Which of a table's columns are the ones that a reader wants."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Self

from vidcap.support.errors import VidcapError, some

Columns = Mapping[str, Sequence[str]]  # our name -> the headers that mean it, best first

# The names that may have several columns. A row holds the cells of the last two by their headers.
CAPTION, TIMES, FILES = "caption", "times", "files"

_MAY_REPEAT = ("category", "duration")  # of such columns, the first is read


class NoHeader(VidcapError):
    """No row near the top of a file names the columns, or a record lacks one."""


class Chosen(tuple[str, ...]):
    """Headers that the user has named. Just those are read, and all of them."""


class Matching(tuple[str, ...]):
    """Every header in whose words a pattern is found."""

    def __new__(cls, pattern: str) -> Self:
        return super().__new__(cls, [pattern])

    def matches(self, header: object) -> bool:
        return bool(re.search(self[0], header_words(header)))


@lru_cache(1024)
def header_words(header: object) -> str:
    """`startTime_2 (ms)` is `start time ms`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(header))
    return " ".join(re.findall(r"[^\W\d_]+", spaced.lower()))


def plain(header: object) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", str(header)).lower())


def places_of(headers: Sequence[object], columns: Columns) -> dict[str, list[int]]:
    """Headers match in any case and spacing. Those of captions may also be numbered."""
    names = [plain(header) for header in headers]
    unnumbered = [name.rstrip("0123456789") for name in names]
    places = {}
    for column, synonyms in columns.items():
        wanted = [plain(synonym) for synonym in synonyms]
        if isinstance(synonyms, Matching):
            matches = [place for place, header in enumerate(headers) if synonyms.matches(header)]
        elif column == CAPTION:
            compared = names if isinstance(synonyms, Chosen) else unnumbered
            matches = [place for place, name in enumerate(compared) if name in wanted]
        else:
            best = next((name for name in wanted if name in names), None)
            matches = [place for place, name in enumerate(names) if name == best]
        if matches:
            places[column] = matches
    return places


def has_all(headers: Sequence[object], columns: Columns) -> bool:
    return len(places_of(headers, columns)) == len(columns)


def checked_places(
    headers: Sequence[object], columns: Columns, optional: Columns, origin: str
) -> dict[str, list[int]]:
    all_columns = {**columns, **optional}
    places, names = places_of(headers, all_columns), [plain(header) for header in headers]
    if missing := {name: columns[name] for name in columns if name not in places}:
        raise NoHeader(f"{origin}: it lacks {wanted(missing)}")
    for column, synonyms in all_columns.items():
        matches = [headers[place] for place in places.get(column, ())]
        if isinstance(synonyms, Matching):
            continue
        if isinstance(synonyms, Chosen):
            if absent := [header for header in synonyms if plain(header) not in names]:
                raise VidcapError(f"{origin}: dataset.columns names {absent[0]!r}, which it lacks")
        elif column == CAPTION and len({plain(h).rstrip("0123456789") for h in matches}) > 1:
            raise VidcapError(
                f"{origin}: the captions could be in {some(map(repr, matches))}. Keep one or, for "
                "a data set, name those to read: dataset.columns: {caption: [...]}"
            )
        if column not in (CAPTION, *_MAY_REPEAT) and len(matches) > 1:
            raise VidcapError(f"{origin}: several columns are named {matches[0]!r}. Keep one")
    return places


def wanted(columns: Columns) -> str:
    return " and ".join(f"a {name} ({', '.join(names)})" for name, names in columns.items())
