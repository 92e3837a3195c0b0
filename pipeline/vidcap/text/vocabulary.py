"""Tokens as ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from vidcap.support.files import write_json

PAD, START, END, UNKNOWN = range(4)
SPECIALS = ("<pad>", "<start>", "<end>", "<unknown>")
VOCABULARY_FILE = "vocabulary.json"


class Vocabulary:
    def __init__(self, tokens: Sequence[str]) -> None:
        """`tokens` start with the specials."""
        self.tokens = list(tokens)
        self._ids = {token: id for id, token in enumerate(tokens)}

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]], min_count: int) -> "Vocabulary":
        """The tokens seen `min_count` times or more, commonest first."""
        counts = Counter(token for sentence in sentences for token in sentence)
        kept = (token for token, count in counts.items() if count >= min_count)
        return cls([*SPECIALS, *sorted(kept, key=lambda token: (-counts[token], token))])

    def save(self, folder: Path) -> None:
        write_json(folder / VOCABULARY_FILE, self.tokens)

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, tokens: Iterable[str]) -> list[int]:
        return [*(self._ids.get(token, UNKNOWN) for token in tokens), END]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.tokens[id] for id in ids if id not in (PAD, END)]
