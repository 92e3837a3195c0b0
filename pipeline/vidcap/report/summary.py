"""The figures and caveats of each experiment, and which of them leads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.results import References, Result, SplitResult
from vidcap.scoring.intervals import FEWEST_FOR_AN_INTERVAL, LEAST_P, Estimate, estimates
from vidcap.scoring.metrics import Scores, Statistics, corpus_scores, statistic_columns
from vidcap.scoring.scorer import Scorer
from vidcap.text.tokens import tokenize

_SIGNIFICANCE_LEVEL = 0.05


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


def lead(summaries: Mapping[str, Summary], data: DataCard, references: References | None) -> str:
    """Sentences on the best row, and on whether its lead over the next is chance."""
    if len(summaries) < 2:
        return ""
    ciders = {name: summary.scores["CIDEr"].value for name, summary in summaries.items()}
    first, second, *_ = sorted(ciders, key=lambda name: -ciders[name])
    highest = f"the highest CIDEr-D, {100 * ciders[first]:.1f}."
    if ciders[first] == ciders[second]:
        *tied, last = (name for name in ciders if ciders[name] == ciders[first])
        return f"{', '.join(tied)} and {last} share {highest}"
    results = {name: summaries[name].result for name in (first, second)}
    paired = summarise(results, second, data, references)[first]
    sentences = [f"{first} has {highest}", _paired_test(paired, second, summaries[second], data)]
    if summaries[first].marks or summaries[second].marks:
        sentences.append("Read the lettered notes on these rows before quoting that.")
    return " ".join(sentences)


def _paired_test(paired: Summary, name: str, runner_up: Summary, data: DataCard) -> str:
    if paired.difference is None:
        return f"It has no clip in common with the next, {name}, so they cannot be compared."
    gap = paired.difference["CIDEr"]
    ours, theirs = set(paired.result.test.ids), set(runner_up.result.test.ids)
    subject = "It" if ours == theirs else f"On the {len(ours & theirs)} clips that both have, it"
    verb = "trails" if gap.value < 0 else "leads"
    margin = f"{subject} {verb} the next, {name}, by {abs(100 * gap.value):.1f}"
    if not gap.has_interval:
        return (
            f"{margin}. With fewer than {FEWEST_FOR_AN_INTERVAL} test "
            f"{'files' if data.files else 'clips'}, no test can say whether that is chance."
        )
    verdict = "is beyond chance" if gap.p < _SIGNIFICANCE_LEVEL else "could be chance"
    p = f"p = {gap.p_text}" if gap.p > LEAST_P else f"p {gap.p_text}"
    return (
        f"{margin}, which {verdict} ({p}). "
        "The test covers the choice of clips, and not the luck of the seeds."
    )
