"""`dvc repro extract` over 1,000 and 10,000 tiny synthetic videos, with `flow`."""

import json
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from benchmarks.common import Row, run_measured
from vidcap.workspace.creating import create_workspace

_PARAMS = {
    "dataset": {"format": "table", "root": "data/own"},
    "features": {"motion": {"backbone": "flow", "frames": 2, "size": 32}},
    "experiments": {"floor": {"model": "most_common", "streams": ["motion"]}},
}


def rows(times: int) -> Iterator[Row]:
    small, large = (_measure(Path(str(count)), count) for count in (1000, 10_000))
    for work, (a, a_peak), (b, b_peak) in zip(
        ("First run", "No-op", "Adding 10"), small, large, strict=True
    ):
        yield Row(
            work,
            f"1,000: {a:.1f} s, {a_peak:.0f} MB",
            f"10,000: {b:.1f} s, {b_peak:.0f} MB",
            f"{b / a:.1f}x",
        )


def _measure(folder: Path, count: int) -> list[tuple[float, float]]:
    create_workspace(folder, "demo")
    (folder / "params.yaml").write_text(json.dumps(_PARAMS))
    root = folder / "data/own"
    root.mkdir(parents=True)
    (root / "captions.csv").write_text("video,caption\n")
    measurements = []
    for numbers in (range(count), (), range(count, count + 10)):
        with (root / "captions.csv").open("a") as table:
            for number in numbers:
                write_noise(root / f"{number}.mp4", number)
                table.write(f"{number},a shape moves\n")
        measurements.append(run_measured("dvc", "repro", "extract", folder=folder))
    return measurements


def write_noise(path: Path, seed: int) -> None:
    """Every clip differs, so that DVC finds no features to deduplicate."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("mpeg4", rate=8, options={"threads": "1"})
        stream.width = stream.height = 32
        for pixels in np.random.default_rng(seed).integers(0, 255, (4, 48, 32), np.uint8):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="yuv420p")))
        file.mux(stream.encode(None))
