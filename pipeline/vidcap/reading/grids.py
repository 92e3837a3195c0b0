"""The records of tables with a header above rows of cells: delimited text, Excel and Parquet."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import time, timedelta
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from vidcap.media.finding import without_suffix
from vidcap.reading.cells import EMBEDDED, is_blank, unpacked
from vidcap.reading.headers import NoHeader, Wanted, has_column, in_words, lacking, plain
from vidcap.reading.names import SPLIT_NAMES
from vidcap.reading.reader import Record
from vidcap.support.csv_text import without_apostrophe
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import MAX_TEXT_BYTES

SEPARATORS = ",\t;|"
UNNAMED = "column {}"  # the header of a column that has none

_ROWS_ABOVE_HEADER = 50
_LONGEST_HEADER = 100_000  # characters
_MOST_NUMBERS = 256  # in a row's lists of times, on average. Longer lists are features.

NumberedRows = Iterable[tuple[int, Sequence[Any]]]


def distinct(header: Sequence[Any]) -> list[str]:
    """The headers, with a number after one that comes twice, as pandas gives them."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = UNNAMED.format(number) if is_blank(cell) else str(cell).strip()
        names[f"{name}.{number}" if name in names else name] = None
    return list(names)


def _records(name: str, header: list[Any], rows: NumberedRows, advice: str = "") -> list[Record]:
    while is_blank(header[-1]):
        header.pop()
    headers, plain_headers, records = distinct(header), [*map(plain, header)], []
    for number, cells in rows:
        origin, extra = f"{name}, row {number}", cells[len(header) :]
        if not all(map(is_blank, extra)):
            raise VidcapError(f"{origin}: {len(cells)} cells under {len(header)} headers{advice}")
        cells = cells[: len(header)]
        # Where files were joined, the header comes again.
        is_header = all(
            plain(cell) == heading for cell, heading in zip_longest(cells, plain_headers)
        )
        if not is_header and not all(map(is_blank, cells)):
            records.append(Record(origin, dict(zip_longest(headers, cells))))
    return records


def delimited(path: Path, text: str, wanted: Wanted) -> list[Record]:
    lines = text.split("\n")
    for number, line in enumerate(lines[:_ROWS_ABOVE_HEADER], 1):
        if len(line) > _LONGEST_HEADER:
            raise VidcapError(
                f"{path}, row {number}: it is too long to be the header. It has {len(line):,} "
                f"characters, and the limit is {_LONGEST_HEADER:,}"
            )
        for separator in SEPARATORS:
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if not lacking(header, wanted):
                first = next(iter(wanted))
                id_place = [has_column([name], wanted, first) for name in header].index(True)
                rows = delimited_rows(path, lines, number, separator, id_place)
                advice = f". A caption that holds {separator!r} needs quotation marks around it"
                return _records(str(path), header, rows, advice)
    state = "" if text.strip() else " is empty"
    raise NoHeader(f"{path}{state}: found no header row with {in_words(wanted)}")


def delimited_rows(
    path: Path, lines: Sequence[str], start: int, separator: str, id_place: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """The numbered rows after the first `start` lines."""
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
    """Whether a line is a row and no caption's end: it has an id, and is spaced as `first` is."""
    if len(cells) < max(width, 2):
        return False
    id, first_id = cells[id_place].strip(), "".join(first[id_place : id_place + 1]).strip()
    is_an_id = id and (" " not in id or " " in first_id or without_suffix(id) != id)
    is_spaced = len(first) > 1 and first[1].startswith(" ")
    return bool(is_an_id and (is_spaced or not cells[1].startswith(" ")))


def excel(path: Path, wanted: Wanted) -> list[Record]:
    """The records of the one sheet that has the columns, or of one for each split."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_TEXT_BYTES:
                raise VidcapError(f"{path} unpacks past the limit of {MAX_TEXT_BYTES // 10**6} MB")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state a wrong size
            rows = enumerate(([*map(_as_typed, row)] for row in sheet.rows), 1)
            top = (cells for _, cells in islice(rows, _ROWS_ABOVE_HEADER))
            if header := next((cells for cells in top if not lacking(cells, wanted)), None):
                sheets[sheet.title] = _records(f"{path}, sheet {sheet.title}", header, rows)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise VidcapError(f"{path} is not a whole Excel workbook: {error}") from None
    if not sheets:
        raise NoHeader(f"{path}: no sheet has a header row with {in_words(wanted)}")
    if len(sheets) == 1:
        return sheets.popitem()[1]
    if not all(title.strip().lower() in SPLIT_NAMES for title in sheets):
        raise VidcapError(
            f"{path}: several sheets hold captions ({some(sheets)}). Keep one, or name them train, "
            "val and test"
        )
    return [Record(at, cells | {"phase": title}) for title in sheets for at, cells in sheets[title]]


def _as_typed(cell: Any) -> Any:
    """The cell as it shows, as in a CSV. Excel keeps a typed 0:05 as five minutes."""
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, time | timedelta) and "s" not in cell.number_format.lower():
        if isinstance(value, time):
            return f"{value.hour}:{value.minute:02}"
        return "{}:{:02}".format(*divmod(round(value.total_seconds() / 60), 60))
    return unescape(value) if isinstance(value, str) else value


def parquet(path: Path, wanted: Wanted) -> list[Record]:
    """The records, without columns of bytes or features, which may hold whole videos."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise VidcapError(f"{path} needs an extra: pip install 'vidcap[parquet]'") from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            about = file.metadata
            first_group = about.row_group(0) if about.num_rows else None
            parts = map(first_group.column, range(about.num_columns)) if first_group else ()
            unread = {
                part.path_in_schema.partition(".")[0]
                for part in parts
                if part.physical_type in ("FLOAT", "DOUBLE")
                and part.num_values > _MOST_NUMBERS * about.row_group(0).num_rows
            }
            unread |= {column.name for column in file.schema_arrow if "binary" in str(column.type)}
            rows = file.read([n for n in file.schema_arrow.names if n not in unread]).to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise VidcapError(f"{path} is not a whole Parquet file: {error}") from None
    embedded = dict.fromkeys(unread, EMBEDDED)
    return [Record(f"{path}, row {n}", row | embedded) for n, row in enumerate(rows, 1)]


BINARY_FORMATS = {".xlsx": excel, ".parquet": parquet}
