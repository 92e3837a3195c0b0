"""`index.html`: the tables with a guide to them, the training curves, and the test clips."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vidcap.config.sections import ReportParams
from vidcap.evaluation.results import References, Result
from vidcap.extraction.stores import Videos
from vidcap.report.curves import charts, curve_pictures, pens
from vidcap.report.dense_report import timelines
from vidcap.report.gallery import gallery
from vidcap.report.pages import TEMPLATES, data_address, write_page
from vidcap.report.playable_clips import FOLDER, write_playable_clips
from vidcap.report.tables import Table
from vidcap.training.curves import kept_epochs


def write_report_page(
    folder: Path,
    tables: Sequence[Table],
    results: Mapping[str, Result],
    params: ReportParams,
    references: References,
    videos: Videos,
) -> None:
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
