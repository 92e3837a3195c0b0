"""`vidcap extract` as a whole command: in int8 against the plain loop, and on a busy machine."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import Row, msvd_clips, run_measured, seconds
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.running.int8.pictures import picture
from vidcap.running.int8.runner import Int8Runner
from vidcap.store.cache import WorkCache
from vidcap.store.reader import FeatureStore

_RESNET = "resnet18.a1_in1k"
_PLAIN_LOOP = Path(__file__).with_name("plain_loop.py")

CASES = [  # backbone, frames, clips
    ("vgg16", 160, 2),
    (_RESNET, 160, 8),
    (_RESNET, 160, 32),  # where start-up counts for less
    (_RESNET, 25, 24),
    ("resnet50.a1_in1k", 160, 4),
]


def rows(times: int) -> Iterator[Row]:
    for backbone, frames, count in CASES:
        yield int8_row(backbone, frames, msvd_clips(count * times))
    yield busy_row(msvd_clips(116 * times))


def int8_row(backbone: str, frames: int, clips: list[Path]) -> Row:
    """Calibration is done before, untimed, since it is done once.

    int8 and its network alone take turns three times, since their times are close. The medians
    count. The cosines are with vidcap's own float32, since the loop's seeking gives some wrong
    frames.
    """
    work = f"{backbone} in int8 at {frames} frames, {len(clips)} clips"
    runner = Int8Runner([resolve(Feature(backbone=backbone, precision="int8"))])
    plain, _ = run_measured(sys.executable, _PLAIN_LOOP, backbone, frames, "plain.npz", *clips)
    turns = []
    for _ in range(3):
        whole, rounded = extract_seconds(backbone, frames, clips, "int8"), stored_rows()
        turns.append((whole, _network_seconds(runner, len(rounded))))
    ours, network = np.median(turns, axis=0)
    in_float = extract_seconds(backbone, frames, clips, "fp32")
    least = cosines(rounded, stored_rows()).min()
    result = (
        f"{plain / ours:.1f}x; {ours / network - 1:+.0%} on the network alone ({network:.1f} s); "
        f"least cosine {least:.4f} with float32, which takes {in_float:.1f} s"
    )
    return Row(work, f"{plain:.1f} s", f"{ours:.1f} s", result)


def busy_row(clips: list[Path]) -> Row:
    alone = extract_seconds(_RESNET, 25, clips, "auto")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            beside = extract_seconds(_RESNET, 25, clips, "auto")
        finally:
            neighbour.kill()
    work = f"{_RESNET} at 25 frames, {len(clips)} clips, beside one busy process"
    return Row(work, f"{alone:.1f} s alone", f"{beside:.1f} s", f"{beside / alone:.1f}x the time")


def extract_seconds(backbone: str, frames: int, clips: list[Path], precision: str) -> float:
    for earlier in (Path("store"), WorkCache().folder / "features"):
        shutil.rmtree(earlier, ignore_errors=True)
    options = ["--backbone", backbone, "--frames", frames, "--precision", precision]
    return run_measured("vidcap", "extract", *clips, *options, "--out", "store")[0]


def _network_seconds(runner: Int8Runner, frames: int) -> float:
    """On every core, with the frames at hand."""
    batch = [picture(0, 224)[None]] * runner.batch_size
    runner.submit(batch)()
    batches = [batch] * (frames // len(batch))
    return seconds(lambda: [result() for result in [*map(runner.submit, batches)]])


def stored_rows() -> np.ndarray:
    store = FeatureStore("store")
    frames = np.concatenate([store[id] for id in sorted(store)])
    return frames.reshape(len(frames), -1).astype(np.float32)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.asarray((first * second).sum(1) / lengths)
