"""The table of a user study: each system's mean ratings, and how far to trust them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np

from vidcap.report.tables import Table
from vidcap.study.files import Group, Key
from vidcap.study.raters import Rater

# The paper's name for each question.
COLUMNS = {"C1": "coherence", "C2": "relevance", "C3": "helpfulness", "C4": "human"}


def ratings_table(key: Key, raters: Sequence[Rater]) -> Table:
    """It names no rater, so that it can go into a paper as it is."""
    by_item: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    by_system: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for rater in raters:
        for (item, question), answer in rater.answers.items():
            by_item[item, question].append(answer)
            for system in key.items[item]:
                by_system[system, question].append(answer)
    rows = [
        [system, *(_mean(by_system[system, question]) for question in COLUMNS.values())]
        for system in key.systems
    ]
    counts, alphas = [], []
    for column, question in COLUMNS.items():
        sizes = [len(by_system[system, question]) for system in key.systems]
        counts.append(f"{column} {_range(sizes)}")
        # A caption that several systems wrote was rated once, so it is one unit.
        alpha = ordinal_alpha(by_item[item, question] for item in key.items)
        alphas.append(f"{column} {'undefined' if alpha is None else format(alpha, 'z.2f')}")
    notes = [
        "C1 coherence, C2 relevance, C3 helpfulness to a blind person: 1 to 5, higher is better.",
        "C4: the share of captions taken for a human's.",
        f"Raters: {_head_count(raters, 'rate')} for C1 to C3, "
        f"{_head_count(raters, 'guess')} for C4.",
        f"Answers behind each mean: {', '.join(counts)}.",
        "Agreement between raters (Krippendorff's alpha, ordinal; 1 is perfect, 0 is chance): "
        f"{', '.join(alphas)}.",
    ]
    if any(len(rater.files) > 1 for rater in raters):
        notes.append("A rater who sent several files counts once.")
    return Table("User study", ["Model", *COLUMNS], rows, notes)


def _mean(answers: Sequence[int]) -> str:
    return f"{fmean(answers):.2f}" if answers else "-"


def _range(sizes: Sequence[int]) -> str:
    least, most = min(sizes, default=0), max(sizes, default=0)
    return str(most) if least == most else f"{least} to {most}"


def _head_count(raters: Sequence[Rater], group: Group) -> str:
    counted = [rater for rater in raters if rater.group == group and rater.answers]
    partial = sum(len(rater.answers) < rater.asked for rater in counted)
    return f"{len(counted)} ({partial} partial)" if partial else str(len(counted))


def ordinal_alpha(units: Iterable[Sequence[int]]) -> float | None:
    """Krippendorff's alpha for ranked answers. With two choices it equals the nominal alpha.

    A unit holds the answers that different raters gave to one question, however many did.
    Alpha is undefined, and None, unless the units that were answered twice hold two values.
    """
    pairable = [unit for unit in units if len(unit) > 1]
    values = sorted({answer for unit in pairable for answer in unit})
    if len(values) < 2:
        return None
    counts = np.array([[unit.count(value) for value in values] for unit in pairable])
    totals = counts.sum(axis=0)
    # The ordinal distance of two values is the squared difference of their mean ranks.
    ranks = totals.cumsum() - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    # Both also pair each answer with itself, which adds nothing since that distance is zero.
    observed = counts.T @ (counts / (counts.sum(axis=1, keepdims=True) - 1))
    expected = np.outer(totals, totals) / (totals.sum() - 1)
    return float(1 - (observed * distances).sum() / (expected * distances).sum())
