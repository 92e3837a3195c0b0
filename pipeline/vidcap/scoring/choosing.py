"""Metrics by the names that `report.metrics` takes, a user's own among them."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vidcap.scoring.clip_score import IMAGE_TEXT_METRICS
from vidcap.scoring.metrics import (
    CAPTION_METRICS,
    CHRF,
    MEANING_METRICS,
    Comparison,
    Metric,
    Statistic,
    Statistics,
    mean_over_videos,
)
from vidcap.support.errors import VidcapError, unknown
from vidcap.support.plugins import is_plugin, load_plugin

_ON_REQUEST = CHRF | MEANING_METRICS | IMAGE_TEXT_METRICS


def metric_key(name: str) -> str:
    """The key of a metric that is named by its key or its title, in any case."""
    if is_plugin(name):
        return name
    for key, metric in (CAPTION_METRICS | _ON_REQUEST).items():
        if _plain(name) in (_plain(key), _plain(metric.title)):
            return key
    raise VidcapError(unknown("metric", name, [*CAPTION_METRICS, *_ON_REQUEST, "module:Class"]))


def further_keys(names: Iterable[str]) -> tuple[str, ...]:
    """Those that are not always measured."""
    return tuple(key for key in dict.fromkeys(map(metric_key, names)) if key not in CAPTION_METRICS)


def metrics_with(further: Iterable[str]) -> dict[str, Metric]:
    """The papers' metrics, followed by those with these keys."""
    return CAPTION_METRICS | {key: _ON_REQUEST.get(key) or _users_metric(key) for key in further}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@cache
def _users_metric(name: str) -> Metric:
    """docs/evaluation.md describes the class."""
    metric_class: Any = load_plugin(name)
    if not callable(getattr(metric_class, "measure", None)):
        raise VidcapError(f"{name} must be a class with a method measure(caption, references)")
    width, instance = getattr(metric_class, "width", 1), cache(metric_class)

    def measure(comparison: Comparison) -> ArrayLike:
        statistics = []
        for (video, _), caption in zip(comparison.captions, comparison.written, strict=True):
            numbers = instance().measure(caption, list(comparison.written_references[video]))
            values = np.ravel(numbers)
            are_finite = values.dtype.kind in "biuf" and np.isfinite(values).all()
            if len(values) != width or not are_finite:
                raise VidcapError(
                    f"{name} gave {numbers!r:.60} for {caption!r:.60}, and should give {width} "
                    "finite number(s). The class's `width` says how many"
                )
            statistics.append(values.astype(np.float64))
        return statistics

    def score(sums: Statistics, videos: Any) -> Statistics:
        counts = np.broadcast_to(videos, sums.shape[:-1]).ravel().tolist()
        scores = map(instance().score, sums.reshape(-1, width).tolist(), counts)
        return np.reshape(list(scores), sums.shape[:-1]).astype(np.float64)

    if width > 1 and not hasattr(metric_class, "score"):
        raise VidcapError(f"{name} measures {width} numbers, so it needs score(sums, clips)")
    return Metric(
        str(getattr(metric_class, "title", name.partition(":")[2])),
        Statistic(width, measure),
        score if hasattr(metric_class, "score") else mean_over_videos,
        getattr(metric_class, "scale", 100),
    )
