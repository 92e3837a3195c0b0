"""A table's cells as values: text, or the list or record that a text spells."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from vidcap.support.errors import VidcapError

EMBEDDED = b"..."  # stands for a cell that is too large to read, such as a whole video

_BRACKETED = re.compile(
    r"""(?:array\(|[\[({])\s*(?:[bu]?['"]|[\[({]|np\.|array\(|list\(|nan\b|None\b|\]$).*[\])}]""",
    re.DOTALL,
)
# What pandas prints around an array, and a chat model around JSON.
_WRAPPING = re.compile(r"^<\w+Array>\s+|\nLength: \d+, dtype: .*$|^```\w*\s*|\s*```$")
_PIECE = re.compile(
    r"""[bu]?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|[\])]|\.\.\.|(?P<missing>nan|None|<NA>)"""
    r"|(?P<ignored>np\.str_|array|list|,\s*dtype=[^)]*|\s+)",
    re.DOTALL,
)
_NEXT_VALUE = re.compile(r"""\s*(?:[A-Za-z'"(\[<]|\.\.\.)""")
_LONGEST_LIST = 10**6  # characters


def is_blank(cell: object) -> bool:
    """Whether it is empty. pandas' empty cell is NaN, which is not equal to itself."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and cell != cell)


def are_records(cell: object) -> bool:
    return isinstance(cell, list) and bool(cell) and all(isinstance(c, Mapping) for c in cell)


def text_in(cell: object, role: str, origin: str) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if is_blank(cell):
        return ""
    if isinstance(cell, Mapping):
        raise VidcapError(
            f"{origin}: the {role} is an object, {cell!r:.80}. In the setting columns, name the "
            "key that holds the text, as HEADER.KEY"
        )
    if isinstance(cell, list | tuple | bool | float | bytes):
        raise VidcapError(f"{origin}: the {role} should be text, not {cell!r:.60}")
    return str(cell)


def unpacked(cell: Any, origin: str) -> Any:
    """The list or record that a text spells, as JSON, Python, NumPy or pandas prints it.

    Arrays become lists, and any other cell is given back as it is.
    """
    if not isinstance(cell, str):
        return as_lists(cell)
    if not cell.lstrip().startswith(("[", "(", "{", "<", "array", "```")):
        return cell
    text = _WRAPPING.sub("", cell.strip())
    if len(text) > _LONGEST_LIST or not _BRACKETED.fullmatch(text):
        return cell
    for parse in (json.loads, _python_literal):
        # Python's parser has a MemoryError for deep nesting.
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            if isinstance(value := as_lists(parse(text)), dict):
                return value
            if isinstance(value, list):
                if ... in value:
                    raise VidcapError(f"{origin}: its list was printed with ..., and is cut short")
                return [item.decode() if isinstance(item, bytes) else item for item in value]
    return cell


def as_lists(value: Any) -> Any:
    """The value with its arrays, tuples, sets and other sequences as lists."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return value
    return [*map(as_lists, sorted(value, key=str) if isinstance(value, set) else value)]


def _python_literal(text: str) -> Any:
    """The value that Python or NumPy printed. NumPy leaves out the commas."""

    def as_python(piece: re.Match[str]) -> str:
        if piece["ignored"]:
            return ""
        value = "None" if piece["missing"] else piece[0]
        return f"{value}," if _NEXT_VALUE.match(text, piece.end()) else value

    with warnings.catch_warnings(action="ignore"):  # of a backslash that escapes nothing
        return ast.literal_eval(_PIECE.sub(as_python, text))
