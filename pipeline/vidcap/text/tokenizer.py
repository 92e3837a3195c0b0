"""Between a caption's text and a model's ids. Code elsewhere does not know what a token is."""

from collections.abc import Iterable, Sequence
from copy import copy
from pathlib import Path
from typing import Self

from vidcap.support.files import read_json
from vidcap.text.tokens import detokenize, tokenize
from vidcap.text.vocabulary import SPECIALS, VOCABULARY_FILE, Vocabulary


class Tokenizer(Vocabulary):
    """A tokenizer of words. A model with other tokens names a subclass as its `tokenizer_type`.

    In every tokenizer the first four ids are PAD, START, END and UNKNOWN. One that learns more
    than its vocabulary, such as merges, also overrides `fit`, `save` and `load`.
    """

    def split(self, text: str) -> list[str]:
        return tokenize(text)

    def join(self, tokens: Iterable[str]) -> str:
        return detokenize(tokens)

    @classmethod
    def fit(cls, captions: Sequence[str], min_count: int) -> Self:
        """The tokenizer of the training captions."""
        return cls(Vocabulary.of(map(cls(SPECIALS).split, captions), min_count).tokens)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_json(folder / VOCABULARY_FILE))

    def with_tokens_of(self, other: Vocabulary) -> Self:
        """A copy that also has the other's tokens. Its own keep their ids."""
        extended = copy(self)
        Vocabulary.__init__(extended, [*dict.fromkeys([*self.tokens, *other.tokens])])
        return extended

    def to_text(self, ids: Iterable[int]) -> str:
        return self.join(self.decode(ids))
