"""Writing everything in `reports/`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vidcap.catalog.published import TABLES
from vidcap.config.sections import ReportParams
from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.results import References, Result
from vidcap.extraction.stores import Videos
from vidcap.report.costs import Column, cost_columns
from vidcap.report.curves import charts, curve_pictures, mean_curve, pens
from vidcap.report.dense_report import dense_tables, timelines
from vidcap.report.gallery import gallery
from vidcap.report.pages import TEMPLATES, data_address, write_page
from vidcap.report.previews import FOLDER, write_playable_clips
from vidcap.report.results_tables import (
    Summaries,
    category_table,
    checks_table,
    csv_rows,
    main_table,
    published_table,
)
from vidcap.report.streams import stream_tables
from vidcap.report.summary import lead, summarise
from vidcap.report.tables import Table, to_latex, to_markdown
from vidcap.support.csv_text import to_csv
from vidcap.support.files import write_json, write_text
from vidcap.training.curves import kept_epochs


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
    _write_page(folder, tables, results, params, references, videos)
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


def _write_page(
    folder: Path,
    tables: Sequence[Table],
    results: Mapping[str, Result],
    params: ReportParams,
    references: References,
    videos: Videos,
) -> None:
    """`index.html`: the tables with a guide to them, the training curves, and the test clips."""
    pictures = curve_pictures(results)
    whole = videos.whole() if any(result.dense for result in results.values()) else Videos({}, {})
    long_videos = timelines(results, whole)
    write_page(
        folder / "index.html",
        TEMPLATES / "report.html",
        tables=list(_explained_once(tables)),
        against=params.against,
        charts=charts(results),
        pictures={title: data_address(svg, "svg+xml") for title, svg in pictures.items()},
        pens=pens(results),
        kept={name: kept_epochs(result.curves) for name, result in results.items()},
        validation={name: result.val.scores().get("CIDEr") for name, result in results.items()},
        systems=[name for name, result in results.items() if result.test],
        clips=gallery(results, references, videos),
        has_support=any(
            result.test and result.test.runs[0].word_support for result in results.values()
        ),
        timelines=[{"id": id, **timeline} for id, timeline in long_videos.items()],
        can_play=params.play_clips,
    )
    ids = sorted({id for result in results.values() for id in result.test.ids} | {*long_videos})
    videos = replace(
        videos, hashes={**videos.hashes, **whole.hashes}, paths={**videos.paths, **whole.paths}
    )
    write_playable_clips(folder / FOLDER, ids if params.play_clips else [], videos)


def _explained_once(tables: Sequence[Table]) -> Iterator[Table]:
    """Each keeps the meanings that no earlier table has."""
    explained: set[str] = set()
    for table in tables:
        meanings = {term: text for term, text in table.meanings.items() if term not in explained}
        explained.update(meanings)
        yield replace(table, meanings=meanings)
