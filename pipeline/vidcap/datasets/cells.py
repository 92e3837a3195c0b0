"""The captions in a table's cell: one text, a list of texts, or lists of tokens."""

import ast
import json
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import regex

from vidcap.support.errors import VidcapError

_BRACKETED = re.compile(
    r"""(?:array\(|[\[({])\s*(?:[bu]?['"]|[\[({]|np\.|array\(|list\(|nan\b|None\b|\]$).*[\])}]""",
    re.DOTALL,
)
_AROUND_A_PANDAS_ARRAY = re.compile(r"^<\w+Array>\s+|\nLength: \d+, dtype: .*$")
_PIECE = re.compile(
    r"""(?P<text>[bu]?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"))|(?P<missing>nan|None|<NA>)"""
    r"|(?P<wrapper>np\.str_|array|list|,\s*dtype=[^)]*)|\s+|.",
    re.DOTALL,
)
# A token has no space, and is shorter than a sentence in a script that is written without spaces.
_SENTENCE = regex.compile(
    r"\S\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}]{5}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{16}"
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


def are_tokens(cells: Iterable[Any]) -> bool:
    """Whether the lists in a file's cells hold tokens: hardly any of them is a sentence."""
    items = (item for cell in cells if isinstance(cell, list) for item in cell)
    are_sentences = [bool(_SENTENCE.search(item)) for item in items if isinstance(item, str)]
    return sum(are_sentences) <= _LONG_TOKENS * len(are_sentences)


def captions_in(cell: Any, lists_are_tokens: bool) -> list[Any]:
    """A list within a list is a caption's tokens, and a record holds a caption."""
    if not isinstance(cell, list):
        return [_of_record(cell)]
    if lists_are_tokens and cell and _are_words(cell):
        return [_joined(cell)]
    captions = []
    for item in cell:
        if isinstance(item, list):
            captions += captions_in(item, _is_mostly_words(item))
        else:
            captions.append(_of_record(item))
    return captions


def _is_mostly_words(items: list[Any]) -> bool:
    return 2 * sum(bool(_SENTENCE.search(str(item))) for item in items) < len(items)


def _of_record(item: Any) -> Any:
    return item.get("caption", item) if isinstance(item, dict) else item


def _are_words(items: list[Any]) -> bool:
    return all(type(item) in (str, int) for item in items) and str in map(type, items)


def _joined(tokens: list[Any]) -> str:
    return " ".join(map(str, tokens))


def _python_literal(text: str) -> Any:
    """NumPy leaves out the commas, and Python would then run the texts together."""
    source: list[str] = []
    follows_a_value = False
    for piece in _PIECE.finditer(text):
        if piece["wrapper"] or piece[0].isspace():
            continue
        value = "None" if piece["missing"] else piece["text"]
        starts_a_value = value or piece[0] in "[(" or (piece[0] == "." != source[-1])
        source += [","] * bool(follows_a_value and starts_a_value) + [value or piece[0]]
        follows_a_value = bool(value) or piece[0] in "])" or source[-3:] == ["."] * 3
    with warnings.catch_warnings(action="ignore"):  # of a backslash that escapes nothing
        return ast.literal_eval("".join(source))
