"""Rows from CSV, TSV, JSON and JSON Lines files, as people really save them."""

import ast
import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from vidcap.datasets.dataset import SPLIT_NAMES
from vidcap.errors import VidcapError
from vidcap.files import read_json, read_text

Columns = Mapping[str, Sequence[str]]  # our name -> the headers that mean it, best first

_SEPARATORS = ",\t;|"
_ROWS_ABOVE_HEADER = 50
_MAY_REPEAT = ("category", "duration", "other times")  # of such columns, the first is read
_PRINTED_LIST = re.compile(r"""\[['"].*['"]\]""")  # as pandas writes a list into a cell


class NoHeader(VidcapError):
    """No row near the top of a file names the columns, or a record lacks one."""


@dataclass(frozen=True)
class Row:
    origin: str  # file and row, for messages
    cells: Mapping[str, Any]

    def text(self, column: str) -> str:
        value = self.cells.get(column)
        if isinstance(value, list | dict | bool | float):
            raise VidcapError(f"{self.origin}: the {column} should be text, not {value!r:.60}")
        return self.label(column)

    def label(self, column: str) -> str:
        """A cell of any kind, as text."""
        value = self.cells.get(column)
        return "" if value is None else str(value).strip()

    def texts(self, column: str) -> list[str]:
        """A cell that holds one text or a list of them."""
        value = self.cells.get(column)
        if isinstance(value, str) and _PRINTED_LIST.fullmatch(value):
            with suppress(SyntaxError, ValueError):
                value = ast.literal_eval(value)
        values = value if isinstance(value, list) else [value]
        return [Row(self.origin, {column: item}).text(column) for item in values]


def read_rows(path: Path, columns: Columns, optional: Columns, encoding: str) -> Iterator[Row]:
    """The rows of a table in any of the formats. Headers match in any case and spacing."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        return json_rows(path, read_json(path, encoding), columns, optional)
    text = read_text(path, encoding)
    if suffix in (".jsonl", ".ndjson"):
        return _json_lines(path, text, columns, optional)
    return _delimited(path, text, columns, optional)


def json_rows(path: Path, records: object, columns: Columns, optional: Columns) -> Iterator[Row]:
    if isinstance(records, dict):
        records = _unwrapped(records, columns)
    if not isinstance(records, list):
        raise VidcapError(f"{path}: expected a list of records with {_wanted(columns)}")
    read_record = _record_reader(columns, optional)
    for number, record in enumerate(records, 1):
        yield read_record(f"{path}, record {number}", record)


def _unwrapped(whole: dict[str, Any], columns: Columns) -> object:
    """The records in an object that wraps a list of them, or that is keyed by the first column."""
    lists = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    fitting = [v for v in lists if len(_places(list(v[0]), columns)) == len(columns)]
    if len(fitting) == 1:
        return fitting[0]
    if fitting and all(name.lower() in SPLIT_NAMES for name in whole):
        return [
            {"split": split, **record} for split, records in whole.items() for record in records
        ]
    if fitting or len(columns) < 2:
        return whole
    key, value = (names[0] for names in islice(columns.values(), 2))
    return [
        {**(cell if isinstance(cell, dict) else {value: cell}), key: name}
        for name, entry in whole.items()
        for cell in (entry if isinstance(entry, list) else [entry])
    ]


def _json_lines(path: Path, text: str, columns: Columns, optional: Columns) -> Iterator[Row]:
    read_record = _record_reader(columns, optional)
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            origin = f"{path}, line {number}"
            try:
                yield read_record(origin, json.loads(line))
            except json.JSONDecodeError as error:
                raise VidcapError(f"{origin}: not valid JSON: {error.msg}") from None


def _record_reader(columns: Columns, optional: Columns) -> Callable[[str, object], Row]:
    """A file's records mostly have the same keys, so each set of keys is matched once."""
    places_of = cache(lambda keys: _places(list(keys), {**columns, **optional}))

    def read(origin: str, record: object) -> Row:
        if not isinstance(record, dict):
            raise VidcapError(f"{origin}: expected a record with {_wanted(columns)}")
        places = places_of(tuple(record))
        if missing := {name: columns[name] for name in columns if name not in places}:
            raise NoHeader(f"{origin}: it lacks {_wanted(missing)}")
        values = list(record.values())
        return Row(origin, {name: values[place] for name, place in places.items()})

    return read


def _delimited(path: Path, text: str, columns: Columns, optional: Columns) -> Iterator[Row]:
    lines = text.split("\n")
    start, separator, header = _header(path, lines, columns)
    while not header[-1].strip():
        header.pop()
    places = _places(header, {**columns, **optional})
    for place in (places[name] for name in places if name not in _MAY_REPEAT):
        if sum(_plain(name).rstrip("0123456789") == _plain(header[place]) for name in header) > 1:
            raise VidcapError(
                f"{path}, row {start}: several columns are named {header[place]!r}. Keep one, "
                "with a row for each value"
            )
    body = io.StringIO("\n".join(lines[start:]))
    reader = csv.reader(body, delimiter=separator, strict=True, skipinitialspace=True)
    number = start + 1
    try:
        for cells in reader:
            if separator == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("it takes in the rows below")
            origin, number = f"{path}, row {number}", start + reader.line_num + 1
            if any(cell.strip() for cell in cells[len(header) :]):
                raise VidcapError(
                    f"{origin}: {len(cells)} cells under {len(header)} headers. A caption that "
                    f"holds {separator!r} needs quotation marks around it"
                )
            # Where files were joined, the header comes again.
            is_header = [*map(_plain, cells[: len(header)])] == [*map(_plain, header)]
            if any(map(str.strip, cells)) and not is_header:
                yield Row(
                    origin, {name: cells[at] for name, at in places.items() if at < len(cells)}
                )
    except csv.Error as error:
        raise VidcapError(
            f"{path}, row {number}: a quotation mark is stray or left open ({error})"
        ) from None


def _header(path: Path, lines: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    """The first row that names the columns: its number, its separator and its cells."""
    for number, line in enumerate(lines[:_ROWS_ABOVE_HEADER], 1):
        for separator in _SEPARATORS:
            head = line[: csv.field_size_limit()]
            cells = next(csv.reader([head], delimiter=separator, skipinitialspace=True), [])
            if len(_places(cells, columns)) == len(columns):
                return number, separator, cells
    raise NoHeader(f"{path}: found no header row with {_wanted(columns)}")


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def _places(headers: list[str], columns: Columns) -> dict[str, int]:
    plain = [_plain(header) for header in headers]
    places = {}
    for name, synonyms in columns.items():
        if present := [synonym for synonym in map(_plain, synonyms) if synonym in plain]:
            places[name] = plain.index(present[0])
    return places


def _wanted(columns: Columns) -> str:
    return " and ".join(f"a {name} ({', '.join(names)})" for name, names in columns.items())
