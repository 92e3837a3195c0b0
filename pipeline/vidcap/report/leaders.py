"""Which system is best, for a reader who only glances at the page."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from vidcap.datasets.dataset import DataCard
from vidcap.report.summary import References, Summary, summarise
from vidcap.report.tables import Cell, Table
from vidcap.scoring.intervals import FEWEST_FOR_AN_INTERVAL, LEAST_P
from vidcap.support.plugins import is_plugin

_SIGNIFICANCE_LEVEL = 0.05


def with_leaders(
    table: Table, summaries: Mapping[str, Summary], data: DataCard, references: References | None
) -> Table:
    """The main table, with each metric's best score and a sentence on the best row's lead."""
    if len(summaries) < 2:
        return table
    # A user's own metric, such as a length, need not be better for being higher.
    titles = {
        metric.title
        for summary in summaries.values()
        for key, metric in summary.result.test.metrics.items()
        if not is_plugin(key)
    }
    columns = [
        [(row, column) for row in range(len(table.rows))]
        for column, title in enumerate(table.header)
        if title in titles
    ]
    return replace(table, best=_highest(table, columns), lead=_lead(summaries, data, references))


def with_category_leaders(table: Table) -> Table:
    """Here each row is a contest. Its first two cells are the category and its size."""
    rows = [
        [(row, column) for column in range(2, len(table.header))] for row in range(len(table.rows))
    ]
    return replace(table, best=_highest(table, rows))


def _highest(table: Table, contests: Iterable[list[Cell]]) -> frozenset[Cell]:
    """Figures are compared as printed, so that two which read the same are marked the same."""
    best: set[Cell] = set()
    for cells in contests:
        scores = {
            (row, column): float(figure[0])
            for row, column in cells
            if (figure := re.match(r"-?\d+\.\d+", table.rows[row][column]))
        }
        if len(set(scores.values())) > 1:
            best |= {cell for cell, score in scores.items() if score == max(scores.values())}
    return frozenset(best)


def _lead(summaries: Mapping[str, Summary], data: DataCard, references: References | None) -> str:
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
    if not paired.has_paired_test:
        return (
            f"{margin}. With fewer than {FEWEST_FOR_AN_INTERVAL} test "
            f"{'files' if data.files else 'clips'}, no test can say whether that is chance."
        )
    verdict = "is beyond chance" if gap.p < _SIGNIFICANCE_LEVEL else "could be chance"
    return (
        f"{margin}, which {verdict} (p {'= ' * (gap.p > LEAST_P)}{gap.p_text}). "
        "The test covers the choice of clips, and not the luck of the seeds."
    )
