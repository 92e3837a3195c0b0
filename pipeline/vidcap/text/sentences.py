"""Where a model's first sentence ends.

A full stop after "runs" ends it whatever follows, after "U.S." only before a word such as "The",
and after "Mrs." never. So a sentence ends where the next word gives the sign that the text needs.
"""

from collections.abc import Iterator
from enum import IntEnum

import regex

_TITLES = """
    Adm Capt Cmdr Col Cpl Det Dr Drs Fr Ft Gen Gov Hon Insp Lt Maj Messrs Mlle Mme Mr Mrs Ms Mt Mx
    Pres Prof Pvt Rep Rev Sen Sgt Supt cf dr e.g i.e mr mrs ms prof v vs
"""
_ABBREVIATIONS = """
    Apr Aug Ave Blvd Bros Co Corp Dec Dept Feb Fig Inc Jan Jr Ltd No Nov Oct Rd Sep Sept Sr St Vol
    approx etc ft lb lbs oz
"""
_OPENERS = """
    A After An As At He Her Here His However I In It Its On One She Some That The Their Then There
    These They This Two We When While You
"""
_POSSIBLE_END = regex.compile(  # the scripts of China, Japan and India have stops of their own
    r"(?<=(?P<stop>[\u3002\uff01\uff1f\u0964]))\s*|(?<=[^\w\s,])\s+(?=(?P<next>\w*))|(?<=\S)\s*\n\s*"
)


class Sign(IntEnum):
    """How surely a word starts a sentence."""

    ANY_WORD = 1
    CAPITAL = 2
    OPENER = 3
    NEW_LINE = 4


def sign_of(word: str) -> Sign:
    if word in _OPENERS.split():
        return Sign.OPENER
    return Sign.CAPITAL if word[:1].isupper() else Sign.ANY_WORD


def sign_needed_after(text: str) -> Sign:
    """The least sign with which the next word starts another sentence."""
    if regex.search(r"""([.!?]["'\p{Pf}\p{Pe}]+|\.\.\.|…)$""", text):
        return Sign.CAPITAL
    if not text.endswith("."):
        return Sign.ANY_WORD if text.endswith(("!", "?")) else Sign.NEW_LINE
    word = regex.split(r"[^\w.'\u2019]", text[:-1])[-1].lstrip("'")
    is_a_lists_number = regex.fullmatch(r"\s*\d\d?\.", text)
    if word in _TITLES.split() or is_a_lists_number:
        return Sign.NEW_LINE
    is_initials = regex.fullmatch(r"\p{Lu}|(\p{L}\p{L}?\.)+\p{L}", word)
    return Sign.OPENER if is_initials or word in _ABBREVIATIONS.split() else Sign.ANY_WORD


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends. The end of a line is the end of a sentence."""
    start = 0
    for gap in _POSSIBLE_END.finditer(text):
        is_certain = gap["stop"] is not None or "\n" in gap[0]
        if is_certain or sign_of(gap["next"]) >= sign_needed_after(text[start : gap.start()]):
            yield start, gap.start()
            start = gap.end()
    yield start, len(text.rstrip())


def first_sentence(text: str) -> str:
    line = text.strip().partition("\n")[0]
    for gap in regex.finditer(r"\s+(?=(\w*))", line):
        if sign_of(gap[1]) >= sign_needed_after(line[: gap.start()]):
            return line[: gap.start()]
    return line.rstrip()
