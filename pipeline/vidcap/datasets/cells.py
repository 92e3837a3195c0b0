"""The captions in a table's cell: one text, a list of texts, or lists of tokens."""

import ast
import json
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from statistics import fmean
from typing import Any

import regex

from vidcap.support.errors import VidcapError

_BRACKETED = re.compile(
    r"""(?:array\(|[\[({])\s*(?:[bu]?['"]|[\[({]|np\.|array\(|list\(|nan\b|None\b|\]$).*[\])}]""",
    re.DOTALL,
)
_AROUND_A_PANDAS_ARRAY = re.compile(r"^<\w+Array>\s+|\nLength: \d+, dtype: .*$")
_PIECE = re.compile(
    r"""[bu]?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|[\])]|\.\.\.|(?P<missing>nan|None|<NA>)"""
    r"|(?P<ignored>np\.str_|array|list|,\s*dtype=[^)]*|\s+)",
    re.DOTALL,
)
_NEXT_VALUE = re.compile(r"""\s*(?:[A-Za-z'"(\[<]|\.\.\.)""")
# A token has no space, and is shorter than a sentence in a script that is written without spaces.
_SENTENCE = regex.compile(
    r"\S\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}]{5}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{16}"
)
# Most words of those scripts are shorter than this, and even a short caption is seldom so.
_LONGER_THAN_MOST_WORDS = regex.compile(
    r"^(?=.*[\p{Han}\p{Hiragana}\p{Katakana}]).{3}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{8}"
)
_LONG_TOKENS = 0.05  # the share of a file's tokens that may look like sentences, as "New York" does
_LONGEST_LIST = 10**6  # characters


def unpacked(cell: Any, origin: str) -> Any:
    """The list that an array holds or a text spells, as JSON, Python, NumPy or pandas prints it.

    Any other cell is given back as it is.
    """
    if not isinstance(cell, str):
        return _as_lists(cell)
    text = _AROUND_A_PANDAS_ARRAY.sub("", cell.strip())
    if len(text) > _LONGEST_LIST or not _BRACKETED.fullmatch(text):
        return cell
    for parse in (json.loads, _python_literal):
        # Python's parser has a MemoryError for deep nesting.
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            if isinstance(value := _as_lists(parse(text)), list):
                if ... in value:
                    raise VidcapError(f"{origin}: its list was printed with ..., and is cut short")
                return [item.decode() if isinstance(item, bytes) else item for item in value]
    return cell


def _as_lists(value: Any) -> Any:
    """Arrays, tuples and sets become lists, without their missing values."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, set):
        value = sorted(value, key=str)
    if not isinstance(value, list | tuple):
        return value
    items = map(_as_lists, value)
    return [item for item in items if item is not None and item == item]  # NaN is not itself


def are_tokens(lists: Iterable[list[Any]]) -> bool:
    """Whether a file's lists hold tokens: hardly any of their items is a sentence."""
    items = [*chain.from_iterable(lists)]
    return _share(_SENTENCE, items) <= _LONG_TOKENS and _share(_LONGER_THAN_MOST_WORDS, items) < 0.5


def captions_in(cell: Any, lists_are_tokens: bool) -> list[Any]:
    """A list within a list is a caption's tokens, and a record holds a caption."""
    if not isinstance(cell, list):
        return [cell.get("caption", cell) if isinstance(cell, dict) else cell]
    are_words = set(map(type, cell)) in ({str}, {str, int})  # a token may be a number
    if lists_are_tokens and are_words:
        return [" ".join(map(str, cell))]
    captions = []
    for item in cell:
        is_mostly_words = isinstance(item, list) and _share(_SENTENCE, map(str, item)) < 0.5
        captions += captions_in(item, is_mostly_words)
    return captions


def _share(pattern: regex.Pattern, items: Iterable[Any]) -> float:
    return fmean([bool(pattern.search(item)) for item in items if isinstance(item, str)] or [0])


def _python_literal(text: str) -> Any:
    """NumPy leaves out the commas, and Python would then run the texts together."""

    def as_python(piece: re.Match[str]) -> str:
        if piece["ignored"]:
            return ""
        value = "None" if piece["missing"] else piece[0]
        return f"{value}," if _NEXT_VALUE.match(text, piece.end()) else value

    with warnings.catch_warnings(action="ignore"):  # of a backslash that escapes nothing
        return ast.literal_eval(_PIECE.sub(as_python, text))
