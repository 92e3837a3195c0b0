"""The captions in a table's cell: one text, a list of texts, or lists of tokens."""

import ast
import json
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import regex

from vidcap.errors import VidcapError

_BRACKETED = re.compile(
    r"""(?:array\(|[\[(])\s*(?:['"\[({]|np\.|array\(|list\(|\]$).*""", re.DOTALL
)
_PIECE = re.compile(
    r"""(?P<text>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    r"|(?P<wrapper>np\.str_|array|list|,\s*dtype=[^)]*)|\s+|.",
    re.DOTALL,
)
# A token has no space, and is shorter than a sentence in a script that is written without spaces.
_SENTENCE = regex.compile(
    r"\S\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}]{6}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{16}"
)
_LONGEST_LIST = 10**6  # characters


def unpacked(cell: Any, origin: str) -> Any:
    """The list that a text spells, as JSON, Python or NumPy prints it. Any other cell as it is."""
    text = cell.strip() if isinstance(cell, str) else ""
    if not _BRACKETED.fullmatch(text) or text[-1] not in ")]" or len(text) > _LONGEST_LIST:
        return cell
    for parse in (json.loads, _python_literal):
        # Python's parser has a MemoryError for deep nesting.
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            if isinstance(value := parse(text), list | tuple):
                if ... in value:
                    raise VidcapError(f"{origin}: its list was printed with ..., and is cut short")
                return list(value)
    return cell


def are_tokens(cells: Iterable[Any]) -> bool:
    """Whether the lists in a file's cells hold tokens: none of them holds a sentence."""
    items = (item for cell in cells if isinstance(cell, list) for item in cell)
    return not any(isinstance(item, str) and _SENTENCE.search(item) for item in items)


def captions_in(cell: Any, lists_are_tokens: bool) -> list[Any]:
    """A list within a list is a caption's tokens, and a record holds a caption."""
    if not isinstance(cell, list):
        return [_of_record(cell)]
    if lists_are_tokens and cell and _are_words(cell):
        return [_joined(cell)]
    captions = []
    for item in cell:
        if isinstance(item, list | tuple):
            captions += captions_in(list(item), are_tokens([list(item)]))
        else:
            captions.append(_of_record(item))
    return captions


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
        starts_a_value = piece["text"] or piece[0] in "[(" or (piece[0] == "." != source[-1])
        source += [","] * bool(follows_a_value and starts_a_value) + [piece[0]]
        follows_a_value = bool(piece["text"]) or piece[0] in "])" or source[-3:] == ["."] * 3
    with warnings.catch_warnings(action="ignore"):  # of a backslash that escapes nothing
        return ast.literal_eval("".join(source))
