"""CSV in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence


def looks_like_a_formula(cell: object) -> bool:
    return isinstance(cell, str) and bool(re.match(r"\s*[=+@-]", cell))


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula is led by an apostrophe."""
    return "".join(_line([f"'{c}" if looks_like_a_formula(c) else c for c in row]) for row in rows)


def without_apostrophe(cell: str) -> str:
    """The text that `to_csv` was given."""
    return cell[1:] if cell.startswith("'") and looks_like_a_formula(cell[1:]) else cell


def _line(cells: Sequence[object]) -> str:
    # A cell with a carriage return is quoted only if the writer's own lines end in one.
    csv.writer(text := io.StringIO(), lineterminator="\r\n").writerow(cells)
    return text.getvalue().removesuffix("\r\n") + "\n"
