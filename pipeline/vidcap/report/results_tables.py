"""Laying out the results: our own tables, and the papers' with their figures beside ours."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from string import ascii_lowercase

from vidcap.catalog.backbones import family_of
from vidcap.catalog.published import PublishedRow, PublishedTable
from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.results import SplitResult
from vidcap.report.costs import Column
from vidcap.report.summary import Summary
from vidcap.report.tables import Table
from vidcap.scoring.choosing import metric_key
from vidcap.scoring.intervals import FEWEST_FOR_AN_INTERVAL, LEAST_P, RESAMPLES
from vidcap.scoring.metrics import CAPTION_METRICS, Metrics, corpus_scores, key_in_language
from vidcap.support.files import digest

Summaries = Mapping[str, Summary]

_WITHIN = "≈"


class _Marks:
    """Letters for the caveats of a table's rows."""

    def __init__(self) -> None:
        self._letters: dict[str, str] = {}

    def after(self, name: str, marks: Iterable[str]) -> str:
        letters = []
        for mark in marks:
            round, place = divmod(len(self._letters), 26)
            letters.append(self._letters.setdefault(mark, ascii_lowercase[place] * (round + 1)))
        return f"{name} ({', '.join(letters)})" if letters else name

    def notes(self) -> list[str]:
        return [f"({letter}) {mark}" for mark, letter in self._letters.items()]


def main_table(
    summaries: Summaries,
    data: DataCard,
    metrics: Sequence[str] = (),
    columns: Sequence[Column] = (),
) -> Table:
    """`metrics` are as `report.metrics` names them."""
    marks, rows = _Marks(), []
    shown = _shown(metrics, next(iter(summaries.values())).result.test)
    for name, summary in summaries.items():
        scores = (_score(summary, key) for key in shown)
        rows.append(
            [marks.after(name, summary.marks), *scores, *(column.cells[name] for column in columns)]
        )
    notes = [
        f"{_scale_note(shown)} With several seeds: their mean ± standard deviation.",
        *(column.note for column in columns),
        *marks.notes(),
    ]
    return Table(
        f"Test scores on {_data_name(data)}",
        ["Experiment", *(m.title for m in shown.values()), *(column.title for column in columns)],
        rows,
        [*notes, *_provenance(summaries.values(), data)],
    )


def validation_table(splits: Mapping[str, SplitResult], metrics: Sequence[str]) -> Table:
    shown = _shown(metrics, next(iter(splits.values())))
    scores = {name: split.scores() for name, split in splits.items()}
    return Table(
        "Validation scores",
        ["Experiment", *(metric.title for metric in shown.values())],
        [
            [name, *(f"{metric.scale * scores[name][key]:.1f}" for key, metric in shown.items())]
            for name in splits
        ],
    )


