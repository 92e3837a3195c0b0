"""Aligning captions with references. Ties fall as they do in the jar, since they move the score.

A match is a row of five numbers: its start and length in the reference, the same in the caption,
and its stage. numba compiles these loops, and keeps the result.
"""

import numpy as np
from numpy.typing import NDArray

from vidcap.scoring.alignment.corpus import Corpus, Numbers
from vidcap.support.compiling import compiled, inlined

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)

_BEAM = 40
_NONE = -1
# What is known of a path: three numbers that rank it, where it stands, and how it came there.
_WEIGHT, _CHUNKS, _DISTANCE, _CAPTION_END, _REFERENCE_END, _PARENT, _MATCH = range(7)


@compiled
def count_pairs(corpus: Corpus, captions: Numbers, references: Numbers) -> Numbers:
    """(pairs, 23): the jar's counts for each pair of sentences."""
    counts = np.zeros((len(captions), 23), np.int64)
    seen = np.zeros(len(corpus.paraphrase_starts), np.bool_)
    for pair in range(len(captions)):
        caption, reference = captions[pair], references[pair]
        ours = corpus.words[corpus.word_starts[caption] : corpus.word_starts[caption + 1]]
        theirs = corpus.words[corpus.word_starts[reference] : corpus.word_starts[reference + 1]]
        our_spans = corpus.spans[corpus.span_starts[caption] : corpus.span_starts[caption + 1]]
        spans = corpus.spans[corpus.span_starts[reference] : corpus.span_starts[reference + 1]]
        is_identical = len(ours) == len(theirs) and (ours == theirs).all()
        phrases = [(0, 0, 0, 0) for _ in range(0)]
        if not is_identical:
            phrases += _paraphrases(corpus, spans, our_spans, seen)
            for start, length, other, other_length in _paraphrases(corpus, our_spans, spans, seen):
                phrases.append((other, other_length, start, length))
        matches = _candidates(corpus, ours, theirs, phrases, is_identical)
        chosen, chunks = _best_path(matches, len(ours), len(theirs))
        _tally(counts[pair], corpus.is_function_word, ours, theirs, matches, chosen)
        counts[pair, 20] = chunks
    return counts


@compiled
def _paraphrases(
    corpus: Corpus, spans: Numbers, others: Numbers, seen: NDArray[np.bool_]
) -> list[tuple[int, int, int, int]]:
    """Each span's start and length, with those of each other span that paraphrases it."""
    pairs = []
    for other in range(len(others)):
        seen[others[other, 2]] = True
    for span in range(len(spans)):
        phrase = spans[span, 2]
        for at in range(corpus.paraphrase_starts[phrase], corpus.paraphrase_starts[phrase + 1]):
            if seen[corpus.paraphrases[at]]:
                for other in range(len(others)):
                    if others[other, 2] == corpus.paraphrases[at]:
                        pairs.append(
                            (spans[span, 0], spans[span, 1], others[other, 0], others[other, 1])
                        )
    for other in range(len(others)):
        seen[others[other, 2]] = False
    return pairs


@compiled
def _candidates(
    corpus: Corpus,
    ours: Numbers,
    theirs: Numbers,
    phrases: list[tuple[int, int, int, int]],
    is_identical: bool,
) -> list[tuple[int, int, int, int, int]]:
    """Every possible match, by its start in the reference and then by stage."""
    matches = []
    for start, word in enumerate(theirs):
        for place, ours_word in enumerate(ours):
            if ours_word == word:
                matches.append((start, 1, place, 1, EXACT))
        if is_identical:
            continue
        for place, ours_word in enumerate(ours):
            if ours_word != word and corpus.stems[ours_word] == corpus.stems[word]:
                matches.append((start, 1, place, 1, STEM))
        for place, ours_word in enumerate(ours):
            if ours_word != word and _are_synonyms(
                corpus.sense_starts, corpus.senses, ours_word, word
            ):
                matches.append((start, 1, place, 1, SYNONYM))
        for phrase_start, length, place, our_length in phrases:
            if phrase_start == start:
                matches.append((start, length, place, our_length, PARAPHRASE))
    return matches


@inlined
def _are_synonyms(starts: Numbers, senses: Numbers, word: int, other: int) -> bool:
    at, other_at = starts[word], starts[other]
    while at < starts[word + 1] and other_at < starts[other + 1]:
        if senses[at] == senses[other_at]:
            return True
        if senses[at] < senses[other_at]:
            at += 1
        else:
            other_at += 1
    return False


