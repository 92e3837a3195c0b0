"""`python -m benchmarks.differences A:B...`: paired differences of experiments, in a workspace.

`--val` leaves the test split unseen, for making choices. A loose end is a caption that ends in an
article or a preposition.
"""

import argparse
from collections.abc import Sequence

import numpy as np

from vidcap.evaluation.results import Result, SplitResult
from vidcap.planning import layout
from vidcap.report.tables import Table, to_markdown
from vidcap.scoring.intervals import estimates

_DANGLING = {"a", "an", "the"} | set(
    "about against along at by for from in into of on onto through to toward with".split()  # noqa: SIM905
)


def table(pairs: Sequence[str], split: str) -> Table:
    header = ["Pair", "CIDEr-D", "Difference", "METEOR", "The first's loose ends"]
    rows = [row(pair, split) for pair in pairs]
    return Table(f"Paired differences on the {split} split", header, rows)


def row(pair: str, split: str) -> list[str]:
    """Only the seeds that both have are compared, unless one is an ensemble or needs no seed."""
    results = [Result.read(layout.RESULTS / name) for name in pair.split(":")]
    ours, theirs = (getattr(result, split) for result in results)
    shared = {run.name for run in ours.runs} & {run.name for run in theirs.runs}
    if shared and all(result.model.typed_settings().searches for result in results):
        ours, theirs = _only(ours, shared), _only(theirs, shared)
    gaps = estimates(ours.statistics(), theirs.statistics(ours.ids))
    ends = [caption.split()[-1] in _DANGLING for run in ours.runs for caption in run.captions]
    return [
        pair.replace(":", " minus "),
        " minus ".join(f"{100 * result.scores()['CIDEr']:.1f}" for result in (ours, theirs)),
        gaps["CIDEr"].as_difference,
        gaps["METEOR"].as_difference,
        f"{np.mean(ends):.1%}",
    ]


def _only(result: SplitResult, names: set[str]) -> SplitResult:
    return result.model_copy(update={"runs": [run for run in result.runs if run.name in names]})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+")
    parser.add_argument("--val", dest="split", action="store_const", const="val", default="test")
    arguments = parser.parse_args()
    print(to_markdown(table(arguments.pairs, arguments.split)))
