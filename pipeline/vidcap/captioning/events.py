"""Finding a long video's events: the stretches between changes in its features.

This is kernel change-point detection (Arlot, Celisse and Harchaoui, 2019) with the cosine kernel.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.media.jobs import Features, Span
from vidcap.scoring.dense import Event, Events, mean_f1
from vidcap.store.recipe import Recipe
from vidcap.support.progress import progress
from vidcap.support.strict import Strict

EVENTS_FILE = "events.json"  # in a model folder

_DEFAULT_FEATURE = Feature(backbone="resnet18.a1_in1k", fps=1, size=128)
_PENALTIES = (2 ** np.arange(-5, 6.5, 0.5)).round(3).tolist()
# The shortest event is tried at these quantiles of the true lengths, and at these shares of each.
_QUANTILES, _SHARES = (0.02, 0.25), (0.5, 0.85, 1.0)
# The search sees this many seconds at once, or room for this many of the shortest events.
_WINDOW, _EVENTS_IN_A_WINDOW = 400, 16
# Chosen on joined training clips of MSR-VTT: `python -m benchmarks.events`.
_LEAST_PENALTY, _MOST_PENALTY, _PENALTY_A_SECOND = 0.5, 1.0, 0.13


class EventFinder(Strict):
    recipe: Recipe  # of the features that it looks at
    # What a boundary must take off the features' variance, times seconds. More gives fewer events.
    # None suits it to the video.
    penalty: PositiveFloat | None = None
    shortest: NonNegativeFloat = 3.0  # seconds

    @classmethod
    def default(cls) -> "EventFinder":
        return cls(recipe=resolve(_DEFAULT_FEATURE).recipe)

    def spans(self, video: Features) -> list[Span]:
        """The events' spans, which follow each other and cover the video."""
        assert video.span is not None
        duration = video.span[1]
        rate = len(video.values) / duration
        fewest_rows = max(2, round(self.shortest * rate))
        if len(video.values) < 2 * fewest_rows:
            return [(0.0, duration)]
        first_rows = self._first_rows(_unit_vectors(video), rate, fewest_rows)
        changes = (round(float(video.seconds[row - 1 : row + 1].mean()), 3) for row in first_rows)
        return list(pairwise(dict.fromkeys([0.0, *changes, duration])))

    def _first_rows(self, vectors: np.ndarray, rate: float, fewest_rows: int) -> list[int]:
        """Each event's first row, found a window at a time, since the search is quadratic.

        A change in a window's last quarter is left to the next, which sees more of what follows.
        """
        window = max(round(_WINDOW * rate), _EVENTS_IN_A_WINDOW * fewest_rows)
        first_rows, start = list[int](), 0
        while True:
            rows = self._search(vectors[start : start + window], rate, fewest_rows)
            if start + window >= len(vectors):
                return first_rows + [start + row for row in rows]
            first_rows += [start + row for row in rows if row <= window * 3 // 4]
            start = max([start + window // 2, *first_rows[-1:]])

    def _search(self, vectors: np.ndarray, rate: float, fewest_rows: int) -> list[int]:
        """The rows at which a window changes. Short events need a lower penalty than long ones.

        So where none is given, a first search with the least tells how long the events are here.
        """
        from ruptures import KernelCPD

        search = KernelCPD("linear", min_size=fewest_rows).fit(vectors)
        ends: list[int] = search.predict(pen=(self.penalty or _LEAST_PENALTY) * rate)
        if self.penalty is None and len(ends) > 1:
            mean_length = len(vectors) / rate / len(ends)
            penalty = np.clip(_PENALTY_A_SECOND * mean_length, _LEAST_PENALTY, _MOST_PENALTY)
            ends = search.predict(pen=penalty * rate)
        return ends[:-1]


def fit_finder(
    recipe: Recipe, features: Mapping[str, Features], train: Events, val: Events
) -> EventFinder:
    """Each shortest length gets its best penalty on `train`, and `val` chooses among them."""
    if not train:
        return EventFinder(recipe=recipe)

    def f1(finder: EventFinder, true: Events) -> float:
        predicted = {id: [Event(*span, "") for span in finder.spans(features[id])] for id in true}
        return mean_f1(predicted, true)

    true_lengths = [event.end - event.start for events in train.values() for event in events]
    lengths = np.unique(np.outer(np.quantile(true_lengths, _QUANTILES), _SHARES).round(1)).tolist()
    candidates: list[EventFinder] = []
    with progress("fitting the events", len(lengths)) as advance:
        for length in lengths:
            finders = [EventFinder(recipe=recipe, penalty=p, shortest=length) for p in _PENALTIES]
            scores = np.array([f1(finder, train) for finder in finders])
            ties = np.flatnonzero(scores == scores.max())
            candidates.append(finders[ties[len(ties) // 2]])  # the middle is safest for new videos
            advance(1)
    return max(candidates, key=lambda finder: f1(finder, val or train))


def _unit_vectors(video: Features) -> np.ndarray:
    """Each row's mean over its grid, at length 1. The square root tames loud channels."""
    rows, width = len(video.values), video.values.shape[-1]
    vectors = video.values.reshape(rows, -1, width).mean(1, dtype=np.float64)
    vectors = np.sign(vectors) * np.sqrt(np.abs(vectors))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))
