"""`python -m benchmarks.side_by_side FOLDER`: msrvtt-800's trainings in turn, and side by side.

The baseline runs the `train` stages alone, each with every core. The features stay in FOLDER, and
their extraction is not timed.
"""

import argparse
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks import experiment
from benchmarks.common import environment, seconds
from vidcap.config.params import read_yaml
from vidcap.support.cores import usable_cores
from vidcap.support.errors import VidcapError, exit_on_error, unknown
from vidcap.support.files import write_json

_LAYERS_OF_ANY_BACKBONE = {"pool4": "map", "pool5": "map", "fc7": "pool"}


def main(
    folder: Path, rows: Sequence[str], epochs: int, backbone: str | None, extract_only: bool
) -> None:
    if not (folder / "data/real").exists():  # the last thing that a new workspace gets
        experiment.main("msrvtt-800", folder)
    params = _params(rows, epochs, backbone)

    def plan(threads: int | None) -> None:
        params["train"]["threads"] = threads
        write_json(folder / "params.yaml", params)
        _repro(folder, "inputs")

    def timed(threads: int | None, *stages: str) -> float:
        plan(threads)
        for kept in (".vidcap/training", ".dvc/cache/runs"):
            shutil.rmtree(folder / kept, ignore_errors=True)
        return seconds(lambda: _repro(folder, "--force", "--single-item", *stages))

    if extract_only:
        plan(usable_cores())
        return
    in_turn, side_by_side = timed(usable_cores(), "train"), timed(None, "trainings", "train")
    print(
        f"{len(params['experiments'])} experiments of {epochs} epochs on {usable_cores()} cores: "
        f"{in_turn:.0f} s in turn, {side_by_side:.0f} s side by side, {in_turn / side_by_side:.2f}x"
    )


def _params(rows: Sequence[str], epochs: int, backbone: str | None) -> dict[str, Any]:
    params = dict(read_yaml(experiment.EXPERIMENTS["msrvtt-800"]))
    del params["report"]  # it names every row
    every = params["experiments"]
    for row in set(rows) - every.keys():
        raise VidcapError(unknown("row", row, every))
    params["experiments"] = {row: every[row] for row in rows or every}
    params["train"]["epochs"] = epochs
    if backbone:
        for name, layer in _LAYERS_OF_ANY_BACKBONE.items():
            params["features"][name] |= {"backbone": backbone, "layer": layer}
    return params


def _repro(folder: Path, *arguments: str) -> None:
    if subprocess.run(["dvc", "repro", *arguments], cwd=folder, env=environment()).returncode:
        raise VidcapError(f"dvc repro stopped in {folder}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", nargs="+", default=(), help="only these experiments")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--backbone", help="in place of VGG-16, such as resnet18.a1_in1k")
    parser.add_argument("--extract-only", action="store_true", help="to time the rest later")
    with exit_on_error():
        main(**vars(parser.parse_args()))