@compiled
def _best_path(
    matches: list[tuple[int, int, int, int, int]], our_length: int, their_length: int
) -> tuple[list[int], int]:
    """The numbers of the matches that a beam along the reference chooses, and the chunks."""
    is_certain = _uncontested(matches, our_length, their_length)
    beams = np.empty((their_length + 2, _BEAM, 7), np.int64)
    used = np.zeros((2, _BEAM, our_length), np.bool_)  # of the caption, before and after a step
    beams[0, 0], size, first = 0, 1, 0
    beams[0, 0, _CAPTION_END] = _NONE
    path, child = np.empty(7, np.int64), np.empty(7, np.int64)
    for place in range(their_length + 1):
        last = first
        while last < len(matches) and matches[last][0] == place:
            last += 1
        next_size = 0
        for parent in range(size):
            for field in range(7):
                path[field] = beams[place, parent, field]
            path[_PARENT], path[_MATCH] = parent, _NONE
            if place < path[_REFERENCE_END]:
                pass
            elif last > first and is_certain[first]:
                _extend(path, matches[first], first)
                path[_DISTANCE] += abs(place - matches[first][2])
            else:
                for number in range(first, last):
                    _, _, start, length, _ = matches[number]
                    if _is_free(used, place % 2, parent, start, length):
                        for field in range(7):
                            child[field] = path[field]
                        _extend(child, matches[number], number)
                        next_size = _insert(beams, place + 1, next_size, child)
                        # The jar charges the distance to the paths that come after this one.
                        path[_DISTANCE] += abs(place - start)
                path[_CHUNKS] += path[_CAPTION_END] != _NONE
                path[_CAPTION_END] = _NONE
            next_size = _insert(beams, place + 1, next_size, path)
        size, first = next_size, last
        for rank in range(size):
            parent, number = beams[place + 1, rank, _PARENT], beams[place + 1, rank, _MATCH]
            for word in range(our_length):
                used[1 - place % 2, rank, word] = used[place % 2, parent, word]
            if number != _NONE:
                for word in range(matches[number][2], matches[number][2] + matches[number][3]):
                    used[1 - place % 2, rank, word] = True

    chosen, rank = [], 0
    for place in range(their_length + 1, 0, -1):
        if beams[place, rank, _MATCH] != _NONE:
            chosen.append(beams[place, rank, _MATCH])
        rank = beams[place, rank, _PARENT]
    return chosen, beams[their_length + 1, 0, _CHUNKS]


@compiled
def _uncontested(
    matches: list[tuple[int, int, int, int, int]], our_length: int, their_length: int
) -> list[bool]:
    """Whether each match overlaps no other, on either side."""
    ours, theirs = np.zeros(our_length, np.int64), np.zeros(their_length, np.int64)
    for start, length, our_start, our_size, _ in matches:
        for word in range(length):
            theirs[start + word] += 1
        for word in range(our_size):
            ours[our_start + word] += 1
    alone = []
    for start, length, our_start, our_size, _ in matches:
        covers = 0
        for word in range(length):
            covers += theirs[start + word]
        for word in range(our_size):
            covers += ours[our_start + word]
        alone.append(covers == length + our_size)
    return alone


@inlined
def _is_free(used: NDArray[np.bool_], step: int, path: int, start: int, length: int) -> bool:
    taken = 0
    for word in range(start, start + length):
        taken += used[step, path, word]
    return taken == 0


@inlined
def _extend(path: Numbers, match: tuple[int, int, int, int, int], number: int) -> None:
    start, length, our_start, our_length, stage = match
    # An inexact word counts half, rounded down on each side. So one such word adds nothing.
    path[_WEIGHT] += length + our_length if stage == EXACT else length // 2 + our_length // 2
    path[_CHUNKS] += path[_CAPTION_END] != _NONE and path[_CAPTION_END] != our_start
    path[_CAPTION_END], path[_REFERENCE_END] = our_start + our_length, start + length
    path[_MATCH] = number


@inlined
def _insert(beams: Numbers, step: int, size: int, path: Numbers) -> int:
    """Put a path after all that are as good, and return the beam's new size."""
    rank = size
    while rank and (-path[_WEIGHT], path[_CHUNKS], path[_DISTANCE]) < (
        -beams[step, rank - 1, _WEIGHT],
        beams[step, rank - 1, _CHUNKS],
        beams[step, rank - 1, _DISTANCE],
    ):
        if rank < _BEAM:
            for field in range(7):
                beams[step, rank, field] = beams[step, rank - 1, field]
        rank -= 1
    if rank < _BEAM:
        for field in range(7):
            beams[step, rank, field] = path[field]
    return min(size + 1, _BEAM)


@compiled
def _tally(
    counts: Numbers,
    is_function_word: Numbers,
    ours: Numbers,
    theirs: Numbers,
    matches: list[tuple[int, int, int, int, int]],
    chosen: list[int],
) -> None:
    for side, words in enumerate((ours, theirs)):
        counts[side] = len(words)
        for word in words:
            counts[2 + side] += is_function_word[word]
        for number in chosen:
            start, length, our_start, our_length, stage = matches[number]
            if side == 0:
                start, length = our_start, our_length
            counts[21 + side] += length
            for place in range(start, start + length):
                counts[4 + 4 * stage + 2 * is_function_word[words[place]] + side] += 1
