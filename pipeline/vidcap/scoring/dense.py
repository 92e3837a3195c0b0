"""Scores for events that a system found by itself, and captioned.

METEOR, CIDEr-D, BLEU-4, precision and recall follow the 2018 ActivityNet challenge (Krishna et al.,
2017). SODA_c is from Fujita et al. (2020).
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from vidcap.scoring.intervals import Estimate, estimates
from vidcap.scoring.language import Language
from vidcap.scoring.meteor import aligned_counts, meteor
from vidcap.scoring.metrics import (
    Metric,
    Metrics,
    Scores,
    Statistic,
    Statistics,
    VideoCount,
    corpus_scores,
    statistic_columns,
)
from vidcap.scoring.overlap import Overlap, bleu
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest
from vidcap.support.strict import Strict
from vidcap.support.version import __version__
from vidcap.text.cider import Cider, Numbers

THRESHOLDS = (0.3, 0.5, 0.7, 0.9)  # of the overlap between two events
MOST_PREDICTIONS = 1000  # of a video, in all scores but SODA_c

_UNMATCHED = "abc123!@#"  # the challenge's reference for a prediction that overlaps no event
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


@dataclass(frozen=True)
class Event:
    start: float  # seconds
    end: float
    caption: str


Events = Mapping[str, Sequence[Event]]  # by video
_Sample = tuple[str, str]  # a tokenised caption, and its one reference
# For each prediction: a number for each true event that it overlaps, by that event's place.
_Overlaps = list[dict[int, float]]


@dataclass
class _Video:
    """A video's events, with tokenised captions."""

    predictions: Sequence[Event]
    references: Mapping[int, Sequence[Event]]  # by the number of each file that has the video
    unmatched: str

    @cached_property
    def overlaps(self) -> dict[int, _Overlaps]:
        return {file: _overlaps(self.predictions, video) for file, video in self.references.items()}

    @cached_property
    def samples(self) -> list[list[_Sample]]:
        """At each threshold, every prediction beside every reference that it overlaps enough."""
        return [
            [
                (event.caption, text)
                for place, event in enumerate(self.predictions[:MOST_PREDICTIONS])
                for text in self._overlapped_captions(place, threshold) or [self.unmatched]
            ]
            for threshold in THRESHOLDS
        ]

    def _overlapped_captions(self, prediction: int, threshold: float) -> list[str]:
        return [
            self.references[file][reference].caption
            for file, overlaps in self.overlaps.items()
            for reference, share in overlaps[prediction].items()
            if share >= threshold
        ]


def _overlaps(predictions: Sequence[Event], references: Sequence[Event]) -> _Overlaps:
    """The intersection over union of the pairs that overlap. A table of all would fill memory."""
    starts, ends = np.array([(event.start, event.end) for event in references], float).T
    overlaps = []
    for event in predictions:
        intersections = np.minimum(event.end, ends) - np.maximum(event.start, starts)
        unions = np.maximum(event.end, ends) - np.minimum(event.start, starts)
        (places,) = (intersections > 0).nonzero()
        # The 1e-8 is the evaluators', and decides ties with a threshold.
        overlaps.append({at: intersections[at] / (unions[at] + 1e-8) for at in places.tolist()})
    return overlaps


def _meteor_counts(samples: Sequence[_Sample]) -> Numbers:
    pairs = [(caption, [reference]) for caption, reference in samples]
    return aligned_counts(pairs) if pairs else np.zeros((0, 23))


def _bleu_counts(samples: Sequence[_Sample]) -> Numbers:
    prepared = {text: Overlap([text]) for text in {reference for _, reference in samples}}
    counts = [prepared[reference].bleu_counts(caption) for caption, reference in samples]
    return np.reshape(counts, (-1, 10))


def _summed(count: Callable[[Sequence[_Sample]], Numbers], videos: Sequence[_Video]) -> Numbers:
    """The counts of each video, at each threshold in turn. Equal samples are measured once."""
    groups = [samples for video in videos for samples in video.samples]
    rows = {sample: row for row, sample in enumerate(dict.fromkeys(chain(*groups)))}
    counts = count(list(rows))
    return np.array([counts[[rows[sample] for sample in group]].sum(0) for group in groups])


def _meteor_scores(videos: Sequence[_Video]) -> ArrayLike:
    return meteor(_summed(_meteor_counts, videos))


def _bleu_scores(videos: Sequence[_Video]) -> ArrayLike:
    return bleu(_summed(_bleu_counts, videos))[:, 3]


