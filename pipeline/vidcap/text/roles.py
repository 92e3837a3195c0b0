"""Subject, verb, object and place in a plain English caption, by rule and without a parser."""

from collections.abc import Sequence
from itertools import takewhile

Phrase = tuple[str, ...]
Roles = tuple[Phrase, Phrase, Phrase, Phrase]  # object and place may be empty

_AUXILIARIES = frozenset({"is", "are", "was", "were"})
_NOT_VERBS = frozenset({"something", "thing", "ring", "king", "string", "building", "is", "as"})
_PLACES = frozenset({"in", "on", "at", "inside", "outside"})
_DETERMINERS = frozenset({"a", "an", "the", "some", "two", "his", "her", "its", "their"})
_LINKS = _PLACES | frozenset(
    [
        "and",
        "while",
        "with",
        "to",
        "into",
        "onto",
        "from",
        "for",
        "by",
        "as",
        "then",
        "over",
        "under",
        "down",
        "up",
        "off",
        "out",
        "around",
        "through",
    ]
)


def roles(words: Sequence[str]) -> Roles | None:
    """`a man | is playing | a guitar | on a stage`, or None where no verb is found."""
    verb = next((at for at in range(1, len(words)) if _is_verb(words, at)), None)
    if verb is None:
        return None
    start = verb - (words[verb - 1] in _AUXILIARIES)
    subject, rest = _until_link(words[:start]), words[verb + 1 :]
    place = next((at for at, word in enumerate(rest) if word in _PLACES), len(rest))
    where = _until_link(rest[place + 1 :])
    if not subject:
        return None
    return (
        subject,
        tuple(words[start : verb + 1]),
        _until_link(rest),
        where and (rest[place], *where),
    )


def _is_verb(words: Sequence[str], at: int) -> bool:
    if words[at] in _NOT_VERBS or words[at - 1] in _DETERMINERS:
        return False
    has_auxiliary = any(word in _AUXILIARIES for word in words[at : at + 2])
    return words[at].endswith("ing") or (
        words[at].endswith("s") and not has_auxiliary and words[at - 1] != "of"
    )


def _until_link(words: Sequence[str]) -> Phrase:
    return tuple(takewhile(lambda word: word not in _LINKS, words))
