"""Which of a model's streams matter: what its score loses when one alone is shuffled."""

import numpy as np

from vidcap.datasets.dataset import DataCard
from vidcap.report.results_tables import Summaries
from vidcap.report.tables import Table
from vidcap.scoring.intervals import estimates
from vidcap.scoring.metrics import CAPTION_METRICS, score_of

_CIDER = {"CIDEr": CAPTION_METRICS["CIDEr"]}


def stream_tables(summaries: Summaries, data: DataCard) -> list[Table]:
    """One table, if any experiment has several streams."""
    rows = []
    for name, summary in summaries.items():
        test = summary.result.test
        files = [data.files.get(id, id) for id in test.ids]
        intact = [score_of("CIDEr", run, 1, test.metrics)[:, None] for run in test.statistics()]
        for stream in test.runs[0].cider_by_shuffled_stream:
            shuffled = [
                np.array(run.cider_by_shuffled_stream[stream])[:, None] for run in test.runs
            ]
            change = estimates(shuffled, intact, files, _CIDER)["CIDEr"].as_difference
            rows.append([f"{name}, {stream}", f"{100 * np.mean(shuffled):.1f}", change])
    notes = [
        "Each test clip is given another clip's features of that one stream. The change is from "
        "the row's own CIDEr-D, with its paired 95% interval if there are enough clips.",
        "A stream whose interval holds 0 is not shown to be used. It may also repeat another.",
    ]
    header = ["Stream shuffled", "CIDEr-D", "Change"]
    return [Table("Which streams matter", header, rows, notes)] if rows else []
