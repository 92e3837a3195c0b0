"""Which system is best, for a reader who only glances at the page."""

from collections.abc import Mapping

from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.results import References
from vidcap.report.summary import Summary, summarise
from vidcap.scoring.intervals import FEWEST_FOR_AN_INTERVAL, LEAST_P

_SIGNIFICANCE_LEVEL = 0.05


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
