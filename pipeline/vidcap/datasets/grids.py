"""Tables with a header above rows of cells: delimited text, Excel's sheets and Parquet."""

import csv
import io
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from vidcap.datasets.cells import unpacked
from vidcap.datasets.dataset import SPLIT_NAMES
from vidcap.datasets.headers import Columns, NoHeader, has_all, places_of, wanted
from vidcap.media.finding import without_suffix
from vidcap.support.csv_text import without_apostrophe
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import MAX_TEXT_BYTES

SEPARATORS = ",\t;|"

_ROWS_ABOVE_HEADER = 50
_LONGEST_HEADER = 100_000  # characters

NumberedCells = Iterator[tuple[int, Sequence[Any]]]


@dataclass(frozen=True)
class Grid:
    name: str  # for messages
    header_row: int
    header: Sequence[Any]
    rows: NumberedCells
    advice: str = ""  # for a row with too many cells
    split: str = ""  # where a workbook has a sheet for each split


def delimited(path: Path, text: str, columns: Columns) -> Grid:
    if "\0" in text:
        raise VidcapError(f"{path} holds zero bytes. Set dataset.encoding, such as utf-16-le")
    lines = text.split("\n")
    for number, line in enumerate(lines[:_ROWS_ABOVE_HEADER], 1):
        if len(line) > _LONGEST_HEADER:
            raise VidcapError(
                f"{path}, row {number}: it is too long to be the header. It has {len(line):,} "
                f"characters, and the limit is {_LONGEST_HEADER:,}"
            )
        for separator in SEPARATORS:
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if has_all(header, columns):
                id_place = next(iter(places_of(header, columns).values()))[0]
                rows = delimited_rows(path, lines, number, separator, id_place)
                advice = f". A caption that holds {separator!r} needs quotation marks around it"
                return Grid(str(path), number, header, rows, advice)
    is_empty = "" if text.strip() else " is empty"
    raise NoHeader(f"{path}{is_empty}: found no header row with {wanted(columns)}")


def delimited_rows(
    path: Path, lines: Sequence[str], start: int, separator: str, id_place: int = 0
) -> NumberedCells:
    """Those after the first `start` lines."""
    body = io.StringIO("\n".join(lines[start:]))
    reader = csv.reader(body, delimiter=separator, strict=True, skipinitialspace=True)
    number = start + 1
    try:
        for cells in reader:
            end = start + reader.line_num
            if any("\n" in cell and unpacked(cell, str(path)) is cell for cell in cells):
                first, *below = (line.split(separator) for line in lines[number - 1 : end])
                if any(_is_a_row(line, first, len(cells), id_place) for line in below):
                    raise csv.Error("it takes in the rows below")
            yield number, [*map(without_apostrophe, cells)]
            number = end + 1
    except csv.Error as error:
        cause = "a quotation mark is stray or left open"
        if "field limit" in str(error):
            cause = f"a cell is too long, or {cause}"
        raise VidcapError(f"{path}, row {number}: {cause} ({error})") from None


def _is_a_row(cells: Sequence[str], first: Sequence[str], width: int, id_place: int) -> bool:
    """Unlike a caption's second line, it has an id, and is spaced as the row's `first` line is."""
    if len(cells) < max(width, 2):
        return False
    id, first_id = cells[id_place].strip(), "".join(first[id_place : id_place + 1]).strip()
    is_an_id = id and (" " not in id or " " in first_id or without_suffix(id) != id)
    is_spaced = len(first) > 1 and first[1].startswith(" ")
    return bool(is_an_id and (is_spaced or not cells[1].startswith(" ")))


def sheets(path: Path, columns: Columns) -> list[Grid]:
    """The one sheet that has the columns, or one for each split."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_TEXT_BYTES:
                raise VidcapError(f"{path} unpacks past the limit of {MAX_TEXT_BYTES // 10**6} MB")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        cells = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state a wrong size
            cells[sheet.title] = [
                [unescape(cell) if isinstance(cell, str) else cell for cell in row]
                for row in sheet.values
            ]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise VidcapError(f"{path} is not a whole Excel workbook: {error}") from None
    grids = {}
    for title, rows in cells.items():
        numbered = enumerate(rows, 1)
        for number, header in islice(numbered, _ROWS_ABOVE_HEADER):
            if has_all(header, columns):
                split = SPLIT_NAMES.get(title.strip().lower(), "")
                grids[title] = Grid(f"{path}, sheet {title}", number, header, numbered, "", split)
                break
    if not grids:
        raise NoHeader(f"{path}: no sheet has a header row with {wanted(columns)}")
    if len(grids) == 1:
        return [replace(grid, split="") for grid in grids.values()]
    if not all(grid.split for grid in grids.values()):
        raise VidcapError(
            f"{path}: several sheets hold captions ({some(grids)}). Keep one, or name them train, "
            "val and test"
        )
    return list(grids.values())


def parquet(path: Path, columns: Columns, optional: Columns) -> Grid:
    """Only the wanted columns are read, since others may hold whole videos."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise VidcapError(f"{path} needs an extra: pip install 'vidcap[parquet]'") from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            names = file.schema_arrow.names
            places = places_of(names, {**columns, **optional}).values()
            header = [names[place] for place in sorted(set().union(*places))]
            values = [column.to_pylist() for column in file.read(header).columns]
    except (pyarrow.ArrowException, OSError) as error:
        raise VidcapError(f"{path} is not a whole Parquet file: {error}") from None
    return Grid(str(path), 0, header, enumerate(zip(*values, strict=True), 1))
