"""Rows from CSV, TSV, JSON, JSON Lines, Excel and Parquet files, as people really save them."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vidcap.datasets import grids
from vidcap.datasets.cells import are_tokens, captions_in, unpacked
from vidcap.datasets.headers import (
    CAPTION,
    FILES,
    TIMES,
    Columns,
    NoHeader,
    checked_places,
    plain,
    wanted,
)
from vidcap.datasets.json_tables import records_of
from vidcap.support.errors import VidcapError
from vidcap.support.files import parse_json, read_text

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
BINARY_SUFFIXES = (".xlsx", ".parquet")


class _SeveralCells(tuple[Any, ...]):
    """The captions of several columns. A plain tuple is one cell's own list."""


@dataclass(frozen=True)
class Row:
    origin: str  # file and row, for messages
    cells: Mapping[str, Any]
    lists_are_tokens: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)  # as the file has each column's

    def text(self, column: str) -> str:
        value = self.cells.get(column)
        if isinstance(value, float) and math.isnan(value):  # pandas' empty cell
            return ""
        if isinstance(value, list | tuple | dict | bool | float | bytes):
            raise VidcapError(f"{self.origin}: the {column} should be text, not {value!r:.60}")
        return self.label(column)

    def label(self, column: str) -> str:
        """A cell of any kind, as text."""
        value = self.cells.get(column)
        return "" if value is None else str(value).strip()

    def texts(self, column: str) -> list[str]:
        """A cell that holds one text or a list of them."""
        cells = self.unpacked(column)
        items = [item for cell in cells for item in captions_in(cell, self.lists_are_tokens)]
        texts = [Row(self.origin, {column: item}).text(column) for item in items]
        return texts if len(cells) == 1 else [*filter(None, texts)] or [""]

    def under(self, column: str) -> Mapping[str, Any]:
        """The cells of `TIMES` or `FILES`, by their headers."""
        cells: Mapping[str, Any] = self.cells.get(column, {})
        return cells

    def unpacked(self, column: str) -> list[Any]:
        value = self.cells.get(column)
        cells = value if isinstance(value, _SeveralCells) else [value]
        return [unpacked(cell, self.origin) for cell in cells]


def with_token_lists(rows: Iterable[Row]) -> list[Row]:
    """Only the whole file shows whether ["running", "jogging"] is two captions or one."""
    rows = list(rows)
    lists = [cell for row in rows for cell in row.unpacked(CAPTION) if isinstance(cell, list)]
    if lists and are_tokens(lists):
        return [replace(row, lists_are_tokens=True) for row in rows]
    return rows


def read_rows(path: Path, columns: Columns, optional: Columns, encoding: str) -> Iterator[Row]:
    """The rows of a table in any of the formats."""
    suffix = path.suffix.lower()
    if suffix in JSON_SUFFIXES:
        return json_text_rows(path, read_text(path, encoding), columns, optional)
    if suffix == ".xlsx":
        tables = grids.sheets(path, columns)
    elif suffix == ".parquet":
        tables = [grids.parquet(path, columns, optional)]
    else:
        tables = [grids.delimited(path, read_text(path, encoding), columns)]
    return (row for grid in tables for row in _grid_rows(grid, columns, optional))


def json_text_rows(path: Path, text: str, columns: Columns, optional: Columns) -> Iterator[Row]:
    """Whatever its suffix, it is JSON Lines if its first line is a whole record and more follow."""
    first, _, rest = text.strip().partition("\n")
    is_lines = False
    with suppress(VidcapError):
        is_lines = bool(rest) and isinstance(parse_json(first, str(path)), dict)
    if not is_lines:
        return json_rows(path, parse_json(text if first else "[]", str(path)), columns, optional)
    lines = ((f"{path}, line {n}", line) for n, line in enumerate(text.split("\n"), 1))
    records = ((origin, parse_json(line, origin)) for origin, line in lines if line.strip())
    return _record_rows(records, columns, optional)


def json_rows(path: Path, records: object, columns: Columns, optional: Columns) -> Iterator[Row]:
    records = records_of(records, columns, str(path))
    if not isinstance(records, list):
        raise NoHeader(f"{path}: expected a list of records with {wanted(columns)}")
    numbered = ((f"{path}, record {number}", record) for number, record in enumerate(records, 1))
    return _record_rows(numbered, columns, optional)


def _record_rows(
    records: Iterable[tuple[str, object]], columns: Columns, optional: Columns
) -> Iterator[Row]:
    """A file's records mostly have the same keys, so each set of keys is matched once."""
    places_by_keys: dict[tuple[str, ...], dict[str, list[int]]] = {}
    for origin, record in records:
        if not isinstance(record, dict):
            raise VidcapError(f"{origin}: expected a record with {wanted(columns)}")
        if record.keys() == {"file_name", "error"}:  # a video that `vidcap caption` failed on
            record = record | {CAPTION: None}
        if (keys := tuple(record)) not in places_by_keys:
            places_by_keys[keys] = checked_places(keys, columns, optional, origin)
        yield _row(origin, keys, list(record.values()), places_by_keys[keys])


def _grid_rows(grid: grids.Grid, columns: Columns, optional: Columns) -> Iterator[Row]:
    header = list(grid.header)
    while header and _is_blank(header[-1]):
        header.pop()
    top = f"{grid.name}, row {grid.header_row}" if grid.header_row else grid.name
    places, names = checked_places(header, columns, optional, top), [*map(plain, header)]
    # A header that was merged over several columns leaves those after its first blank.
    after_captions = (place + 1 for place in places.get(CAPTION, ()))
    unnamed = [
        place for place in after_captions if place < len(header) and _is_blank(header[place])
    ]
    for number, cells in grid.rows:
        origin = f"{grid.name}, row {number}"
        if not all(_is_blank(cells[place]) for place in unnamed if place < len(cells)):
            raise VidcapError(f"{origin}: the column after the captions needs a header")
        if not all(map(_is_blank, cells[len(header) :])):
            raise VidcapError(
                f"{origin}: {len(cells)} cells under {len(header)} headers{grid.advice}"
            )
        # Where files were joined, the header comes again.
        is_header = all(plain(cell) == name for cell, name in zip(cells, names, strict=False))
        if not all(map(_is_blank, cells)) and not (is_header and len(cells) >= len(names)):
            row = _row(origin, header, cells, places)
            yield replace(row, cells={"split": grid.split, **row.cells}) if grid.split else row


def _row(
    origin: str, header: Sequence[Any], values: Sequence[Any], places: Mapping[str, Sequence[int]]
) -> Row:
    cells: dict[str, Any] = {}
    for column, its_places in places.items():
        filled = [place for place in its_places if place < len(values)]
        if column in (TIMES, FILES):
            cells[column] = {str(header[place]): values[place] for place in filled}
        elif column == CAPTION and len(filled) > 1:
            cells[column] = _SeveralCells(values[place] for place in filled)
        elif filled:
            cells[column] = values[filled[0]]
    headers = {column: str(header[places[column][0]]) for column in cells.keys() - {TIMES, FILES}}
    return Row(origin, cells, headers=headers)


def _is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
