"""What the stages hand on: captions from `decode` to `evaluate`, and scores to `report`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from vidcap.config.sections import Architecture
from vidcap.scoring.choosing import metrics_with
from vidcap.scoring.dense import DenseResult, Event
from vidcap.scoring.meaning import WordSupport
from vidcap.scoring.metrics import Metrics, Scores, Statistics, corpus_scores, metrics_in_language
from vidcap.store.recipe import Recipe
from vidcap.support.files import write_json, write_text
from vidcap.support.strict import Strict
from vidcap.training.curves import Epoch

Cutting = Literal["found", "equal", "scenes", "given"]  # how a long video is cut into events
EventsByVideo = dict[str, list[Event]]
References = Mapping[str, Sequence[str]]  # by clip


class ModelFacts(Strict):
    """What the report will say of an experiment's model."""

    model: Architecture
    recipes: dict[str, Recipe] = {}
    train_clips: int = 0
    curves: tuple[Epoch, ...] = ()
    parameters: int | None = None
    marks: tuple[str, ...] = ()  # what a reader must know before quoting its scores


class Predictions(ModelFacts):
    captions: dict[str, dict[str, str]]  # by seed or ensemble, and then by `stored_id`
    # By run, and then by the one stream that is shuffled.
    shuffled: dict[str, dict[str, dict[str, str]]] = {}
    events: dict[Cutting, dict[str, EventsByVideo]] = {}  # with `events: found`; then by run


class Run(Strict):
    """One seed's captions of one split, or the ensemble's."""

    name: str
    captions: list[str]
    statistics: list[list[float]]
    shuffled_cider: float
    cider_by_shuffled_stream: dict[str, list[float]] = {}  # of each clip
    word_support: list[WordSupport] | None = None  # of each caption, if Support is measured


class SplitResult(Strict):
    """It is empty, and false, where there are no references or no captions."""

    ids: list[str] = []
    signature: str = ""
    runs: list[Run] = []
    further_metrics: tuple[str, ...] = ()  # their statistics follow those of the papers' metrics
    is_english: bool = True
    is_latin: bool = True  # the references' script

    def __bool__(self) -> bool:
        return bool(self.ids)

    @property
    def metrics(self) -> Metrics:
        return metrics_in_language(metrics_with(self.further_metrics), self.is_english)

    def statistics(self, ids: list[str] | None = None) -> list[Statistics]:
        """Each run's, for all videos or for those given."""
        places = {id: place for place, id in enumerate(self.ids)}
        rows = [places[id] for id in ids or self.ids]
        return [np.array(run.statistics)[rows] for run in self.runs]

    def scores(self) -> Scores:
        """The mean over runs."""
        runs = [corpus_scores(run, self.metrics) for run in self.statistics()]
        return {key: float(np.mean([run[key] for run in runs])) for key in self.metrics if runs}


class DenseSplit(Strict):
    """The dense scores of one split's long videos."""

    runs: dict[Cutting, list[DenseResult]]
    true: EventsByVideo  # with each event's first caption
    found: EventsByVideo  # by the first run

    def scores(self, cutting: Cutting) -> Scores:
        """The mean over runs."""
        runs = [run.scores() for run in self.runs[cutting]]
        return {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}


class Result(ModelFacts):
    val: SplitResult
    test: SplitResult
    also_test: dict[str, SplitResult] = {}
    dense: dict[str, DenseSplit] = {}  # of val and test, with `events: found`

    def on(self, test_set: str) -> "Result":
        """With one of `also_test` in the place of the test split."""
        return self.model_copy(update={"test": self.also_test.get(test_set, SplitResult())})

    def write(self, folder: Path) -> None:
        write_text(folder / "result.json", self.model_dump_json())
        splits = {"val": self.val, "test": self.test, **self.also_test}
        write_json(folder / "scores.json", {name: split.scores() for name, split in splits.items()})
        for test_set, split in {"": self.test, **self.also_test}.items():
            for run in split.runs:
                pairs = zip(split.ids, run.captions, strict=True)
                predictions = [{"image_id": id, "caption": caption} for id, caption in pairs]
                write_json(folder / "captions" / test_set / f"{run.name}.json", predictions)

    @classmethod
    def read(cls, folder: Path) -> "Result":
        return cls.model_validate_json((folder / "result.json").read_bytes())