def _cider_scores(videos: Sequence[_Video]) -> ArrayLike:
    return [_cider(samples) for video in videos for samples in video.samples]


def _cider(samples: Sequence[_Sample]) -> float:
    """The mean CIDEr-D by the samples' own frequencies, which is 0 if they share a reference."""
    if len({reference for _, reference in samples}) < 2:
        return 0.0
    cider = Cider([[reference.split()] for _, reference in samples])
    return float(cider.score([caption.split() for caption, _ in samples]).mean())


def _shares_found(videos: Sequence[_Video]) -> Numbers:
    """(videos, 2, thresholds): precision and recall, each against its best reference file."""
    shares = np.zeros((len(videos), 2, len(THRESHOLDS)))
    for best, video in zip(shares, videos, strict=True):
        for file, overlaps in video.overlaps.items() if video.predictions else ():
            counted = overlaps[:MOST_PREDICTIONS]
            for column, threshold in enumerate(THRESHOLDS):
                hits = [[at for at, share in row.items() if share > threshold] for row in counted]
                precision = sum(map(bool, hits)) / len(counted)
                recall = len(set(chain(*hits))) / len(video.references[file])
                best[:, column] = np.maximum(best[:, column], [precision, recall])
    return shares


def _soda_sums(videos: Sequence[_Video]) -> ArrayLike:
    """Each video's weighted score and its weight, so that every reference file counts the same."""
    # SODA gives METEOR the true sentence as the hypothesis.
    samples = [
        (video.references[file][reference].caption, prediction.caption)
        for video in videos
        for file, overlaps in video.overlaps.items()
        for prediction, references in zip(video.predictions, overlaps, strict=True)
        for reference in references
    ]
    meteors = iter(meteor(_meteor_counts(samples)))
    videos_in_file = Counter(file for video in videos for file in video.references)
    sums = np.zeros((len(videos), 2))
    for video_sums, video in zip(sums, videos, strict=True):
        for file, overlaps in video.overlaps.items():
            worths = [{at: share * next(meteors) for at, share in row.items()} for row in overlaps]
            total = _best_ordered_matching(video.predictions, video.references[file], worths)
            harmonic_mean = 2 * total / (len(video.predictions) + len(video.references[file]))
            video_sums += np.array([harmonic_mean, 1]) / videos_in_file[file]
    return sums


def _by_start(events: Sequence[Event]) -> list[int]:
    return sorted(range(len(events)), key=lambda number: events[number].start)


def _best_ordered_matching(
    predictions: Sequence[Event], references: Sequence[Event], worths: _Overlaps
) -> float:
    """The greatest total worth of a one-to-one matching that keeps both sides' order in time."""
    ranks = np.argsort(_by_start(references))
    best = np.zeros(len(references) + 1)  # so far, with the first 0, 1, ... references
    for row in (worths[prediction] for prediction in _by_start(predictions)):
        before = ranks[list(row)]
        best[before + 1] = np.maximum(best[before + 1], best[before] + list(row.values()))
        best = np.maximum.accumulate(best)
    return float(best[-1])


def _mean(columns: slice, sums: Statistics, videos: VideoCount) -> Statistics:
    return np.asarray(sums[..., columns].mean(-1) / videos)


def _f1(column: int, sums: Statistics, videos: VideoCount) -> Statistics:
    precision, recall = sums[..., column], sums[..., len(THRESHOLDS) + column]
    return np.asarray(_harmonic_mean(precision, recall) / videos)


def _harmonic_mean(precision: Statistics, recall: Statistics) -> Statistics:
    return np.asarray(2 * precision * recall / np.maximum(precision + recall, 1e-12))


_TIMES = Statistic(8, _shares_found)  # precision at each threshold, and then recall
_OVER_THRESHOLDS = partial(_mean, np.s_[:4])

