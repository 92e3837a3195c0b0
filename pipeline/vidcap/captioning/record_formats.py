"""Records as JSON Lines or CSV. Each is read with its own bytes, so that it can stay as it is."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from vidcap.media.jobs import Span
from vidcap.support.csv_text import looks_like_a_formula, to_csv

_NOT_UTF_8 = "the file is no longer UTF-8"


class OutputRecord(NamedTuple):
    """One line of JSON, or one row of CSV."""

    content: bytes
    fields: dict[str, Any]  # an empty line has none
    problem: str = ""  # why it cannot be read

    @property
    def span(self) -> Span | None:
        """Its times, to the millisecond, since a spreadsheet may drop digits."""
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
    header = b""

    def read(self, lines: Iterable[bytes]) -> Iterator[OutputRecord]:
        for line in lines:
            try:
                fields = json.loads(line.decode("utf-8-sig").strip() or "{}")
            except UnicodeError:
                yield OutputRecord(line, {}, _NOT_UTF_8)
            except (ValueError, RecursionError):
                yield OutputRecord(line, {}, "it is not valid JSON")
            else:
                yield _checked(line, fields)

    def record(self, fields: dict[str, Any]) -> OutputRecord:
        text = json.dumps(fields, ensure_ascii=False)
        # Some readers end a line at these too.
        text = re.sub("[\x85\u2028\u2029]", lambda end: f"\\u{ord(end[0]):04x}", text)
        return OutputRecord(f"{text}\n".encode(), fields)

    def is_cut_short(self, content: bytes) -> bool:
        """Whether it is the start of a record, and cannot be a whole one with a slip in it."""
        start = b'{"file_name": "'
        return start.startswith(content[: len(start)]) and not re.search(b"[}\r\n]", content)


class Csv:
    """A table that keeps a file's own columns, in their order, and adds those that it lacks."""

    def __init__(self, columns: list[str]) -> None:
        self._needed = self._columns = columns
        self.header = to_csv([columns]).encode()

    def read(self, lines: Iterable[bytes]) -> Iterator[OutputRecord]:
        """The rows below the header. Reading them sets `header`."""
        rows = _rows(lines)
        content, cells, problem = next(rows)
        is_torn = self.header.startswith(content) and content.strip() != self.header.strip()
        if is_torn or not {"file_name", "caption"} <= set(cells):
            problem = problem or "it needs the headers file_name,caption, with commas"
            yield OutputRecord(content, {}, problem)
            return
        lacking = [column for column in self._needed if column not in cells]
        self._columns, self.header = cells + lacking, content
        if lacking:
            self.header = content.rstrip(b"\r\n") + f",{','.join(lacking)}\n".encode()
        for content, cells, problem in rows:
            if any(cells[len(self._columns) :]):
                problem = "a caption that holds a comma needs quotation marks"
            fields = self._fields(cells)
            yield OutputRecord(content, {}, problem) if problem else _checked(content, fields)

    def record(self, fields: dict[str, Any]) -> OutputRecord:
        cells = {
            column: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for column, value in fields.items()
        }
        if looks_like_a_formula(cells["file_name"]):  # with an apostrophe it would name no file
            cells["file_name"] = f"./{cells['file_name']}"
        text = to_csv([[cells.get(column, "") for column in self._columns]])
        return OutputRecord(text.encode(), self._fields(next(csv.reader([text]))))

    def is_cut_short(self, content: bytes) -> bool:
        return False  # only the journal can tell a row's start from a whole row

    def _fields(self, cells: list[str]) -> dict[str, str]:
        return {column: cell for column, cell in zip(self._columns, cells, strict=False) if cell}


def _checked(content: bytes, fields: object) -> OutputRecord:
    if isinstance(fields, dict) and (not fields or isinstance(fields.get("file_name"), str)):
        return OutputRecord(content, fields)
    return OutputRecord(content, {}, "it has no file_name")


def _rows(lines: Iterable[bytes]) -> Iterator[tuple[bytes, list[str], str]]:
    """Each row's bytes, cells and problem. The first with a problem is the last."""
    taken: list[bytes] = []

    def texts() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line.decode("utf-8-sig")

    try:
        for cells in csv.reader(texts(), strict=True):
            yield b"".join(taken), cells, ""
            taken.clear()
    except UnicodeError:
        yield b"".join(taken), [], _NOT_UTF_8
    except csv.Error:
        yield b"".join(taken), [], "a quotation mark is out of place"
