"""`dvc repro` up to training, over 100,000 synthetic clips, and a store of a million.

`python -m benchmarks.scale FOLDER [KIND...]` does some of that, and keeps the workspaces.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from pathlib import Path

import av
import h5py
import numpy as np
from numpy.typing import NDArray

from benchmarks.common import Row, run_measured
from vidcap.workspace.creating import create_workspace

_CLIPS = 100_000
_ROOT = Path("data/own")
_READ_ONE = """
import resource, time
from vidcap import FeatureStore
start = time.perf_counter()
FeatureStore("million")["clip654321"]
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(f"{time.perf_counter() - start:.1f} s, {peak / 1000:.0f} MB", end="")
"""


def _add_videos(numbers: range) -> None:
    for number in numbers:
        write_noise(_ROOT / f"clip{number}.mp4", number)


def _add_npy_files(numbers: range) -> None:
    Path("data/theirs").mkdir(exist_ok=True)
    for number in numbers:
        np.save(f"data/theirs/clip{number}.npy", _features(number))


def _add_to_hdf5(numbers: range) -> None:
    with h5py.File("data/theirs.h5", "a") as file:
        for number in numbers:
            file[f"clip{number}"] = _features(number)


_KINDS: dict[str, tuple[dict[str, object], Callable[[range], None]]] = {
    "npy": ({"import": "data/theirs"}, _add_npy_files),
    "hdf5": ({"import": "data/theirs.h5"}, _add_to_hdf5),
    "videos": ({"backbone": "flow", "frames": 2, "size": 32}, _add_videos),
}


def rows(times: int, kinds: Sequence[str] = (*_KINDS, "million")) -> Iterator[Row]:
    for kind in kinds:
        yield from _million() if kind == "million" else _workspace(kind)


def _workspace(kind: str) -> Iterator[Row]:
    feature, add_clips = _KINDS[kind]
    params = {
        "dataset": {"format": "table", "root": str(_ROOT)},
        "features": {"frames": feature},
        "experiments": {"floor": {"model": "most_common", "streams": ["frames"]}},
    }
    steps = {
        "first run": range(_CLIPS),
        "nothing to do": range(0),
        "ten more": range(_CLIPS, _CLIPS + 10),
    }
    create_workspace(Path(kind), "demo")
    with chdir(kind):
        Path("params.yaml").write_text(json.dumps(params))
        _ROOT.mkdir(parents=True)
        (_ROOT / "captions.csv").write_text("video,caption\n")
        for step, numbers in steps.items():
            if numbers:
                add_clips(numbers)
                with (_ROOT / "captions.csv").open("a") as table:
                    table.writelines(f"clip{number},a shape moves\n" for number in numbers)
            yield Row(f"{kind}, {step}", "", *_repro(Path(f"{step}.log")))


def _repro(log: Path) -> tuple[str, str]:
    log.touch()
    silences = [0.0]
    seconds, peak = run_measured(
        *("sh", "-c", 'PYTHONUNBUFFERED=1 dvc repro inputs > "$0" 2>&1', log),
        watch=lambda: silences.append(time.time() - log.stat().st_mtime),
    )
    return f"{seconds:.1f} s, {peak:.0f} MB", f"longest silence {max(silences):.1f} s"


def _million() -> Iterator[Row]:
    np.save("matrix.npy", np.random.default_rng(0).random((10**6, 64), np.float32))
    Path("ids.txt").write_text("".join(f"clip{number}\n" for number in range(10**6)))
    seconds, peak = run_measured(
        *["vidcap", "store", "import", "million", "matrix.npy", "--ids", "ids.txt"]
    )
    yield Row("Importing a million clips", "", f"{seconds:.0f} s, {peak:.0f} MB", "")
    reading = subprocess.check_output([sys.executable, "-c", _READ_ONE], text=True)
    yield Row("Opening that store, and reading one clip", "", reading, "")


def _features(seed: int) -> NDArray[np.float32]:
    return np.random.default_rng(seed).random((8, 256), np.float32)


def write_noise(path: Path, seed: int) -> None:
    """Every clip differs, so that DVC finds no features to deduplicate."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("mpeg4", rate=8, options={"threads": "1"})
        stream.width = stream.height = 32
        for pixels in np.random.default_rng(seed).integers(0, 255, (4, 48, 32), np.uint8):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="yuv420p")))
        file.mux(stream.encode(None))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("kinds", nargs="*", default=[*_KINDS, "million"])
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with chdir(arguments.folder):
        for row in rows(1, arguments.kinds):
            print(row.work, row.ours, row.result, sep=" | ", flush=True)
