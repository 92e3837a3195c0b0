"""Bootstrap intervals over videos, and paired tests between systems."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vidcap.scoring.metrics import CAPTION_METRICS, Metrics, Statistics, metrics_of

RESAMPLES = 2000
LEAST_P = 2 / (RESAMPLES + 1)  # where no resample falls on the other side
# With fewer clips, or files that they come from, a bootstrap's intervals are much too narrow.
FEWEST_FOR_AN_INTERVAL = 20


@dataclass(frozen=True)
class Estimate:
    has_interval: bool  # with too few clips, only the value means anything
    value: float
    low: float  # of the 95% interval
    high: float
    p: float  # two-sided, for the value being other than 0

    @property
    def as_interval(self) -> str:
        """The interval alone, x 100."""
        return f"[{100 * self.low:.1f}, {100 * self.high:.1f}]" if self.has_interval else "-"

    @property
    def as_difference(self) -> str:
        """The value with its sign and its interval, x 100."""
        interval = f" [{100 * self.low:+.1f}, {100 * self.high:+.1f}]" if self.has_interval else ""
        return f"{100 * self.value:+.1f}{interval}"

    @property
    def p_text(self) -> str:
        return f"{'≤ ' if self.p <= LEAST_P else ''}{self.p:.3f}" if self.has_interval else "-"


def estimates(
    runs: Sequence[Statistics],
    minus: Sequence[Statistics] = (),
    files: Sequence[str] | None = None,
    metrics: Metrics = CAPTION_METRICS,
) -> dict[str, Estimate]:
    """Each metric's mean over `runs`, minus its mean over those of another system if given.

    All are scored on the same resamples, with every corpus metric recomputed from the resampled
    statistics. CIDEr-D keeps the document frequencies of the whole set.

    `files` names each clip's file. Clips of one file are alike, so they are drawn together.
    """
    _, file_numbers = np.unique(files or range(len(runs[0])), return_inverse=True)
    clips_in_file = np.bincount(file_numbers)
    count = len(clips_in_file)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count), draws])

    def scores(run: Statistics) -> NDArray[np.float64]:
        by_file = np.zeros((count, run.shape[1]))
        np.add.at(by_file, file_numbers, run)
        return metrics_of(weights @ by_file, weights @ clips_in_file, metrics)

    def mean(system: Sequence[Statistics]) -> NDArray[np.float64]:
        return np.asarray(np.mean([scores(run) for run in system], axis=0))

    values = mean(runs) - mean(minus) if minus else mean(runs)
    whole, resampled = values[0], values[1:]
    low, high = np.percentile(resampled, [2.5, 97.5], axis=0)
    rarer_side = np.minimum((resampled <= 0).sum(0), (resampled >= 0).sum(0))
    p = np.minimum(1, 2 * (rarer_side + 1) / (RESAMPLES + 1))
    by_metric = zip(metrics, np.column_stack([whole, low, high, p]).tolist(), strict=True)
    has_interval = count >= FEWEST_FOR_AN_INTERVAL
    return {name: Estimate(has_interval, *numbers) for name, numbers in by_metric}
