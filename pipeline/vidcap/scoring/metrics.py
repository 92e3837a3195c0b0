"""The metrics, from a row of statistics for each video. Any resample of videos is a sum of rows."""

import numpy as np
from numpy.typing import NDArray

from vidcap.scoring.meteor import meteor
from vidcap.scoring.overlap import bleu

Statistics = NDArray[np.float64]  # (videos, 35)
Scores = dict[str, float]

METRICS = {
    "Bleu_1": "BLEU-1",
    "Bleu_2": "BLEU-2",
    "Bleu_3": "BLEU-3",
    "Bleu_4": "BLEU-4",
    "METEOR": "METEOR",
    "ROUGE_L": "ROUGE-L",
    "CIDEr": "CIDEr-D",
}
BLEU_COLUMNS, METEOR_COLUMNS, ROUGE_COLUMN, CIDER_COLUMN = slice(10), slice(10, 33), 33, 34


def metrics_of(sums: Statistics, videos: int) -> NDArray[np.float64]:
    """(..., 7), in the order of `METRICS`, from statistics summed over that many videos."""
    others = [
        meteor(sums[..., METEOR_COLUMNS]),
        sums[..., ROUGE_COLUMN] / videos,
        sums[..., CIDER_COLUMN] / videos,
    ]
    return np.concatenate([bleu(sums[..., BLEU_COLUMNS]), np.stack(others, -1)], -1)


def named(values: NDArray[np.float64]) -> Scores:
    return dict(zip(METRICS, values.tolist(), strict=True))


def corpus_scores(statistics: Statistics) -> Scores:
    return named(metrics_of(statistics.sum(0), len(statistics)))
