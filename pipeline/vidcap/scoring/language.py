"""Whether captions are English, which METEOR needs, and how they are split into words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from vidcap.config.sections import LANGUAGE_NAME
from vidcap.scoring.alignment.words import function_words, senses
from vidcap.scoring.ptb import ptb_tokenize
from vidcap.support.errors import VidcapError
from vidcap.text.tokens import is_mostly_latin, tokenize

_CAPTIONS_LOOKED_AT = 1000
_FEWEST_WORDS = 12  # fewer could be anything
_SHORTEST_SENTENCE = 3  # words. A label needs no function words in any language
_FEW_FUNCTION_WORDS = 0.2  # of all words. English has twice that, and others share `a` and `in`
_FEW_KNOWN_WORDS = 0.5


@dataclass(frozen=True)
class Language:
    code: str  # such as `it`; `other` if only the script shows that it is not English
    is_latin: bool

    @classmethod
    def of(cls, references: Sequence[str], name: str = "en") -> Self:
        if not re.fullmatch(LANGUAGE_NAME, name):
            raise VidcapError(f"the language should be a code such as en or pt-BR, not {name!r}")
        code, is_latin = re.split("[-_]", name.lower())[0], is_mostly_latin(references)
        if code in ("en", "eng", "english"):
            code = "en" if is_latin else "other"
        return cls(code, is_latin)

    @property
    def is_english(self) -> bool:
        return self.code == "en"

    def tokenize(self, captions: Sequence[str], with_jars: bool = False) -> list[str]:
        if self.is_latin:
            return ptb_tokenize(captions, with_jars)
        return [" ".join(tokenize(caption)) for caption in captions]

    def signature(self, with_jars: bool = False) -> str:
        aligner = "meteor-1.5" if with_jars else "vidcap-meteor-1.5"
        ptb = "ptb-corenlp-3.4.1" if with_jars else "vidcap-ptb"
        first = f"align:{aligner}" if self.is_english else f"lang:{self.code}"
        return f"{first}|tok:{ptb if self.is_latin else 'unicode'}"


def require_english(references: Sequence[str], setting: str) -> None:
    """Refuse references that are not English. `setting`, up to the code, states a language.

    Terse English has no function words either, but its other words are in METEOR's dictionary.
    """
    sample = references[:: len(references) // _CAPTIONS_LOOKED_AT + 1]
    sentences = [text for text in sample if len(text.split()) >= _SHORTEST_SENTENCE]
    words = [word for text in sentences for word in tokenize(text) if word.isalpha()]
    if len(words) < _FEWEST_WORDS or not is_mostly_latin(references):
        return
    frequent = function_words()
    if sum(word in frequent for word in words) >= _FEW_FUNCTION_WORDS * len(words):
        return
    long_words = [word for word in words if len(word) > 3]  # short ones are in many languages
    known = sum(word in frequent or bool(senses(word)) for word in long_words)
    if known < _FEW_KNOWN_WORDS * len(long_words):
        raise VidcapError(
            f"the references, such as {sentences[0][:80]!r}, have almost none of English's "
            f"function words, and METEOR is for English only. State their language, as in "
            f"{setting}it, or {setting}en if they are English"
        )