DENSE_METRICS = {
    "METEOR": Metric("METEOR", Statistic(4, _meteor_scores), _OVER_THRESHOLDS),
    "CIDEr": Metric("CIDEr-D", Statistic(4, _cider_scores), _OVER_THRESHOLDS),
    "Bleu_4": Metric("BLEU-4", Statistic(4, _bleu_scores), _OVER_THRESHOLDS),
    "Precision": Metric("Precision", _TIMES, _OVER_THRESHOLDS),
    "Recall": Metric("Recall", _TIMES, partial(_mean, np.s_[4:])),
    "SODA_c": Metric("SODA_c", Statistic(2, _soda_sums), lambda s, videos: s[..., 0] / s[..., 1]),
}
# Such as `F1@0.7`, the harmonic mean of `Precision@0.7` and `Recall@0.7`.
THRESHOLD_METRICS = {
    key: Metric(key, _TIMES, score)
    for column, threshold in enumerate(THRESHOLDS)
    for key, score in (
        (f"Precision@{threshold}", partial(_mean, np.s_[column : column + 1])),
        (f"Recall@{threshold}", partial(_mean, np.s_[4 + column : 5 + column])),
        (f"F1@{threshold}", partial(_f1, column)),
    )
}


def dense_metrics(is_english: bool = True) -> Metrics:
    """The metrics for a language. METEOR, and so SODA_c, knows only English."""
    left_out = () if is_english else ("METEOR", "SODA_c")
    return {
        k: metric for k, metric in (DENSE_METRICS | THRESHOLD_METRICS).items() if k not in left_out
    }


class DenseResult(Strict):
    """One system's statistics, with a row for each video of the references."""

    ids: list[str]
    statistics: list[list[float]]
    missing: list[str]  # the videos that have no prediction, and so score 0
    left_out: int  # how many predictions lie past their video's `MOST_PREDICTIONS`
    is_english: bool
    signature: str

    @property
    def left_out_note(self) -> str:
        return (
            f"{self.left_out:,} predictions lie past their video's first {MOST_PREDICTIONS:,}. As "
            "in the ActivityNet challenge, all scores but SODA_c leave them out"
        )

    @property
    def metrics(self) -> Metrics:
        return dense_metrics(self.is_english)

    def rows(self) -> Statistics:
        """The statistics, as `intervals.estimates` takes them with `metrics`."""
        return np.array(self.statistics)

    def scores(self) -> Scores:
        return corpus_scores(self.rows(), self.metrics)

    def estimates(self) -> dict[str, Estimate]:
        return estimates([self.rows()], metrics=self.metrics)


def score_events(
    predictions: Events, references: Sequence[Events], language: str = "en"
) -> DenseResult:
    """A system's result against each annotator's events. Other videos' predictions are ignored."""
    files = [{id: events for id, events in file.items() if events} for file in references]
    ids = list(dict.fromkeys(chain(*files)))
    if not ids:
        raise VidcapError("the references hold no events")
    spoken = Language.of([event.caption for file in files for event in _all(file)], language)
    predicted = _tokenized({id: predictions.get(id, ()) for id in ids}, spoken)
    annotated = [_tokenized(file, spoken) for file in files]
    (unmatched,) = spoken.tokenize([_UNMATCHED])
    videos = [
        _Video(
            predicted[id],
            {n: file[id] for n, file in enumerate(annotated) if id in file},
            unmatched,
        )
        for id in ids
    ]
    columns = [
        np.reshape(statistic.measure(videos), (len(ids), statistic.width))
        for statistic in statistic_columns(dense_metrics(spoken.is_english))
    ]
    written = [
        {
            id: [(float(e.start), float(e.end), e.caption) for e in video]
            for id, video in file.items()
        }
        for file in files
    ]
    return DenseResult(
        ids=ids,
        statistics=np.hstack(columns).tolist(),
        missing=[id for id in ids if not predicted[id]],
        left_out=sum(len(predicted[id][MOST_PREDICTIONS:]) for id in ids),
        is_english=spoken.is_english,
        signature=f"scorer:vidcap-{__version__}|dense:activitynet-2018|{spoken.signature()}"
        f"|videos:{len(ids)}|files:{len(files)}|refs:{digest(written)[:8]}",
    )


def mean_f1(predicted: Events, true: Events) -> float:
    """The F1 of the times alone, as the mean over the thresholds."""
    videos = [_Video(predicted[id], {0: events}, "") for id, events in true.items()]
    return float(_harmonic_mean(*_shares_found(videos).mean(0)).mean())


def _all(events: Events) -> Iterator[Event]:
    return chain.from_iterable(events.values())


def _tokenized(events: Events, language: Language) -> Events:
    captions = [event.caption for event in _all(events)]
    if language.is_english:  # as both evaluators do; it would leave little of another language
        captions = [_NOT_ASCII.sub(" ", caption) for caption in captions]
    texts = iter(language.tokenize(captions))
    return {id: [replace(e, caption=next(texts)) for e in video] for id, video in events.items()}
