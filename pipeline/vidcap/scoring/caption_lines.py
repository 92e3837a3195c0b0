"""Text with no header, in which each line is an id and then a caption."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from vidcap.datasets.grids import SEPARATORS, delimited_rows
from vidcap.datasets.headers import places_of
from vidcap.datasets.table import VIDEO_HEADERS
from vidcap.datasets.table_rows import Row
from vidcap.media.finding import without_suffix
from vidcap.support.errors import VidcapError
from vidcap.support.progress import note

_MOST_TITLE_LINES = 5
# A score at the end, or a word right after a second comma, where prose would have a space.
_THIRD_COLUMN = re.compile(r",\s*-?\d[\d.e-]*\s*$|^[^,]*,.*,[A-Za-z]")
_RANKED = re.compile(r"([^\t]+)\t-?(?:\d+\.\d{3}|inf)\t(.*)")  # as `vidcap caption --best` prints
_NO_DATA = re.compile(r"""# |```|"?sep=."?\W*$|[\s,;|]*$""", re.I)


def id_and_caption_rows(path: Path, text: str) -> Iterator[Row]:
    lines = ["" if _NO_DATA.match(line) else line for line in text.split("\n")]
    lines = _best_of_ranked(lines) or lines
    separator, start = _separator_and_start(lines)
    if title := next(filter(None, lines[:start]), None):
        note(f"{path}: {title.strip()!r:.60} is taken for a title, and not for a caption")
    written = [line for line in lines[start:] if line]
    if written and not any(re.search(r"\S[\s,;|]", line.strip()) for line in written):
        raise VidcapError(f"{path} has one column: each line needs an id and then a caption")
    rows: Iterable[tuple[int, Sequence[str]]]
    if separator and (separator != "\t" or path.suffix.lower() in (".csv", ".tsv")):
        rows = delimited_rows(path, lines, start, separator)
    else:
        rows = enumerate((line.split(separator, 1) for line in lines[start:]), start + 1)
    # A caption that was not quoted falls apart at its own commas.
    filled = [line for line in written if not line.rstrip().endswith(",")] or written
    has_more = all(_THIRD_COLUMN.search(line) for line in filled)
    is_prose = separator == "," and not has_more and not any(',"' in line for line in written)
    filled_rows = ((number, cells) for number, cells in rows if any(map(str.strip, cells)))
    for count, (number, cells) in enumerate(filled_rows):
        origin = f"{path}, line {number}"
        is_header = count == 0 and _is_header(cells, separator)
        if (is_header or not is_prose) and any(map(str.strip, cells[2:])):
            raise VidcapError(
                f"{origin}: {len(cells)} columns need a header that names the `video` and the "
                f"`caption`. A caption that holds {separator!r} needs quotation marks around it"
            )
        if not is_header:
            yield Row(origin, {"video": cells[0], "caption": ", ".join(filter(None, cells[1:]))})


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
    """A clip may be called `video` too, but then a sentence follows."""
    words = "".join(cells[1:2]).split()
    return _names_the_ids(cells[0]) and len(words) <= (3 if separator else 1)


def _names_the_ids(cell: str) -> bool:
    return bool(places_of([cell], {"video": VIDEO_HEADERS}))
