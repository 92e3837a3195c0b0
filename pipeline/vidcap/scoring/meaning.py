"""Support and Coverage: captions and references compared by a sentence model's vectors.

The idea is BERTScore's (Zhang et al., 2020), which matches tokens with tokens. Here the references
are whole sentences, so each costs one vector.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from vidcap.support.progress import progress
from vidcap.text.sentences import sentence_spans
from vidcap.text.tokens import tokenize, word_spans

# These four were chosen on half of the videos that benchmarks/meaning.py measures.
UNSUPPORTED_BELOW = 0.6  # a word with less support is shaded
_CLOSE_ENOUGH = 0.75  # of a word's cosine with its own sentence. So a paraphrase counts in full
_SAME_WORD = 0.25  # the share of its shortfall that a word is forgiven if a reference has it
_POWER = 1.5  # of the mean shortfall, so that a few made-up words cost more than many reworded

Vectors = NDArray[np.float32]
WordSupport = list[tuple[int, int, float]]  # each word's start and end in a caption, and support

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
    """Each caption's scores. `captions` come with their video's number in `references`."""
    embedded_references = _embed_references(model, references)
    meanings = []
    with progress("comparing meanings", len(captions)) as advance:
        for first in range(0, len(captions), _CAPTIONS_AT_A_TIME):
            batch = captions[first : first + _CAPTIONS_AT_A_TIME]
            sentences = [*dict.fromkeys(part for _, text in batch for _, part in _sentences(text))]
            tokens = dict(zip(sentences, model.embed_tokens(sentences), strict=True))
            for video, caption in batch:
                words = set(tokenize(" ".join(references[video])))
                meanings.append(_meaning(caption, tokens, embedded_references[video], words))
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


def _meaning(
    caption: str, tokens: Mapping[str, Tokens], references: Sequence[Vectors], known_words: set[str]
) -> Meaning:
    sentences = _sentences(caption)
    if not (sentences and references):
        return Meaning(0, 0, [(start, end, 0) for start, end in word_spans(caption)])
    vectors = _unit(np.stack([tokens[sentence].vectors.mean(0) for _, sentence in sentences]))
    reference_sentences = np.concatenate(references)
    word_support: WordSupport = []
    for (offset, sentence), vector in zip(sentences, vectors, strict=True):
        spans = word_spans(sentence)
        words = _word_vectors(np.array(spans), tokens[sentence])
        # A word is further from a long sentence than from a short one, even from its own. Without
        # this yardstick, terse captions would win.
        enough = (_CLOSE_ENOUGH * words @ vector).clip(1e-6)
        supports = ((words @ reference_sentences.T).max(1) / enough).clip(0, 1)
        for (start, end), support in zip(spans, supports.tolist(), strict=True):
            if known_words.issuperset(tokenize(sentence[start:end])):
                support += _SAME_WORD * (1 - support)
            word_support.append((offset + start, offset + end, round(support, 4)))
    # The mean over references: the best of many short ones would reward writing in their style.
    coverage = fmean((reference @ vectors.T).max(1).clip(0, 1).mean() for reference in references)
    return Meaning(_caption_support(caption, word_support), coverage, word_support)


def _word_vectors(spans: NDArray[np.int64], tokens: Tokens) -> Vectors:
    """(words, width): the mean of each word's tokens, at length 1."""
    overlaps = (tokens.spans[:, 0] < spans[:, 1:]) & (tokens.spans[:, 1] > spans[:, :1])
    return _unit(overlaps @ tokens.vectors)


def _caption_support(caption: str, word_support: WordSupport) -> float:
    """The mean over distinct words, so that repeating what is true hides nothing."""
    shortfalls = defaultdict(list)
    for start, end, support in word_support:
        shortfalls[caption[start:end].lower()].append((1 - support) ** _POWER)
    return 1 - float(fmean(map(fmean, shortfalls.values())) ** (1 / _POWER))


def _sentences(text: str) -> list[tuple[int, str]]:
    """The sentences that have a word, each with its start in the text."""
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
