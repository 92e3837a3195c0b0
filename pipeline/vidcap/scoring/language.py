"""Whether captions are English, which METEOR needs, and how they are split into words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from vidcap.config.sections import LANGUAGE_NAME
from vidcap.scoring.ptb import ptb_tokenize
from vidcap.support.errors import VidcapError
from vidcap.text.tokens import is_mostly_latin, tokenize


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
