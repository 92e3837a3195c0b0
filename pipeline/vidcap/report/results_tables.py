"""Laying out the results: our own tables, and the papers' with their figures beside ours."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from string import ascii_lowercase

from vidcap.catalog.backbones import family_of
from vidcap.catalog.published import PublishedRow, PublishedTable
from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.results import SplitResult
from vidcap.report.costs import Column
from vidcap.report.glossary import check_meanings, metric_meanings
from vidcap.report.summary import Summary
from vidcap.report.tables import Blank, Cell, Score, Table, with_best
from vidcap.scoring.choosing import metric_key
from vidcap.scoring.intervals import FEWEST_FOR_AN_INTERVAL, LEAST_P, RESAMPLES
from vidcap.scoring.metrics import CAPTION_METRICS, Metrics, corpus_scores, key_in_language
from vidcap.support.files import digest
from vidcap.support.plugins import is_plugin

Summaries = Mapping[str, Summary]

_WITHIN = "≈"


class _Marks:
    """Letters for the caveats of a table's rows."""

    def __init__(self) -> None:
        self._letters: dict[str, str] = {}

    def lettered(self, name: str, marks: Iterable[str]) -> str:
        letters = []
        for mark in marks:
            repeats, place = divmod(len(self._letters), 26)
            letters.append(self._letters.setdefault(mark, ascii_lowercase[place] * (repeats + 1)))
        return f"{name} ({', '.join(letters)})" if letters else name

    def notes(self) -> list[str]:
        return [f"({letter}) {mark}" for mark, letter in self._letters.items()]


def main_table(
    summaries: Summaries,
    data: DataCard,
    metrics: Sequence[str] = (),
    columns: Sequence[Column] = (),
    lead: str = "",
) -> Table:
    """`metrics` are as `report.metrics` names them."""
    marks, shown = _Marks(), _shown(metrics, next(iter(summaries.values())).result.test)
    by_column: list[Sequence[Cell]] = [
        [marks.lettered(name, summaries[name].marks) for name in summaries]
    ]
    for key in shown:
        scores = [_score(summary, key) for summary in summaries.values()]
        # A user's own metric, such as a length, need not be better for being higher.
        by_column.append(scores if is_plugin(key) else with_best(scores))
    by_column += [[column.cells[name] for name in summaries] for column in columns]
    notes = [
        f"{_scale_note(shown)} With several seeds: their mean ± standard deviation.",
        *(column.note for column in columns),
        *marks.notes(),
    ]
    return Table(
        f"Test scores on {_data_name(data)}",
        ["Experiment", *(m.title for m in shown.values()), *(column.title for column in columns)],
        list(zip(*by_column, strict=True)),
        [*notes, *_provenance(summaries.values(), data)],
        metric_meanings(shown),
        lead,
    )


def validation_table(splits: Mapping[str, SplitResult], metrics: Sequence[str]) -> Table:
    shown = _shown(metrics, next(iter(splits.values())))
    scores = {name: split.scores() for name, split in splits.items()}
    return Table(
        "Validation scores",
        ["Experiment", *(metric.title for metric in shown.values())],
        [
            [name, *(Score(metric.scale * scores[name][key]) for key, metric in shown.items())]
            for name in splits
        ],
    )


def checks_table(summaries: Summaries, against: str | None, data: DataCard) -> Table:
    marks, rows = _Marks(), []
    for name, summary in summaries.items():
        cider, val = summary.scores["CIDEr"], summary.result.val
        rows.append(
            [
                marks.lettered(name, summary.marks),
                cider.as_interval,
                *(_paired_test(summary, name == against) if against else []),
                f"{100 * summary.shuffled:.1f}",
                f"{100 * val.scores()['CIDEr']:.1f}" if val else "-",
                f"{summary.distinct:.0f}",
                f"{summary.length:.1f}",
            ]
        )
    compared = [f"Minus {against}", "p"] if against else []
    drawn = "files, each with all its clips" if data.files else "videos"
    notes = [
        f"Intervals{' and the paired test' if against else ''} come from {RESAMPLES} resamples of "
        f"the test {drawn}; results.csv has them for every metric.",
        *_too_few(summaries.values(), data),
        "Shuffled: each video is given another's features. Distinct: different captions. "
        "Words: their mean length.",
    ]
    return Table(
        f"How far to trust CIDEr-D on {_data_name(data)}",
        ["Experiment", "95% interval", *compared, "Shuffled", "Validation", "Distinct", "Words"],
        rows,
        [*notes, *marks.notes(), *_provenance(summaries.values(), data)],
        check_meanings(against),
    )


