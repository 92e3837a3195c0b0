"""A pretrained language model's tokens."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from vidcap.support.files import read_json, read_text, write_text
from vidcap.text.tokenizer import Tokenizer
from vidcap.text.tokens import detokenize, tokenize
from vidcap.text.vocabulary import SPECIALS, VOCABULARY_FILE, Vocabulary

PIECES_FILE = "tokenizer.json"


class SubwordTokenizer(Tokenizer):
    """A tokenizer whose vocabulary is some or all of a language model's pieces."""

    def __init__(self, tokens: Sequence[str], pieces: Any) -> None:
        """`pieces` is the language model's own tokenizer, from the library `tokenizers`."""
        super().__init__(tokens)
        self.pieces = pieces

    def split(self, text: str) -> list[str]:
        # With the space, the first word has the tokens that it has anywhere else.
        plain = " " + detokenize(tokenize(text))
        return list(self.pieces.encode(plain, add_special_tokens=False).tokens)

    def join(self, tokens: Iterable[str]) -> str:
        ids = [id for id in map(self.pieces.token_to_id, tokens) if id is not None]
        return " ".join(self.pieces.decode(ids).split())

    def pretrained_ids(self) -> list[int]:
        """The language model's id of each token after the specials."""
        return [self.pieces.token_to_id(token) for token in self.tokens[len(SPECIALS) :]]

    @classmethod
    def of_pieces(cls, pieces: Any, captions: Sequence[str]) -> Self:
        """One with the pieces that occur in the captions, which keeps the softmax small."""
        return cls(Vocabulary.of(map(cls(SPECIALS, pieces).split, captions), 1).tokens, pieces)

    @classmethod
    def of_all_pieces(cls, pieces: Any) -> Self:
        """One with every piece, for a model that may write any word that it knows."""
        return cls([*SPECIALS, *map(pieces.id_to_token, range(pieces.get_vocab_size()))], pieces)

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_text(folder / PIECES_FILE, self.pieces.to_str())

    @classmethod
    def load(cls, folder: Path) -> Self:
        from tokenizers import Tokenizer as Pieces

        pieces = Pieces.from_str(read_text(folder / PIECES_FILE))
        return cls(read_json(folder / VOCABULARY_FILE), pieces)