def checks_table(summaries: Summaries, against: str | None, data: DataCard) -> Table:
    marks, rows = _Marks(), []
    for name, summary in summaries.items():
        cider, paired = summary.scores["CIDEr"], ["", ""]
        if summary.difference:
            gap = summary.difference["CIDEr"]
            paired = [gap.as_difference, gap.p_text]
            if not summary.has_paired_test:
                paired = [f"{100 * gap.value:+.1f}", "-"]
        val = summary.result.val
        rows.append(
            [
                marks.after(name, summary.marks),
                f"[{100 * cider.low:.1f}, {100 * cider.high:.1f}]" if summary.has_interval else "-",
                *(paired if against else []),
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
        *[_too_few(data)] * any(map(_lacks_an_interval, summaries.values())),
        "Shuffled: each video is given another's features. Distinct: different captions. "
        "Words: their mean length.",
    ]
    return Table(
        f"How far to trust CIDEr-D on {_data_name(data)}",
        ["Experiment", "95% interval", *compared, "Shuffled", "Validation", "Distinct", "Words"],
        rows,
        [*notes, *marks.notes(), *_provenance(summaries.values(), data)],
    )


def category_table(summaries: Summaries, data: DataCard) -> Table:
    """A row for each category, and a column for each experiment."""
    ids_by_category: dict[str, set[str]] = {}
    for id, category in data.categories.items():
        ids_by_category.setdefault(category, set()).add(id)

    def cell(test: SplitResult, in_category: set[str]) -> str:
        if not (ids := [id for id in test.ids if id in in_category]):
            return "-"
        scores = (corpus_scores(run, test.metrics)["CIDEr"] for run in test.statistics(ids))
        return f"{100 * fmean(scores):.1f}"

    tests = [summary.result.test for summary in summaries.values()]
    scored = {id for test in tests for id in test.ids}
    rows = [
        [category, str(len(ids & scored)), *(cell(test, ids) for test in tests)]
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
        cells = [
            _beside_published(summary, metric, figure)
            for metric, figure in zip(paper.metrics, row.figures, strict=True)
        ]
        within = sum(_WITHIN in cell for cell in cells)
        published = sum(figure is not None for figure in row.figures)
        count = f"{within} of {published}" if summary and summary.has_interval else "-"
        caveats = [*summary.marks, *_differences(paper, row, summary, data)] if summary else []
        rows.append([marks.after(name, caveats), *cells, count])
    titles = {metric: CAPTION_METRICS[metric].title for metric in paper.metrics}
    notes = [
        f"Ours, then the published figure. {_WITHIN} means that it lies within our 95% interval, "
        "< that our whole interval is below it, and > that our whole interval is above it. A "
        "figure in brackets is not tested. A row with a letter is not comparable.",
        *_interval_widths(ours.values(), titles),
        *[_too_few(data)] * any(not summary.has_interval for summary in ours.values()),
        *marks.notes(),
        *_provenance(ours.values(), data),
    ]
    return Table(paper.title, ["Model", *titles.values(), "Within"], rows, notes)


def csv_rows(summaries: Summaries, data: DataCard) -> list[list[object]]:
    """Every figure, x 100, with a row for each experiment and metric."""
    header = (
        "experiment metric score seed_sd low high difference difference_low difference_high p notes"
    )
    rows: list[list[object]] = [[*header.split()]]
    for name, summary in summaries.items():
        caveats = [*summary.marks, *[_too_few(data)] * _lacks_an_interval(summary)]
        notes = " ".join([f"On {_data_name(data)}.", *caveats, *_provenance([summary], data)])
        for key, metric in summary.result.test.metrics.items():
            score, gap = summary.scores[key], summary.difference and summary.difference[key]
            tested = gap if summary.has_paired_test else None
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
    return f"Scores are x 100{', but ' * bool(others)}{', '.join(others)}."


def _lacks_an_interval(summary: Summary) -> bool:
    return not summary.has_interval or bool(summary.difference and not summary.has_paired_test)


def _too_few(data: DataCard) -> str:
    return (
        f"With fewer than {FEWEST_FOR_AN_INTERVAL} test {'files' if data.files else 'clips'} there "
        "is no interval or p-value, since resampling so few would claim too much."
    )


def _score(summary: Summary, metric: str) -> str:
    scale = summary.result.test.metrics[metric].scale
    seed_std = f" ± {scale * summary.seed_std[metric]:.1f}" if summary.seed_std else ""
    return f"{scale * summary.scores[metric].value:.1f}{seed_std}"


def _beside_published(summary: Summary | None, metric: str, figure: float | None) -> str:
    if summary is None or metric not in summary.scores:
        return f"- ({'-' if figure is None else figure})"
    score = summary.scores[metric]
    # The papers give one decimal, so the interval is rounded as they are.
    value, low, high = (round(100 * number, 1) for number in (score.value, score.low, score.high))
    if figure is None or not summary.has_interval:
        return f"{value} ({'-' if figure is None else figure})"
    return f"{value} {'<' if high < figure else '>' if low > figure else _WITHIN} {figure}"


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
    return [
        *filter(None, [data.overlap_note()]),
        *[f"Dropped from the annotations: {dropped}."] * bool(dropped),
        f"Signature: data:{data.signature}, features:{features}, {scorers}",
    ]
