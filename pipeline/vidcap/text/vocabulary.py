"""Words as numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from vidcap.support.files import write_json

PAD, START, END, UNKNOWN = range(4)
SPECIALS = ("<pad>", "<start>", "<end>", "<unknown>")
VOCABULARY_FILE = "vocabulary.json"


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        """`words` start with the specials."""
        self.words = list(words)
        self._numbers = {word: number for number, word in enumerate(words)}

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]], min_count: int) -> "Vocabulary":
        """The words seen `min_count` times or more, commonest first."""
        counts = Counter(word for sentence in sentences for word in sentence)
        kept = (word for word, count in counts.items() if count >= min_count)
        return cls([*SPECIALS, *sorted(kept, key=lambda word: (-counts[word], word))])

    def save(self, folder: Path) -> None:
        write_json(folder / VOCABULARY_FILE, self.words)

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [*(self._numbers.get(word, UNKNOWN) for word in words), END]

    def decode(self, numbers: Iterable[int]) -> list[str]:
        return [self.words[number] for number in numbers if number not in (PAD, END)]
