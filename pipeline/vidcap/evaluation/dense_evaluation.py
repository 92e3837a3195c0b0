"""Scoring an experiment's events against a split's timed captions."""

from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path

from vidcap.evaluation.results import DenseSplit, EventsByVideo, Predictions, References
from vidcap.media.jobs import Span
from vidcap.reading.names import without_label, without_span
from vidcap.scoring.dense import Event, score_events
from vidcap.support.files import write_json


def true_events(captions: References, spans: Mapping[str, Span]) -> EventsByVideo:
    """Each video's events, as its first annotator has them."""
    return dict(sorted(ChainMap(*_by_annotator(captions, spans)).items()))


def _by_annotator(captions: References, spans: Mapping[str, Span]) -> list[EventsByVideo]:
    """A label such as `#val_2` marks another annotator, and so does an event's further caption.

    An event that has fewer captions than the others repeats its own.
    """
    ids_by_label: dict[str, list[str]] = {}
    for id in sorted(captions.keys() & spans.keys(), key=lambda id: (spans[id], id)):
        if captions[id]:
            ids_by_label.setdefault(id.removeprefix(without_label(id)), []).append(id)
    annotators = []
    for _, ids in sorted(ids_by_label.items()):
        for number in range(max(len(captions[id]) for id in ids)):
            events: EventsByVideo = {}
            for id in ids:
                event = Event(*spans[id], captions[id][number % len(captions[id])])
                events.setdefault(without_span(id), []).append(event)
            annotators.append(dict(sorted(events.items())))
    return annotators


def score_dense(
    predictions: Predictions, captions: References, spans: Mapping[str, Span], language: str
) -> DenseSplit | None:
    """Videos that have no features are left out, as clips are."""
    found = next(iter(predictions.events["found"].values()))
    captions = {id: texts for id, texts in captions.items() if without_span(id) in found}
    if not (true := true_events(captions, spans)):
        return None
    references = _by_annotator(captions, spans)
    return DenseSplit(
        runs={
            cutting: [score_events(events, references, language) for events in runs.values()]
            for cutting, runs in predictions.events.items()
        },
        true=true,
        found={video: found[video] for video in true},
    )


def write_found(folder: Path, predictions: Predictions, test: References) -> None:
    """The test videos' events, in the layout of the ActivityNet challenge."""
    videos = set(map(without_span, test))
    for run, events in predictions.events["found"].items():
        results = {
            video: [{"timestamp": [e.start, e.end], "sentence": e.caption} for e in found]
            for video, found in events.items()
            if video in videos
        }
        write_json(folder / "events" / f"{run}.json", {"results": results})
