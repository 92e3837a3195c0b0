"""METEOR 1.5: each caption is aligned, here or by the jar, and a formula scores the counts."""

import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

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


class Meteor:
    """The jar, as one Java process that serves every call."""

    def __init__(self, paraphrases: Path) -> None:
        command = [*java(), "-Xmx2G", "-jar", jar("meteor/meteor-1.5.jar")]
        self._log = TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [*command, "-", "-", "-stdio", "-l", "en", "-norm", "-a", str(paraphrases)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )

    def counts(self, pairs: Sequence[tuple[str, Sequence[str]]]) -> Counts:
        """A row of 23 counts for each tokenised caption and its references."""
        asking, answers = self._process.stdin, self._process.stdout
        assert asking and answers

        def ask() -> None:
            with suppress(OSError, ValueError):  # the reader reports a dead process
                for caption, references in pairs:
                    texts = (
                        text.replace("|||", "").replace("  ", " ")
                        for text in (*references, caption)
                    )
                    asking.write(f"SCORE ||| {' ||| '.join(texts)}\n".encode())
                asking.flush()

        threading.Thread(target=ask, daemon=True).start()
        counts = []
        for _ in pairs:
            counts.append(answers.readline().split())
            if len(counts[-1]) != 23:
                self._log.seek(0)
                raise VidcapError(f"METEOR failed: {self._log.read(400).decode(errors='replace')}")
        return _without_perfect_chunks(np.array(counts, dtype=np.float64).reshape(-1, 23))

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError):
            self._process.communicate()
        self._log.close()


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
    """A caption that matches a reference word for word counts as having no chunks."""
    counts = raw_counts.astype(np.float64)
    counts[(counts[:, 21:] == counts[:, :2]).all(1) & (counts[:, 20] == 1), 20] = 0
    return counts
