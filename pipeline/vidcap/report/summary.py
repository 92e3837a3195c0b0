"""The figures and caveats of each experiment."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.results import References, Result, SplitResult
from vidcap.scoring.intervals import Estimate, estimates
from vidcap.scoring.metrics import Scores, Statistics, corpus_scores, statistic_columns
from vidcap.scoring.scorer import Scorer
from vidcap.text.tokens import tokenize


@dataclass(frozen=True)
class Summary:
    result: Result
    scores: dict[str, Estimate]
    seed_std: Scores | None  # the standard deviation over seeds
    difference: dict[str, Estimate] | None  # from the row that others are tested against
    distinct: float
    length: float
    shuffled: float
    marks: list[str]

    @property
    def has_interval(self) -> bool:
        return self.scores["CIDEr"].has_interval


def summarise(
    results: Mapping[str, Result],
    against: str | None,
    data: DataCard,
    references: References | None = None,
) -> dict[str, Summary]:
    """Of the experiments that have test scores."""
    baseline = results[against].test if against else SplitResult()
    return {
        name: _summary(result, SplitResult() if name == against else baseline, data, references)
        for name, result in results.items()
        if result.test
    }


def _summary(
    result: Result, baseline: SplitResult, data: DataCard, references: References | None
) -> Summary:
    test, metrics = result.test, result.test.metrics
    statistics = test.statistics()
    run_scores = [corpus_scores(run, metrics) for run in statistics]
    seed_std = difference = None
    if len(run_scores) > 1:
        seed_std = {key: float(np.std([run[key] for run in run_scores], ddof=1)) for key in metrics}
    shared = sorted(set(test.ids) & set(baseline.ids))
    files, shared_files = ([data.files.get(id, id) for id in ids] for ids in (test.ids, shared))
    if shared:
        ours, theirs = (_statistics_among(shared, split, references) for split in (test, baseline))
        difference = estimates(ours, theirs, shared_files, metrics)
    marks = _marks(result, data)
    length = _mean_length(caption for run in test.runs for caption in run.captions)
    if references and length > 2 * _mean_length(t for id in test.ids for t in references[id]):
        marks.append(
            "Its captions are more than twice as long as the references, so CIDEr-D's penalty for "
            "length decides that score."
        )
    if shared and test.ids != baseline.ids:
        marks.append(f"Its paired test is on the {len(shared)} clips that both rows have.")
    return Summary(
        result,
        estimates(statistics, (), files, metrics),
        seed_std,
        difference,
        distinct=float(np.mean([len(set(run.captions)) for run in test.runs])),
        length=length,
        shuffled=float(np.mean([run.shuffled_cider for run in test.runs])),
        marks=marks,
    )


def _mean_length(captions: Iterable[str]) -> float:
    return float(np.mean([len(tokenize(caption)) for caption in captions]))


def _statistics_among(
    ids: list[str], split: SplitResult, references: References | None
) -> list[Statistics]:
    """CIDEr-D weighs n-grams by the set scored, so for fewer clips it is measured again."""
    statistics = split.statistics(ids)
    if references and len(ids) < len(split.ids):
        cider = split.metrics["CIDEr"]
        scorer = Scorer({id: references[id] for id in ids}, {"CIDEr": cider})
        systems = [dict(zip(split.ids, run.captions, strict=True)) for run in split.runs]
        for run, scored in zip(statistics, scorer.score(systems), strict=True):
            run[:, statistic_columns(split.metrics)[cider.statistic]] = scored.statistics
    return statistics


def _marks(result: Result, data: DataCard) -> list[str]:
    """What a reader must know before quoting a row."""
    used = {"train": result.train_clips, "val": len(result.val.ids)} if result.train_clips else {}
    used["test"] = len(result.test.ids)
    coverage = ", ".join(f"{used[split]} of {data.clips[split]} {split}" for split in used)
    marks = {
        f"A subset of the clips: {coverage}.": not used.items() <= data.clips.items(),
        "RANDOM backbone weights: the scores mean nothing.": any(
            recipe.weights == "random" for recipe in result.recipes.values()
        ),
        "The seeds are one ensemble.": result.test.runs[0].name == "ensemble",
        "The captions are not in the Latin script: BLEU, ROUGE-L and CIDEr-D count words or, "
        "where there are no spaces, characters.": not result.test.is_latin,
        "The captions are not in English, so chrF takes the place of METEOR.": (
            not result.test.is_english
        ),
    }
    return [*(mark for mark, holds in marks.items() if holds), *result.marks]
