"""What METEOR knows of English words: how to split them, their stems and their senses."""

import zipfile
from functools import cache

import regex
from snowballstemmer.english_stemmer import EnglishStemmer

from vidcap.scoring.java import jar

_LETTER = "A-Za-zÀ-ÖØ-öø-ž\u0400-\u0527\u1d00-\u1d7f\ua640-\ua66e\ua67e-\ua697"
_REWRITES = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (rf"[^0-9{_LETTER} .'`,\u2018\u2019-]|\.\.+", r" \g<0> "),
        (r"([^0-9]),([^0-9])", r"\1 , \2"),
        (r"([0-9]),([^0-9])", r"\1 , \2"),
        (r"([^0-9]),([0-9])", r"\1 , \2"),
        ("[`\u2018\u2019]", "'"),
        ("[\u201c\u201d]|''", ' " '),
        ("\u2013", "-"),
        ("--", "-"),
        (rf"([0-9{_LETTER}.])-([0-9{_LETTER}])", r"\1 \2"),
        (rf"([^{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
        (rf"([^0-9{_LETTER}])'([{_LETTER}])", r"\1 ' \2"),
        (rf"([{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
        (rf"([{_LETTER}])'([{_LETTER}])", r"\1 '\2"),
        (r"([0-9])'s", r"\1 's"),
    )
]
_is_plain = regex.compile("[a-z0-9 ]*").fullmatch
_SUFFIXES = (  # in WordNet's order, each with what takes its place
    ("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"),
    ("men", "man"), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""),
    ("ing", "e"), ("ing", ""), ("er", ""), ("est", ""), ("er", "e"), ("est", "e"),
)  # fmt: skip


def normalised(text: str) -> list[str]:
    """The words of a text that is tokenised and in lower case already, as `-norm` splits them."""
    if _is_plain(text):
        return text.split()
    text = f" {text} "
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    words = [word for word in text.split(" ") if word]
    pairs = zip(words, [*words[1:], ""], strict=False)
    return " ".join(_without_its_dot(word, following) for word, following in pairs).split()


def _without_its_dot(word: str, following: str) -> str:
    start = word[:-1]
    if not word.endswith(".") or not start.strip("."):
        return word
    if "." in start and regex.search(f"[{_LETTER}]", start):
        return word.replace(".", "")
    prefixes = _lines("nonbreaking/english.prefixes")
    is_before_number = regex.match("[0-9]", following) and f"{start} #NUMERIC_ONLY#" in prefixes
    if start in prefixes or is_before_number or regex.match("[a-z]", following):
        return word
    return f"{start} ."


def function_words() -> set[str]:
    return set(_lines("function/english.words"))


@cache
def stem(word: str) -> str:
    return str(EnglishStemmer().stemWord(word))


@cache
def senses(word: str) -> list[int]:
    """The WordNet synsets of the word and of its base forms, sorted."""
    synsets = _synsets()
    bases = _irregular_bases().get(word, [])
    if not bases and len(word) > 2 and not word.endswith("ss"):
        forms = (word.removesuffix(old) + new for old, new in _SUFFIXES if word.endswith(old))
        bases = [form for form in forms if form in synsets][:1]
    return sorted({int(id) for form in (word, *bases) for id in synsets.get(form, "").split()})


@cache
def _synsets() -> dict[str, str]:
    lines = _lines("synonym/english.synsets")
    return dict(zip(lines[::2], lines[1::2], strict=True))


@cache
def _irregular_bases() -> dict[str, list[str]]:
    lines, bases = _lines("synonym/english.exceptions"), dict[str, list[str]]()
    for base, inflections in zip(lines[::2], lines[1::2], strict=True):
        for inflection in inflections.split():
            bases.setdefault(inflection, []).append(base)
    return bases


@cache
def _lines(name: str) -> list[str]:
    with zipfile.ZipFile(jar("meteor/meteor-1.5.jar")) as archive:
        return [line.strip() for line in archive.read(name).decode().splitlines()]
