"""Support and Coverage: captions and references compared by a sentence model's vectors.

The idea is BERTScore's (Zhang et al., 2020), which matches tokens with tokens. Here the references
are whole sentences, so each costs one vector.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from vidcap.support.progress import progress
from vidcap.text.sentences import sentence_spans
from vidcap.text.tokens import tokenize, word_spans

UNSUPPORTED_BELOW = 0.35  # a word with less support is shaded. benchmarks/meaning.py measures it

Vectors = NDArray[np.float32]
WordSupport = list[
    tuple[int, int, float]
]  # each word's start and end in a caption, and its support

_LONGEST_SENTENCE = 250  # characters. A longer one is read in parts, which the model has room for
_CAPTIONS_AT_A_TIME = 256  # their tokens' vectors are held in memory


@dataclass(frozen=True)
class Tokens:
    """One sentence, as the model reads it. The mean of its tokens is the sentence's vector."""

    vectors: Vectors  # (tokens, width)
    spans: NDArray[np.int64]  # (tokens, 2): where each starts and ends in the sentence


class SentenceModel(Protocol):
    name: str  # with its commit, for the signature

    def embed(self, sentences: Sequence[str], /) -> Vectors:
        """(sentences, width), each of length 1."""

    def embed_tokens(self, sentences: Sequence[str], /) -> list[Tokens]: ...


@dataclass(frozen=True)
class Meaning:
    """How one caption compares with its video's references."""

    support: float
    coverage: float
    word_support: WordSupport


def compare_meanings(
    model: SentenceModel, captions: Sequence[tuple[int, str]], references: Sequence[Sequence[str]]
) -> list[Meaning]:
    """`captions` come with their video's number in `references`."""
    embedded_references = _embed_references(model, references)
    meanings = []
    with progress("comparing meanings", len(captions)) as advance:
        for first in range(0, len(captions), _CAPTIONS_AT_A_TIME):
            batch = captions[first : first + _CAPTIONS_AT_A_TIME]
            sentences = [*dict.fromkeys(part for _, text in batch for _, part in _sentences(text))]
            tokens = dict(zip(sentences, model.embed_tokens(sentences), strict=True))
            meanings += [
                _meaning(text, tokens, embedded_references[video]) for video, text in batch
            ]
            advance(len(batch))
    return meanings


def _embed_references(
    model: SentenceModel, references: Sequence[Sequence[str]]
) -> list[list[Vectors]]:
    """For each video, and each of its references that has a word: (sentences, width)."""
    split = [[[part for _, part in _sentences(text)] for text in texts] for texts in references]
    sentences = [part for video in split for reference in video for part in reference]
    vectors = iter(model.embed(sentences) if sentences else ())
    return [
        [np.stack([*islice(vectors, len(parts))]) for parts in video if parts] for video in split
    ]


def _meaning(caption: str, tokens: dict[str, Tokens], references: Sequence[Vectors]) -> Meaning:
    sentences = _sentences(caption)
    if not (sentences and references):
        return Meaning(0, 0, [(start, end, 0) for start, end in word_spans(caption)])
    reference_sentences = np.concatenate(references)
    word_support: WordSupport = []
    for offset, sentence in sentences:
        spans = np.array(word_spans(sentence))
        cosines = _word_vectors(spans, tokens[sentence]) @ reference_sentences.T
        supports = cosines.max(1).clip(0, 1).tolist()
        word_support += zip(*(offset + spans).T.tolist(), supports, strict=True)
    said = _unit(np.stack([tokens[sentence].vectors.mean(0) for _, sentence in sentences]))
    coverage = fmean((reference @ said.T).max(1).clip(0, 1).mean() for reference in references)
    return Meaning(_mean_of_distinct_words(caption, word_support), coverage, word_support)


def _word_vectors(spans: NDArray[np.int64], tokens: Tokens) -> Vectors:
    overlaps = (tokens.spans[:, 0] < spans[:, 1:]) & (tokens.spans[:, 1] > spans[:, :1])
    return _unit(overlaps @ tokens.vectors)


def _mean_of_distinct_words(caption: str, word_support: WordSupport) -> float:
    """A word counts once however often it is said, so repeating what is true hides nothing."""
    by_word = defaultdict(list)
    for start, end, support in word_support:
        by_word[caption[start:end].lower()].append(support)
    return fmean(map(fmean, by_word.values()))


def _sentences(text: str) -> list[tuple[int, str]]:
    """Those that have a word, each with its start in the text."""
    spans = (part for start, end in sentence_spans(text) for part in _parts(text, start, end))
    return [(start, text[start:end]) for start, end in spans if tokenize(text[start:end])]


def _parts(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A sentence, halved at a space near its middle until each part is short enough."""
    if end - start <= _LONGEST_SENTENCE:
        yield start, end
        return
    middle = (start + end) // 2
    space = text.find(" ", middle, middle + _LONGEST_SENTENCE // 4)
    cut = middle if space < 0 else space
    yield from _parts(text, start, cut)
    yield from _parts(text, cut, end)


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))
