"""Two annotators' events are two references, and not one with twice the events."""

from vidcap.config.sections import Architecture
from vidcap.evaluation.dense_evaluation import score_dense, true_events
from vidcap.evaluation.results import Predictions
from vidcap.scoring.dense import Event, score_events

FIRST = {"v": [Event(0, 10, "a dog runs"), Event(10, 20, "a dog sleeps")]}
SECOND = {
    "v": [Event(0, 3, "a dog starts"), Event(3, 20, "it lies down")],
    "w": [Event(0, 5, "a cat eats")],
}


def test_one_annotators_times_are_perfect():
    clips = {
        f"{video}@{event.start}-{event.end}{label}": event
        for label, videos in {"#val_2": SECOND, "": FIRST}.items()
        for video, events in videos.items()
        for event in events
    }
    captions = {id: [event.caption] for id, event in clips.items()}
    spans = {id: (event.start, event.end) for id, event in clips.items()}
    found = true_events(captions, spans)
    assert found == SECOND | FIRST
    model = Architecture(name="predictions", settings={})
    predictions = Predictions(model=model, captions={}, events={"found": {"run": found}})
    (result,) = score_dense(predictions, captions, spans, "en").runs["found"]
    assert result.scores() == score_events(found, [FIRST, SECOND]).scores()
    assert result.scores()["Recall"] == result.scores()["Precision"] == 1
