"""Sentences as flat arrays, with all that matching needs to know of their words and phrases."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidcap.scoring.alignment.phrases import (
    LONGEST_PHRASE,
    NEXT_WORD,
    line_hashes,
    paraphrase_index,
)
from vidcap.scoring.alignment.words import function_words, normalised, senses, stem

Numbers = NDArray[np.int64]


class Corpus(NamedTuple):
    """Sentences as arrays. Item i's list is `values[starts[i] : starts[i + 1]]`."""

    word_starts: Numbers  # by sentence
    words: Numbers
    stems: Numbers  # by word
    is_function_word: Numbers
    sense_starts: Numbers
    senses: Numbers
    span_starts: Numbers  # by sentence
    spans: Numbers  # (spans, 3): the first word, the length and the phrase, in that order
    paraphrase_starts: Numbers  # by phrase
    paraphrases: Numbers


def corpus_of(texts: Sequence[str]) -> Corpus:
    sentences = [normalised(text) for text in texts]
    numbers = _numbered(list(chain.from_iterable(sentences)))
    words = np.fromiter((numbers[word] for sentence in sentences for word in sentence), np.int64)
    word_starts = _starts([len(sentence) for sentence in sentences])
    stems, frequent = [stem(word) for word in numbers], function_words()
    stem_numbers, word_senses = _numbered(stems), [senses(word) for word in numbers]
    word_hashes = line_hashes("".join(f"{word}\n" for word in numbers).encode(errors="replace"))
    return Corpus(
        word_starts,
        words,
        np.array([stem_numbers[text] for text in stems], np.int64),
        np.array([word in frequent for word in numbers], np.int64),
        _starts([len(synsets) for synsets in word_senses]),
        np.fromiter(chain.from_iterable(word_senses), np.int64),
        *_phrases(word_hashes[words], word_starts),
    )


def _phrases(
    word_hashes: NDArray[np.uint64], word_starts: Numbers
) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    """The paraphrases of which both phrases occur, and the spans that hold those phrases."""
    sentences = np.repeat(np.arange(len(word_starts) - 1), np.diff(word_starts))
    room = word_starts[sentences + 1] - np.arange(len(sentences))
    table = np.zeros((len(sentences), LONGEST_PHRASE), np.uint64)
    table[:, 0] = word_hashes
    for more in range(1, LONGEST_PHRASE):
        table[:-more, more] = table[:-more, more - 1] * NEXT_WORD + word_hashes[more:]
    firsts, last_offsets = np.nonzero(np.arange(LONGEST_PHRASE) < room[:, None])
    distinct, phrases = np.unique(table[firsts, last_offsets], return_inverse=True)

    sources, targets = paraphrase_index()
    begin = np.searchsorted(sources, distinct)
    counts = np.searchsorted(sources, distinct, "right") - begin
    owners = np.repeat(np.arange(len(distinct)), counts)
    wanted = targets[np.arange(len(owners)) + (begin - _starts(counts)[:-1])[owners]]
    places = np.searchsorted(distinct, wanted).clip(max=len(distinct) - 1)
    occurs = distinct[places] == wanted
    owners, paraphrases = owners[occurs], places[occurs]

    is_used = np.zeros(len(distinct), bool)
    is_used[owners] = is_used[paraphrases] = True
    renumbered, kept = is_used.cumsum() - 1, is_used[phrases]
    firsts, of_span = firsts[kept], sentences[firsts[kept]]
    spans = [firsts - word_starts[of_span], last_offsets[kept] + 1, renumbered[phrases[kept]]]
    return (
        _starts(np.bincount(of_span, minlength=len(word_starts) - 1)),
        np.column_stack(spans),
        _starts(np.bincount(renumbered[owners], minlength=is_used.sum())),
        renumbered[paraphrases],
    )


def _numbered(texts: Sequence[str]) -> dict[str, int]:
    return {text: number for number, text in enumerate(dict.fromkeys(texts))}


def _starts(sizes: Sequence[int] | Numbers) -> Numbers:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
