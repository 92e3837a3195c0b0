"""Records as JSON Lines or CSV. Each is read with its own text, so that it can stay as it is."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from vidcap.media.jobs import Span
from vidcap.support.csv_text import looks_like_a_formula, to_csv

_BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"


class Record(NamedTuple):
    text: str
    fields: dict[str, Any]  # an empty line has none
    problem: str = ""  # why it cannot be read

    @property
    def span(self) -> Span | None:
        """To the millisecond, since a spreadsheet may drop digits."""
        try:
            return round(float(self.fields["start"]), 3), round(float(self.fields["end"]), 3)
        except (KeyError, TypeError, ValueError):
            return None

    @property
    def said(self) -> dict[str, object]:
        """All that it says of its video or stretch."""
        unsaid = ("file_name", "start", "end", "")  # pandas' row numbers have an empty header
        return {key: value for key, value in self.fields.items() if value and key not in unsaid}


class JsonLines:
    header = ""

    def read(self, file: Iterable[str]) -> Iterator[Record]:
        for line in file:
            try:
                fields = json.loads(line.lstrip(_BOM).strip() or "{}")
            except (ValueError, RecursionError):
                yield Record(line, {}, "it is not valid JSON")
            else:
                yield _checked(line, fields)

    def record(self, fields: dict[str, Any]) -> Record:
        text = json.dumps(fields, ensure_ascii=False)
        # Some readers end a line at these too.
        text = re.sub("[\x85\u2028\u2029]", lambda end: f"\\u{ord(end[0]):04x}", text)
        return Record(text + "\n", fields)

    def is_cut_short(self, record: Record) -> bool:
        """Whether it is the start of a record, and cannot be a whole one with a slip in it."""
        start, text = '{"file_name": "', record.text
        return start.startswith(text[: len(start)]) and not re.search("[}\r\n]", text)


class Csv:
    """A file's own columns are kept, in their order, and gain those that it lacks."""

    def __init__(self, columns: list[str]) -> None:
        self._needed = self._columns = columns
        self.header = to_csv([columns])

    def read(self, file: Iterable[str]) -> Iterator[Record]:
        """It sets `header`, which is no record."""
        rows = _rows(file)
        for text, cells in rows:
            is_torn = self.header.startswith(text) and text.strip() != self.header.strip()
            if is_torn or not (cells and {"file_name", "caption"} <= set(cells)):
                yield Record(text, {}, "it needs the headers file_name,caption, with commas")
                return
            lacking = [column for column in self._needed if column not in cells]
            self._columns = cells + lacking
            self.header = ",".join([text.rstrip("\r\n"), *lacking]) + "\n" if lacking else text
            break
        for text, cells in rows:
            if cells is None:
                yield Record(text, {}, "a quotation mark is out of place")
            elif any(cells[len(self._columns) :]):
                yield Record(text, {}, "a caption that holds a comma needs quotation marks")
            else:
                yield _checked(text, self._fields(cells))

    def record(self, fields: dict[str, Any]) -> Record:
        cells = {
            column: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for column, value in fields.items()
        }
        if looks_like_a_formula(cells["file_name"]):  # with an apostrophe it would name no file
            cells["file_name"] = f"./{cells['file_name']}"
        text = to_csv([[cells.get(column, "") for column in self._columns]])
        return Record(text, self._fields(next(csv.reader([text]))))

    def is_cut_short(self, record: Record) -> bool:
        """A row's own text never shows that."""
        return False

    def _fields(self, cells: list[str]) -> dict[str, str]:
        return {column: cell for column, cell in zip(self._columns, cells, strict=False) if cell}


def _checked(text: str, fields: object) -> Record:
    if isinstance(fields, dict) and (not fields or isinstance(fields.get("file_name"), str)):
        return Record(text, fields)
    return Record(text, {}, "it has no file_name")


def _rows(file: Iterable[str]) -> Iterator[tuple[str, list[str] | None]]:
    """Each row's text and cells. The first that cannot be parsed has no cells, and is the last."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in file:
            taken.append(line)
            yield line.lstrip(_BOM)

    try:
        for cells in csv.reader(lines(), strict=True):
            yield "".join(taken), cells
            taken.clear()
    except csv.Error:
        yield "".join(taken), None
