"""The report's part on found events: their table, and each test video's timeline."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple

from vidcap.evaluation.results import Cutting, DenseSplit, Result
from vidcap.extraction.stores import Videos
from vidcap.report.playable_clips import FOLDER, clip_name
from vidcap.report.tables import Table
from vidcap.scoring.dense import DENSE_METRICS, DenseResult
from vidcap.scoring.intervals import FEWEST_FOR_AN_INTERVAL, estimates
from vidcap.scoring.metrics import Statistics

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
    lead = "SODA_c" if "SODA_c" in shown else "CIDEr"
    rows = []
    for name, dense in splits.items():
        for cutting, words in _CUTTINGS.items():
            scores = dense.scores(cutting)
            cells = (f"{100 * scores[key]:.1f}" for key in shown)
            rows.append([f"{name}, {words}", *cells, *_intervals(dense, cutting, lead)])
    notes = [
        "Scores are x 100, and the mean over seeds. All but SODA_c and F1@0.7 are means over the "
        "overlaps 0.3, 0.5, 0.7 and 0.9, as in the ActivityNet challenge.",
        "Equal stretches have the training events' median length, and scenes are those of "
        "--scenes. Neighbours with the same caption stay apart.",
        f"The last two columns are of {shown[lead].title}, with 95% intervals over videos. They "
        f"need {FEWEST_FOR_AN_INTERVAL} videos.",
        *(
            f"{name}, {words}: {dense.runs[cutting][0].left_out_note}."
            for name, dense in splits.items()
            for cutting, words in _CUTTINGS.items()
            if dense.runs[cutting][0].left_out
        ),
        f"Signature: {first.signature}",
    ]
    header = ["Experiment", *(m.title for m in shown.values()), "Its interval", "Found minus this"]
    return [Table(f"Dense {_SPLITS[split]} scores", header, rows, notes)]


def _intervals(dense: DenseSplit, cutting: Cutting, key: str) -> list[str]:
    runs = dense.runs[cutting]
    if len(runs[0].ids) < FEWEST_FOR_AN_INTERVAL:
        return ["-", "-"]
    own = estimates(_rows(runs), metrics=runs[0].metrics)[key]
    interval = f"[{100 * own.low:.1f}, {100 * own.high:.1f}]"
    if cutting == "found":
        return [interval, ""]
    gap = estimates(_rows(dense.runs["found"]), _rows(runs), metrics=runs[0].metrics)[key]
    return [interval, gap.as_difference]


def _rows(runs: Sequence[DenseResult]) -> list[Statistics]:
    return [run.rows() for run in runs]


def timelines(results: Mapping[str, Result], whole: Videos) -> dict[str, dict[str, object]]:
    """By video: its file beside the page, and the true events over each experiment's."""
    lanes: dict[str, list[object]] = {}
    for name, result in results.items():
        if dense := result.dense.get("test"):
            for id, true in dense.true.items():
                lanes.setdefault(id, [("True events", [*map(astuple, true)])])
                lanes[id].append((name, [*map(astuple, dense.found[id])]))
    return {
        id: {"video": f"{FOLDER}/{clip_name(id, whole)}", "lanes": its_lanes}
        for id, its_lanes in lanes.items()
    }
