"""The report's part on found events: their table, and each test video's timeline."""

from collections.abc import Mapping
from dataclasses import astuple

from vidcap.evaluation.results import Cutting, DenseSplit, Result
from vidcap.extraction.stores import Videos
from vidcap.report.glossary import metric_meanings
from vidcap.report.previews import clip_address
from vidcap.report.tables import Cell, Score, Table, with_best
from vidcap.scoring.dense import DENSE_METRICS
from vidcap.scoring.intervals import FEWEST_FOR_AN_INTERVAL, estimates

_CUTTINGS: dict[Cutting, str] = {
    "found": "found events",
    "equal": "equal stretches",
    "scenes": "scenes",
    "given": "given times",
}
_SPLITS = {"val": "validation", "test": "test"}


def dense_tables(results: Mapping[str, Result], split: str) -> list[Table]:
    """One table, if any experiment has `events: found`."""
    splits = {
        name: result.dense[split] for name, result in results.items() if split in result.dense
    }
    if not splits:
        return []
    first = next(iter(splits.values())).runs["found"][0]
    shown = {key: first.metrics[key] for key in (*DENSE_METRICS, "F1@0.7") if key in first.metrics}
    main = "SODA_c" if "SODA_c" in shown else "CIDEr"
    cuttings = {
        f"{name}, {words}": (dense, cutting)
        for name, dense in splits.items()
        for cutting, words in _CUTTINGS.items()
    }
    scores = {row: dense.scores(cutting) for row, (dense, cutting) in cuttings.items()}
    rivals = [row for row, (_, cutting) in cuttings.items() if cutting != "given"]

    def column(key: str) -> list[Cell]:
        cells: dict[str, Cell] = {row: Score(100 * scores[row][key]) for row in scores}
        cells.update(zip(rivals, with_best([cells[row] for row in rivals]), strict=True))
        return list(cells.values())

    rows = [
        [row, *cells, *_intervals(*cuttings[row], main)]
        for row, cells in zip(cuttings, zip(*map(column, shown), strict=True), strict=True)
    ]
    notes = [
        "Scores are x 100, and the mean over seeds. All but SODA_c and F1@0.7 are means over the "
        "overlaps 0.3, 0.5, 0.7 and 0.9, as in the ActivityNet challenge.",
        "Equal stretches have the training events' median length, and scenes are those of "
        "--scenes. Neighbours with the same caption stay apart.",
        "Rows with given times are told the true events, so they do not count for the best score.",
        f"The last two columns are of {shown[main].title}, with 95% intervals over videos. They "
        f"need {FEWEST_FOR_AN_INTERVAL} videos.",
        *(
            f"{row}: {dense.runs[cutting][0].left_out_note}."
            for row, (dense, cutting) in cuttings.items()
            if dense.runs[cutting][0].left_out
        ),
        f"Signature: {first.signature}",
    ]
    header = ["Experiment", *(m.title for m in shown.values()), "Its interval", "Found minus this"]
    return [Table(f"Dense {_SPLITS[split]} scores", header, rows, notes, metric_meanings(shown))]


def _intervals(dense: DenseSplit, cutting: Cutting, key: str) -> list[str]:
    """The score's interval, and how much higher the found events score."""
    runs, metrics = [run.rows() for run in dense.runs[cutting]], dense.runs[cutting][0].metrics
    score = estimates(runs, metrics=metrics)[key]
    if not score.has_interval:
        return ["-", "-"]
    if cutting == "found":
        return [score.as_interval, ""]
    found = [run.rows() for run in dense.runs["found"]]
    return [score.as_interval, estimates(found, runs, metrics=metrics)[key].as_difference]


def timelines(results: Mapping[str, Result], whole: Videos) -> dict[str, dict[str, object]]:
    """By video: its file beside the page, and the true events over each experiment's."""
    lanes: dict[str, list[object]] = {}
    for name, result in results.items():
        if dense := result.dense.get("test"):
            for id, true in dense.true.items():
                lanes.setdefault(id, [("True events", [*map(astuple, true)])])
                lanes[id].append((name, [*map(astuple, dense.found[id])]))
    return {
        id: {"video": clip_address(id, whole), "lanes": its_lanes}
        for id, its_lanes in lanes.items()
    }
