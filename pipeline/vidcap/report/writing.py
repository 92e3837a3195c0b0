"""Writing everything in `reports/`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from vidcap.catalog.published import TABLES
from vidcap.config.sections import ReportParams
from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.results import References, Result
from vidcap.extraction.stores import Videos
from vidcap.report.costs import Column, cost_columns
from vidcap.report.curves import mean_curve
from vidcap.report.dense_report import dense_tables
from vidcap.report.lead import lead
from vidcap.report.report_page import write_report_page
from vidcap.report.results_tables import (
    Summaries,
    category_table,
    checks_table,
    csv_rows,
    main_table,
    published_table,
)
from vidcap.report.streams import stream_tables
from vidcap.report.summary import summarise
from vidcap.report.tables import Table, to_latex, to_markdown
from vidcap.support.csv_text import to_csv
from vidcap.support.files import write_json, write_text


def write_report(
    folder: Path,
    results: Mapping[str, Result],
    params: ReportParams,
    data: DataCard,
    references: References,
    videos: Videos,
    *,
    training_seconds: Mapping[str, float] | None = None,
    other_references: Mapping[str, References] | None = None,
) -> str:
    """Return the tables as Markdown."""
    columns = cost_columns(params.columns, results, training_seconds or {})
    summaries = summarise(results, params.against, data, references)
    tables = _tables_of(summaries, params, data, columns, references)
    tables += stream_tables(summaries, data)
    tables += dense_tables(results, "test")
    figures = csv_rows(summaries, data)
    for name, card in data.also_test.items():
        on_this_set = {experiment: result.on(name) for experiment, result in results.items()}
        its_references = (other_references or {}).get(name)
        others = summarise(on_this_set, params.against, card, its_references)
        tables += _tables_of(others, params, card, (), its_references)
        by_row = {f"{experiment} on {name}": summary for experiment, summary in others.items()}
        figures += csv_rows(by_row, card)[1:]
    for key, rows in params.tables.items():
        ours = {row: summaries[name] for row, name in rows.items() if name in summaries}
        tables.append(published_table(TABLES[key], ours, data))
    markdown = "\n".join(map(to_markdown, tables))
    write_text(folder / "results.md", markdown)
    write_text(folder / "results.tex", "\n".join(map(to_latex, tables)))
    write_text(folder / "results.csv", to_csv(figures))
    write_json(folder / "results.json", {name: _test_scores(r) for name, r in results.items()})
    for name, result in results.items():
        write_json(folder / "curves" / f"{name}.json", mean_curve(result))
    write_report_page(folder, tables, results, params, references, videos)
    return markdown


def _tables_of(
    summaries: Summaries,
    params: ReportParams,
    data: DataCard,
    columns: Sequence[Column],
    references: References | None,
) -> list[Table]:
    """One test set's."""
    if not summaries:
        name = data.name or "test"
        why = (
            "No experiment has captions of its clips."
            if data.captions["test"]
            else f"It has no references. Its captions: results/EXPERIMENT/submissions/{name}/."
        )
        return [Table(f"No scores on {name}", ["Clips"], [[str(data.clips["test"])]], [why])]
    against = params.against if params.against in summaries else None
    tables = [
        main_table(summaries, data, params.metrics, columns, lead(summaries, data, references)),
        checks_table(summaries, against, data),
    ]
    if params.by_category and data.categories:
        tables.append(category_table(summaries, data))
    return tables


def _test_scores(result: Result) -> dict[str, object]:
    others = {name: split.scores() for name, split in result.also_test.items() if split}
    if dense := result.dense.get("test"):
        others["dense"] = dense.scores("found")
    return {**result.test.scores(), **others}