def _paired_test(summary: Summary, is_baseline: bool) -> list[Cell]:
    """The difference from the baseline, and its p."""
    if not summary.difference:
        return [Blank("baseline" if is_baseline else "no clips in common"), Blank("-")]
    gap = summary.difference["CIDEr"]
    return [gap.as_difference, gap.p_text]


def category_table(summaries: Summaries, data: DataCard) -> Table:
    """A row for each category, and a column for each experiment."""
    ids_by_category: dict[str, set[str]] = {}
    for id, category in data.categories.items():
        ids_by_category.setdefault(category, set()).add(id)

    def cell(test: SplitResult, in_category: set[str]) -> Cell:
        if not (ids := [id for id in test.ids if id in in_category]):
            return "-"
        scores = (corpus_scores(run, test.metrics)["CIDEr"] for run in test.statistics(ids))
        return Score(100 * fmean(scores))

    tests = [summary.result.test for summary in summaries.values()]
    scored = {id for test in tests for id in test.ids}
    rows = [
        [category, str(len(ids & scored)), *with_best([cell(test, ids) for test in tests])]
        for category, ids in sorted(ids_by_category.items())
        if ids & scored
    ]
    return Table(
        f"CIDEr-D by category on {_data_name(data)}",
        ["Category", "Clips", *summaries],
        rows,
        ["N-grams keep the weights of the whole test set. Few clips give noisy scores."],
    )


def published_table(paper: PublishedTable, ours: Summaries, data: DataCard) -> Table:
    """`ours` is by the paper's names for its rows."""
    marks, rows = _Marks(), []
    for name, row in paper.rows.items():
        summary = ours.get(name)
        figures = list(zip(paper.metrics, row.figures, strict=True))
        cells = [_beside_published(summary, metric, figure) for metric, figure in figures]
        within = sum(_relation(summary, metric, figure) == _WITHIN for metric, figure in figures)
        published = sum(figure is not None for figure in row.figures)
        count = f"{within} of {published}" if summary and summary.has_interval else "-"
        caveats = [*summary.marks, *_differences(paper, row, summary, data)] if summary else []
        rows.append([marks.lettered(name, caveats), *cells, count])
    metrics = {key: CAPTION_METRICS[key] for key in paper.metrics}
    titles = {key: metric.title for key, metric in metrics.items()}
    notes = [
        f"Ours, then the published figure. {_WITHIN} means that it lies within our 95% interval, "
        "< that our whole interval is below it, and > that our whole interval is above it. A "
        "figure in brackets is not tested. A row with a letter is not comparable.",
        *_interval_widths(ours.values(), titles),
        *_too_few([summary for summary in ours.values() if not summary.has_interval], data),
        *marks.notes(),
        *_provenance(ours.values(), data),
    ]
    return Table(
        paper.title, ["Model", *titles.values(), "Within"], rows, notes, metric_meanings(metrics)
    )


def csv_rows(summaries: Summaries, data: DataCard) -> list[list[object]]:
    """Every figure, x 100, with a row for each experiment and metric."""
    header = (
        "experiment metric score seed_sd low high difference difference_low difference_high p notes"
    )
    rows: list[list[object]] = [[*header.split()]]
    for name, summary in summaries.items():
        caveats = [*summary.marks, *_too_few([summary], data)]
        notes = " ".join([f"On {_data_name(data)}.", *caveats, *_provenance([summary], data)])
        for key, metric in summary.result.test.metrics.items():
            score, gap = summary.scores[key], summary.difference and summary.difference[key]
            tested = gap if gap and gap.has_interval else None
            figures = [score.value, summary.seed_std[key] if summary.seed_std else None]
            figures += [score.low, score.high] if summary.has_interval else [None, None]
            figures += [gap.value if gap else None]
            figures += [tested.low, tested.high] if tested else [None, None]
            scaled = [
                None if value is None else round(metric.scale * value, 3) for value in figures
            ]
            floor = f"p {tested.p_text}. " if tested and tested.p <= LEAST_P else ""
            rows.append(
                [name, metric.title, *scaled, round(tested.p, 4) if tested else None, floor + notes]
            )
    return rows


