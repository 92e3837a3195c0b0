"""chrF (Popović, 2015), with sacrebleu's default settings: shared runs of 1 to 6 characters."""

from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray

_BETA = 2


def chrf_counts(
    captions: Sequence[tuple[int, str]], references: Sequence[Sequence[str]]
) -> NDArray[np.float64]:
    """The (captions, 18) counts, for captions that come with their video's number.

    For each length: the caption's runs, those of its best reference, and the runs that both have.
    """
    from sacrebleu.metrics.chrf import CHRF

    rows_by_video = defaultdict(list)
    for row, (video, _) in enumerate(captions):
        rows_by_video[video].append(row)
    counts = np.zeros((len(captions), 18))
    for video, rows in rows_by_video.items():
        metric = CHRF(references=[[text] for text in references[video]])
        for row in rows:
            # sacrebleu has no public way to a segment's counts, which intervals need.
            (counts[row],) = metric._extract_corpus_statistics([captions[row][1]], None)
    return counts


def chrf(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """The score of (..., 18) summed counts. A length that either side lacks is left out."""
    ours, theirs, shared = (counts[..., part::3] for part in range(3))
    lengths = ((ours > 0) & (theirs > 0)).sum(-1).clip(1)
    precision, recall = ((shared / runs.clip(1)).sum(-1) / lengths for runs in (ours, theirs))
    denominator = (_BETA**2 * precision + recall).clip(1e-16)
    return np.asarray((1 + _BETA**2) * precision * recall / denominator)


def chrf_signature() -> str:
    return f"chrf:sacrebleu-{version('sacrebleu')}"
