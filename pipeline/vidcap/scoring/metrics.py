"""The metrics. Each takes some numbers from every video, and gives a score from their sums.

So any resample of the videos is scored by adding up rows, which makes intervals cheap. To add a
metric, add an entry to `CAPTION_METRICS`: scores, intervals, tables and DVC's metrics run over it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vidcap.scoring.chrf import chrf, chrf_counts
from vidcap.scoring.meaning import Meaning
from vidcap.scoring.meteor import aligned_counts, counts_by_the_jar, meteor
from vidcap.scoring.overlap import Overlap, bleu
from vidcap.text.cider import Cider

Statistics = NDArray[np.float64]  # (videos, columns): every metric's numbers, side by side
Scores = dict[str, float]
VideoCount = int | NDArray[np.float64]  # how many were summed; resamples may differ in that


@dataclass(frozen=True)
class ImageTextSpace:
    """Videos and captions as vectors of length 1, whose cosine says how well they match."""

    name: str  # of the model, for the signature
    videos: Callable[[Sequence[str]], NDArray[np.float32]]  # by their ids
    embed: Callable[[Sequence[str]], NDArray[np.float32]]


@dataclass
class Comparison:
    """Tokenised captions, and the references that they are to be held against."""

    references: Sequence[Sequence[str]]  # for each video
    captions: Sequence[tuple[int, str]]  # each with its video's number
    written: Sequence[str]  # each of `captions` before it was tokenised
    written_references: Sequence[Sequence[str]]
    ids: Sequence[str]  # of the videos
    image_text: ImageTextSpace | None
    with_jars: bool
    meanings: Sequence[Meaning]  # of each of `captions`, if a metric needs them
    cider: Cider  # weighted by `references`

    @cached_property
    def overlaps(self) -> list[Overlap]:
        return [Overlap(references) for references in self.references]


@dataclass(frozen=True)
class Statistic:
    """What is measured of each caption: a row of `width` numbers. Metrics may share one."""

    width: int
    measure: Callable[[Any], ArrayLike]  # takes a `Comparison`, or the videos of `dense.py`


@dataclass(frozen=True)
class Metric:
    title: str
    statistic: Statistic
    score: Callable[[Statistics, VideoCount], Statistics]  # from (..., width) sums
    scale: float = 100  # by which tables multiply it


Metrics = Mapping[str, Metric]


def _bleu_counts(comparison: Comparison) -> ArrayLike:
    return [comparison.overlaps[video].bleu_counts(text) for video, text in comparison.captions]


def _meteor_counts(comparison: Comparison) -> ArrayLike:
    pairs = [(text, comparison.references[video]) for video, text in comparison.captions]
    return counts_by_the_jar(pairs) if comparison.with_jars else aligned_counts(pairs)


def _rouge_scores(comparison: Comparison) -> ArrayLike:
    return [comparison.overlaps[video].rouge(text) for video, text in comparison.captions]


def _cider_scores(comparison: Comparison) -> ArrayLike:
    videos, texts = zip(*comparison.captions, strict=True)
    return comparison.cider.score([text.split() for text in texts], videos)


def _chrf_counts(comparison: Comparison) -> ArrayLike:
    videos = (video for video, _ in comparison.captions)
    written = list(zip(videos, comparison.written, strict=True))
    return chrf_counts(written, comparison.written_references)


def _supports(comparison: Comparison) -> ArrayLike:
    return [meaning.support for meaning in comparison.meanings]


def _coverages(comparison: Comparison) -> ArrayLike:
    return [meaning.coverage for meaning in comparison.meanings]


def _bleu(order: int) -> Metric:
    counts = Statistic(10, _bleu_counts)
    return Metric(f"BLEU-{order}", counts, lambda sums, videos: bleu(sums)[..., order - 1])


def mean_over_videos(sums: Statistics, videos: VideoCount) -> Statistics:
    return sums[..., 0] / videos


CAPTION_METRICS = {  # under pycocoevalcap's keys
    **{f"Bleu_{order}": _bleu(order) for order in (1, 2, 3, 4)},
    "METEOR": Metric("METEOR", Statistic(23, _meteor_counts), lambda sums, videos: meteor(sums)),
    "ROUGE_L": Metric("ROUGE-L", Statistic(1, _rouge_scores), mean_over_videos),
    "CIDEr": Metric("CIDEr-D", Statistic(1, _cider_scores), mean_over_videos),
}
CHRF = {"chrF": Metric("chrF", Statistic(18, _chrf_counts), lambda sums, videos: chrf(sums))}
MEANING_METRICS = {
    "Support": Metric("Support", Statistic(1, _supports), mean_over_videos),
    "Coverage": Metric("Coverage", Statistic(1, _coverages), mean_over_videos),
}


def key_in_language(key: str, is_english: bool) -> str:
    """The metric's key, or chrF's in place of METEOR's where the language is not English."""
    return "chrF" if key == "METEOR" and not is_english else key


def metrics_in_language(metrics: Metrics, is_english: bool) -> Metrics:
    keys = (key_in_language(key, is_english) for key in metrics)
    return {key: CHRF.get(key) or metrics[key] for key in keys}


def statistic_columns(metrics: Metrics = CAPTION_METRICS) -> dict[Statistic, slice]:
    """Where each statistic lies in a video's row."""
    columns, start = {}, 0
    for statistic in dict.fromkeys(metric.statistic for metric in metrics.values()):
        columns[statistic] = slice(start, start + statistic.width)
        start += statistic.width
    return columns


def score_of(
    name: str, sums: Statistics, videos: VideoCount, metrics: Metrics = CAPTION_METRICS
) -> Statistics:
    """One metric, from (..., columns) statistics summed over that many videos."""
    metric = metrics[name]
    return metric.score(sums[..., statistic_columns(metrics)[metric.statistic]], videos)


def metrics_of(sums: Statistics, videos: VideoCount, metrics: Metrics) -> Statistics:
    """Every metric, along the last axis."""
    return np.stack([score_of(name, sums, videos, metrics) for name in metrics], -1)


def corpus_scores(statistics: Statistics, metrics: Metrics = CAPTION_METRICS) -> Scores:
    scores = metrics_of(statistics.sum(0), len(statistics), metrics)
    return dict(zip(metrics, scores.tolist(), strict=True))
