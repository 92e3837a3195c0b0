"""Captions as words, in any script. Scripts without spaces are split into characters."""

from collections.abc import Iterable, Sequence

import regex

from vidcap.text.vocabulary import END, SPECIALS

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc]"
_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--{_UNSPACED}]+"
_WORD = regex.compile(rf"{_UNSPACED}\p{{M}}*|{_LETTERS}(?:['-]{_LETTERS})*", regex.VERSION1)
_NEEDLESS_SPACE = regex.compile(rf"(?<={_UNSPACED}\p{{M}}*) (?={_UNSPACED})")
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)


def tokenize(caption: str) -> list[str]:
    """Lower-case words, without punctuation. `t-shirt` and `man's` stay whole."""
    return list(_WORD.findall(caption.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")))


def word_spans(caption: str) -> list[tuple[int, int]]:
    """Where each word starts and ends."""
    text = caption.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return [word.span() for word in _WORD.finditer(text)]


def words_and_end(caption: str) -> list[str]:
    """The words for CIDEr-D as a goal. With the end among them, stopping short gains nothing."""
    return [*tokenize(caption), SPECIALS[END]]


def detokenize(words: Iterable[str]) -> str:
    return str(_NEEDLESS_SPACE.sub("", " ".join(words)))


def is_mostly_latin(texts: Sequence[str]) -> bool:
    """Whether fewer than a fifth of the texts hold letters of another script."""
    other = sum(bool(_OTHER_SCRIPT.search(text)) for text in texts if not text.isascii())
    return 5 * other < len(texts)
