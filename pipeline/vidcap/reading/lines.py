"""The records of text with no header: an id and then a caption on each line."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from vidcap.media.finding import without_suffix
from vidcap.reading.grids import SEPARATORS, delimited_rows
from vidcap.reading.headers import REFERENCE, VIDEO, NoHeader, named
from vidcap.reading.reader import Reader, Record, ambiguous
from vidcap.support.errors import VidcapError
from vidcap.support.progress import note

HEADERLESS = "has no header"  # a key of such a file's records

_MOST_TITLE_LINES = 5
# A further comma that is not as in prose: before a last number, or spaced as the first one is.
_THIRD_COLUMN = re.compile(r',\s*-?\d[\d.e%-]*\s*$|^[^,]*,.*,[A-Za-z]|^[^,]*, .*,.*\w|,"')
# Where spaces part the columns, times or a score may stand before or after the caption.
_NUMBERS_APART = (
    re.compile(r"(.*\S)\s+(-?\d+\.\d+(?:e-?\d+)?)\s*"),
    re.compile(r"(\d[\d.:]*)\s+(\d[\d.:]*)\s+(.*)"),
    re.compile(r"(-?\d+\.\d+)\s+(.*)"),
)
_RANKED = re.compile(r"([^\t]+)\t-?(?:\d+\.\d{3}|inf)\t(.*)")  # as `vidcap caption --best` prints
_NO_DATA = re.compile(r"""# |```|"?sep=."?\W*$|[\s,;|]*$""", re.I)
_CHARADES_STA = re.compile(r"(?P<video>\S+) (?P<start>[\d.]+) (?P<end>[\d.]+)##(?P<caption>.*)")


def charades_sta_records(path: Path, text: str) -> list[Record]:
    """The records of lines such as `AO8RW 0.0 6.9##a person opens a door.`"""
    lines = {n: line.strip() for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    matches = {number: _CHARADES_STA.fullmatch(line) for number, line in lines.items()}
    if not any(matches.values()):
        raise NoHeader(f"{path} is not in the layout of Charades-STA")
    if stray := next((number for number, match in matches.items() if not match), None):
        raise VidcapError(f"{path}, line {stray}: expected Charades-STA's VIDEO START END##CAPTION")
    return [Record(f"{path}, line {n}", match.groupdict()) for n, match in matches.items() if match]


def headerless_records(path: Path, text: str, reader: Reader) -> list[Record]:
    """The records of lines of an id and a caption. The setting `columns` counts from 1."""
    lines = ["" if _NO_DATA.match(line) else line for line in text.split("\n")]
    lines = _best_of_ranked(lines) or lines
    separator, start = _separator_and_start(lines)
    if title := next(filter(None, lines[:start]), None):
        note(f"{path}: {title.strip()!r:.60} is taken for a title, and not for a caption")
    written = [line for line in lines[start:] if line]
    if written and not any(re.search(r"\S[\s,;|]", line.strip()) for line in written):
        raise VidcapError(f"{path} has one column: each line needs an id and then a caption")
    # A caption that was not quoted falls apart at its own commas.
    is_prose = separator == "," and not any(map(_THIRD_COLUMN.search, written))
    records: list[Record] = []
    for number, cells in _rows(path, lines, start, separator):
        origin = f"{path}, line {number}"
        is_header = not records and _is_header(cells, separator)
        if is_prose and not is_header:
            cells = [*cells[:1], ", ".join(filter(None, cells[1:]))]
        if any(map(str.strip, cells[2:])) and not reader.chosen("caption"):
            doubt = (
                f"{len(cells)} columns need a header that names the `video` and the `caption`. A "
                f"caption that holds {separator or ' '!r} needs quotation marks around it"
            )
            places = cells if is_header else [str(place + 1) for place in range(len(cells))]
            settings = (reader.columns(caption=place) for place in places[1:])
            raise ambiguous(origin, doubt, zip(map(repr, cells[1:]), settings, strict=True))
        if not records and reader.purpose == "predictions" and named(cells[1:2], REFERENCE):
            raise VidcapError(f"{origin}: {cells[1]!r} holds references, and not predictions")
        if not is_header and any(map(str.strip, cells)):
            video, caption, *_ = *cells, ""
            numbered = {str(place): cell for place, cell in enumerate(cells, 1)}
            texts = numbered if reader.chosen("caption") else {"caption": caption}
            records.append(Record(origin, {"video": video, **texts, HEADERLESS: True}))
    return records


def _rows(
    path: Path, lines: Sequence[str], start: int, separator: str | None
) -> Iterable[tuple[int, Sequence[str]]]:
    is_quoted = path.suffix.lower() in (".csv", ".tsv") or lines[start].startswith('"')
    if separator and (separator != "\t" or is_quoted):
        return delimited_rows(path, lines, start, separator)
    rows = [line.split(separator) if separator else line.split(None, 1) for line in lines[start:]]
    rests = [cells[1] for cells in rows if cells[1:]]
    fitting = (pattern for pattern in _NUMBERS_APART if all(map(pattern.fullmatch, rests)))
    if not separator and (pattern := next(fitting, None)):
        rows = [[cells[0], *pattern.findall(cells[1])[0]] if cells[1:] else cells for cells in rows]
    return enumerate(rows, start + 1)


def _best_of_ranked(lines: Sequence[str]) -> list[str]:
    """If every line has a score, each video's first line without it. Its other lines are blank."""
    seen, kept = set(), []
    for line in lines:
        ranked = _RANKED.fullmatch(line)
        if line and not ranked:
            return []
        kept.append(f"{ranked[1]}\t{ranked[2]}" if ranked and ranked[1] not in seen else "")
        seen.add(ranked and ranked[1])
    return kept


def _separator_and_start(lines: Sequence[str]) -> tuple[str | None, int]:
    """The first line from which one separator fits them all. None stands for white space."""
    numbers = [number for number, line in enumerate(lines) if line]
    for start in numbers[: _MOST_TITLE_LINES + 1]:
        for separator in SEPARATORS:
            top = lines[numbers[0]].rstrip(f"{separator} ")
            # Below a first line that is a row already, a line that does not fit is no title.
            if start > numbers[0] and _starts_with_id(top, separator):
                continue
            if all(_starts_with_id(line, separator) for line in lines[start:] if line):
                return separator, start
    return None, 0


def _starts_with_id(line: str, separator: str) -> bool:
    id = line.partition(separator)[0].strip(' "')
    if separator not in line or "\t" in id:
        return False
    is_a_name = len(id.split()) <= 1 or without_suffix(id) != id
    return separator == "\t" or is_a_name or _names_the_ids(id)


def _is_header(cells: Sequence[str], separator: str | None) -> bool:
    """Whether the line is a header. After a clip that is called `video` comes a sentence."""
    words = "".join(cells[1:2]).split()
    return bool(cells) and _names_the_ids(cells[0]) and len(words) <= (3 if separator else 1)


def _names_the_ids(cell: str) -> bool:
    return bool(named([cell], VIDEO))
