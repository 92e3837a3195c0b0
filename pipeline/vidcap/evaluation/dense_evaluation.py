"""Scoring an experiment's events against a split's timed captions."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from vidcap.evaluation.results import DenseSplit, EventsByVideo, Predictions
from vidcap.media.jobs import Span
from vidcap.reading.names import without_span
from vidcap.scoring.dense import Event, score_events
from vidcap.support.files import write_json

Captions = Mapping[str, Sequence[str]]  # by clip


def true_events(captions: Captions, spans: Mapping[str, Span], number: int = 0) -> EventsByVideo:
    """The timed clips, each with its caption of that number. One that has fewer repeats its own."""
    events: EventsByVideo = {}
    for id in sorted(captions.keys() & spans.keys(), key=lambda id: (spans[id], id)):
        if texts := captions[id]:
            event = Event(*spans[id], texts[number % len(texts)])
            events.setdefault(without_span(id), []).append(event)
    return dict(sorted(events.items()))


def score_dense(
    predictions: Predictions, captions: Captions, spans: Mapping[str, Span], language: str
) -> DenseSplit | None:
    """Videos that have no features are left out, as clips are."""
    found = next(iter(predictions.events["found"].values()))
    captions = {id: texts for id, texts in captions.items() if without_span(id) in found}
    if not (true := true_events(captions, spans)):
        return None
    # Several captions of one event count as the files of several annotators do.
    annotators = max(map(len, captions.values()))
    references = [true_events(captions, spans, number) for number in range(annotators)]
    return DenseSplit(
        runs={
            cutting: [score_events(events, references, language) for events in runs.values()]
            for cutting, runs in predictions.events.items()
        },
        true=true,
        found={video: found[video] for video in true},
    )


def write_found(folder: Path, predictions: Predictions, test: Captions) -> None:
    """The test videos' events, in the layout of the ActivityNet challenge."""
    videos = set(map(without_span, test))
    for run, events in predictions.events["found"].items():
        results = {
            video: [{"timestamp": [e.start, e.end], "sentence": e.caption} for e in found]
            for video, found in events.items()
            if video in videos
        }
        write_json(folder / "events" / f"{run}.json", {"results": results})
