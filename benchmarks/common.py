"""What the benchmarks share."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from vidcap.datasets import read_dataset
from vidcap.datasets.dataset import Dataset
from vidcap.support.errors import VidcapError


@dataclass(frozen=True)
class Row:
    work: str
    baseline: str
    ours: str
    result: str


def real_data() -> Path:
    if not os.environ.get("VIDCAP_REAL_DATA"):
        raise VidcapError("set VIDCAP_REAL_DATA to the folder that CONTRIBUTING.md describes")
    return Path(os.environ["VIDCAP_REAL_DATA"]).absolute()


def read_msrvtt_800(real: Path) -> Dataset:
    annotations = ["msrvtt/test_videodatainfo.json"]
    return read_dataset("msrvtt", real, annotations=annotations, splits="msrvtt_800")


def msvd_clips(count: int) -> list[Path]:
    every = sorted((real_data() / "msvd/videos").iterdir())
    return every[:: max(1, len(every) // count)][:count]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def environment() -> dict[str, str]:
    """For commands that must find this interpreter's `python` and `dvc`."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def run_measured(
    *command: object, folder: Path = Path(), watch: Callable[[], object] = lambda: None
) -> tuple[float, float]:
    """A command's seconds, and the peak resident megabytes of all its processes together.

    `watch` is called five times a second.
    """
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(
        list(map(str, command)),
        cwd=folder,
        env=environment(),
        stdout=subprocess.DEVNULL,
    ) as process:
        while process.returncode is None:
            with suppress(psutil.Error):
                top = psutil.Process(process.pid)
                peak = max(
                    peak, sum(p.memory_info().rss for p in (top, *top.children(recursive=True)))
                )
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
            watch()
    if process.returncode:
        raise VidcapError(f"{command} failed")
    return time.perf_counter() - start, peak / 1e6


@contextmanager
def gpu_busy() -> Iterator[Callable[[], str]]:
    """Give a function that says how busy the GPU was during the block, if there is one."""
    import torch

    readings: list[float] = []
    stop = threading.Event()

    def watch() -> None:
        query = [
            "nvidia-smi",
            "--id=0",
            "--query-gpu=utilization.gpu",
            "--format=csv,noheader,nounits",
        ]
        while not stop.wait(0.2):
            readings.append(float(subprocess.check_output(query)))

    if torch.cuda.is_available():
        threading.Thread(target=watch, daemon=True).start()
    try:
        yield lambda: f"; GPU {sum(readings) / len(readings):.0f}% busy" if readings else ""
    finally:
        stop.set()
