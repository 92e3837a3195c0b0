"""CIDEr-D, equal to pycocoevalcap's, with references prepared once and no loop over them.

An n-gram is known by a 64-bit hash of its words, so whole corpora are sorted and joined as arrays.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

Sentence = Sequence[str]
Keys = NDArray[np.uint64]
Places = NDArray[np.int64]
Numbers = NDArray[np.float64]

_SIGMA = 6.0
_NEXT_WORD, _NEXT_OWNER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)


@dataclass(frozen=True)
class Frequencies:
    """In how many of `videos` each n-gram occurs. Those in just one need no entry."""

    keys: Keys  # sorted
    counts: Places
    videos: int

    def rarity(self, keys: Keys) -> Numbers:
        first, stop = np.searchsorted(self.keys, keys), np.searchsorted(self.keys, keys, "right")
        counts = np.ones(len(keys))
        counts[stop > first] = self.counts[first[stop > first]]
        return np.asarray(np.log(self.videos) - np.log(counts))


class _Grams:
    """The distinct 1- to 4-grams of each of some sentences."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        lengths = np.array([len(sentence) for sentence in sentences], dtype=np.int64)
        self.bigrams = np.maximum(lengths - 1, 0)  # what the length penalty compares
        word_hashes = np.fromiter((_hash(w) for sentence in sentences for w in sentence), np.uint64)
        owners = np.repeat(np.arange(len(sentences)), lengths)
        by_order, keys = [], word_hashes
        for order in range(4):
            keys = keys[:-1] * _NEXT_WORD + word_hashes[order:] if order else keys
            inside = owners[: len(keys)] == owners[order:]
            by_order.append((keys[inside], owners[order:][inside], np.full(inside.sum(), order)))
        keys, owners, orders = map(np.concatenate, zip(*by_order, strict=True))
        _, first, self.counts = np.unique(_within(keys, owners), True, return_counts=True)
        self.keys, self.sentences, self.orders = keys[first], owners[first], orders[first]

    def weighted(self, frequencies: Frequencies) -> tuple[Numbers, Numbers]:
        """Each n-gram's weight, and the norm of its sentence's n-grams of that order."""
        weights = self.counts * frequencies.rarity(self.keys)
        groups = 4 * self.sentences + self.orders
        norms = np.sqrt(np.bincount(groups, weights**2))[groups]
        return weights, np.where(norms > 0, norms, 1.0)


class Cider:
    def __init__(
        self,
        references: Sequence[Sequence[Sentence]],
        frequencies: Frequencies | None = None,
        shares: ArrayLike | None = None,
    ) -> None:
        """Each video's tokenised references. Frequencies are theirs unless others are given.

        `shares` says how much each reference counts, if a video's do not all count alike.
        """
        sizes = np.array([len(video_references) for video_references in references])
        grams = _Grams(
            [sentence for video_references in references for sentence in video_references]
        )
        videos = np.repeat(np.arange(len(references)), sizes)[grams.sentences]
        placed = _within(grams.keys, videos)
        order = np.argsort(placed, kind="stable")
        self._keys = placed[order]
        if frequencies is None:
            once_each = order[np.unique(self._keys, return_index=True)[1]]
            keys, counts = np.unique(grams.keys[once_each], return_counts=True)
            frequencies = Frequencies(keys[counts > 1], counts[counts > 1], len(references))
        self.frequencies = frequencies
        weights, norms = grams.weighted(frequencies)
        self._weights = weights[order]
        factors = 10 / 4 * weights / norms
        if shares is None:
            self._factors = (factors / sizes[videos])[order]
        else:
            self._factors = (factors * np.asarray(shares)[grams.sentences])[order]
        self._bigrams = grams.bigrams[grams.sentences][order]

    def score(self, captions: Sequence[Sentence], videos: ArrayLike | None = None) -> Numbers:
        """Each caption's score against its video's references. By default the nth is video n's."""
        grams = _Grams(captions)
        owners = np.arange(len(captions)) if videos is None else np.asarray(videos)
        weights, norms = grams.weighted(self.frequencies)
        keys = _within(grams.keys, owners[grams.sentences])
        first = np.searchsorted(self._keys, keys)
        sizes = np.searchsorted(self._keys, keys, "right") - first
        ours = np.repeat(np.arange(len(keys)), sizes)  # each n-gram beside each reference with it
        theirs = np.arange(len(ours)) + (first - np.cumsum(sizes) + sizes)[ours]
        gaps = grams.bigrams[grams.sentences[ours]] - self._bigrams[theirs]
        clipped = np.minimum(weights[ours], self._weights[theirs]) / norms[ours]
        terms = clipped * self._factors[theirs] * np.exp(-(gaps**2) / (2 * _SIGMA**2))
        return np.bincount(grams.sentences[ours], terms, len(captions)).astype(np.float64)


@cache
def _hash(word: str) -> int:
    return int.from_bytes(hashlib.blake2b(word.encode(), digest_size=8).digest())


def _within(keys: Keys, owners: Places) -> Keys:
    """Keys that also tell whose n-gram each is."""
    return keys + owners.astype(np.uint64) * _NEXT_OWNER