def _shown(names: Sequence[str], split: SplitResult) -> Metrics:
    keys = (
        key_in_language(metric_key(name), split.is_english) for name in names or CAPTION_METRICS
    )
    return {key: split.metrics[key] for key in keys}


def _scale_note(metrics: Metrics) -> str:
    others = [
        f"{metric.title} x {metric.scale:g}" for metric in metrics.values() if metric.scale != 100
    ]
    return f"Scores are x 100, but {', '.join(others)}." if others else "Scores are x 100."


def _too_few(summaries: Iterable[Summary], data: DataCard) -> list[str]:
    """A note, if a row lacks its interval or its paired test."""
    # A paired test has no more clips than its row.
    if all((row.difference or row.scores)["CIDEr"].has_interval for row in summaries):
        return []
    return [
        f"With fewer than {FEWEST_FOR_AN_INTERVAL} test {'files' if data.files else 'clips'} there "
        "is no interval or p-value, since resampling so few would claim too much."
    ]


def _score(summary: Summary, metric: str) -> Score:
    scale = summary.result.test.metrics[metric].scale
    spread = scale * summary.seed_std[metric] if summary.seed_std else None
    return Score(scale * summary.scores[metric].value, spread)


def _beside_published(summary: Summary | None, metric: str, figure: float | None) -> str:
    score = summary.scores.get(metric) if summary else None
    ours = Score(100 * score.value) if score else "-"
    if relation := _relation(summary, metric, figure):
        return f"{ours} {relation} {figure}"
    return f"{ours} ({'-' if figure is None else figure})"


def _relation(summary: Summary | None, metric: str, figure: float | None) -> str | None:
    """The sign between our interval and a published figure, if it can be tested."""
    if figure is None or not (summary and summary.has_interval and metric in summary.scores):
        return None
    score = summary.scores[metric]
    # The papers give one decimal, so the interval is rounded as they are.
    low, high = round(100 * score.low, 1), round(100 * score.high, 1)
    return "<" if high < figure else ">" if low > figure else _WITHIN


def _interval_widths(summaries: Iterable[Summary], titles: Mapping[str, str]) -> list[str]:
    """To lie within a wide interval says little."""
    rows = [summary.scores for summary in summaries if summary.has_interval]
    if not rows or titles.keys().isdisjoint(rows[0]):
        return []
    widths = ", ".join(
        f"{100 * max(row[key].high - row[key].low for row in rows) / 2:.1f} for {title}"
        for key, title in titles.items()
        if key in rows[0]
    )
    return [
        f"The widest intervals are ± {widths}; results.csv has each. They cover the choice of "
        "test clips, and not the luck of the seeds, ours or the paper's."
    ]


def _data_name(data: DataCard) -> str:
    names = {"demo": "the SYNTHETIC demo data", "table": "the captions table"}
    kind = names.get(data.format, f"the {data.format} data")
    return f"{data.name} ({kind})" if data.name else kind


def _differences(
    paper: PublishedTable, row: PublishedRow, summary: Summary, data: DataCard
) -> list[str]:
    backbones = sorted({recipe.backbone for recipe in summary.result.recipes.values()})
    ours, theirs = " + ".join(backbones), " + ".join(row.features)
    same_split = (data.clips["train"], data.clips["test"]) == paper.clips
    differences = {
        f"Other features: {ours}, where the paper has {theirs}.": (
            bool(backbones) and set(map(family_of, backbones)) != set(row.features)
        ),
        "Other data, or another split, than the paper's.": data.format != paper.dataset
        or not same_split,
        "Charades' public captions and our validation clips are not the paper's.": (
            data.format == "charades"
        ),
    }
    return [difference for difference, holds in differences.items() if holds]


def _provenance(summaries: Iterable[Summary], data: DataCard) -> list[str]:
    results = [summary.result for summary in summaries]
    features = digest(sorted({recipe.key for r in results for recipe in r.recipes.values()}))[:8]
    scorers = " and ".join(sorted({r.test.signature.replace("|", ", ") for r in results}))
    dropped = ", ".join(f"{count} {what}" for what, count in data.dropped.items())
    notes = [
        data.overlap_note(),
        f"Dropped from the annotations: {dropped}." if dropped else "",
        f"Signature: data:{data.signature}, features:{features}, {scorers}",
    ]
    return [note for note in notes if note]
