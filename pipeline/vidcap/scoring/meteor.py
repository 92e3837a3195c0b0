"""METEOR 1.5: each caption is aligned, here or by the jar, and a formula scores the counts."""

import subprocess
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vidcap.scoring.java import jar, java
from vidcap.support.errors import VidcapError

Counts = NDArray[np.float64]

_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75  # for English
_STAGES = np.array([1.0, 0.6, 0.8, 0.6])  # exact, stem, synonym, paraphrase


def aligned_counts(pairs: Sequence[tuple[str, Sequence[str]]]) -> Counts:
    """A row of 23 counts for each tokenised caption, against the best of its references."""
    from vidcap.scoring.alignment.corpus import corpus_of
    from vidcap.scoring.alignment.search import count_pairs

    numbers: dict[str, int] = {}
    sizes = np.array([len(references) for _, references in pairs])
    captions = np.repeat([numbers.setdefault(text, len(numbers)) for text, _ in pairs], sizes)
    references = [numbers.setdefault(text, len(numbers)) for _, texts in pairs for text in texts]
    corpus = corpus_of([text.replace("|||", "") for text in numbers])
    counts = _without_perfect_chunks(count_pairs(corpus, captions, np.array(references)))
    scores, starts = meteor(counts), sizes.cumsum() - sizes
    best = [at + scores[at : at + size].argmax() for at, size in zip(starts, sizes, strict=True)]
    return counts[best]


def counts_by_the_jar(pairs: Sequence[tuple[str, Sequence[str]]]) -> Counts:
    """The same counts as `aligned_counts`, from pycocoevalcap's jar."""
    lines = []
    for caption, references in pairs:
        texts = (text.replace("|||", "").replace("  ", " ") for text in (*references, caption))
        lines.append(f"SCORE ||| {' ||| '.join(texts)}\n")
    command = [*java(), "-Xmx2G", "-jar", jar("meteor/meteor-1.5.jar")]
    command += ["-", "-", "-stdio", "-l", "en", "-norm"]
    done = subprocess.run(command, input="".join(lines), capture_output=True, encoding="utf-8")
    counts = [line.split() for line in done.stdout.splitlines()]
    if done.returncode or [*map(len, counts)] != [23] * len(pairs):
        raise VidcapError(f"METEOR failed: {done.stderr:.400}")
    return _without_perfect_chunks(np.array(counts, dtype=np.float64))


def meteor(counts: Counts) -> Counts:
    """The score of (..., 23) counts. In each pair of columns the caption precedes the reference."""
    lengths, function_words = counts[..., :2], counts[..., 2:4]
    matches = counts[..., 4:20].reshape(*counts.shape[:-1], 4, 2, 2)  # stage, kind of word, side
    # Rounding decides between references that tie. This order of operations rounds as the jar does.
    weighted = sum(
        matches[..., stage, kind, :] * stage_weight * kind_weight
        for kind, kind_weight in enumerate((_DELTA, 1 - _DELTA))
        for stage, stage_weight in enumerate(_STAGES)
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = weighted / (_DELTA * (lengths - function_words) + (1 - _DELTA) * function_words)
        precision, recall = shares[..., 0], shares[..., 1]
        mean = 1 / ((1 - _ALPHA) / precision + _ALPHA / recall)
        fragmentation = counts[..., 20] / counts[..., 21:].mean(-1)
        return np.asarray(np.nan_to_num(mean * (1 - _GAMMA * fragmentation**_BETA)))


def _without_perfect_chunks(raw_counts: NDArray[np.number]) -> Counts:
    """The counts, in which a caption that matches a reference word for word has no chunks."""
    counts = raw_counts.astype(np.float64)
    counts[(counts[:, 21:] == counts[:, :2]).all(1) & (counts[:, 20] == 1), 20] = 0
    return counts
