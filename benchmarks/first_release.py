"""This checkout against the first release, which is taken from git's history.

In each row the two take turns three times, and the medians count.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.common import Row, environment, msvd_clips, real_data, seconds
from benchmarks.whole_process import cosines, stored_rows
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature

_COMMIT = "819b125"
_CHECKOUT = Path(__file__).parents[1]

FLOAT_CASES = [  # backbone, weights, clips of 160 frames
    ("vgg16.tv_in1k", "pretrained", 2),
    ("resnet18.a1_in1k", "pretrained", 8),
    ("resnet50.a1_in1k", "pretrained", 4),
    ("googlenet", "random", 8),
]
# The other MSR-VTT clips at hand were re-encoded, with hardly more frames than are wanted.
DECODING_CASES = ["msvd/videos/*", "msrvtt/videos/video0.mp4", "charades/videos/*"]


def rows(times: int) -> Iterator[Row]:
    first = Path("first-release").absolute()
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", _CHECKOUT, first], check=True)
    _run(first, "git", "-C", first, "checkout", "--quiet", _COMMIT)
    for backbone, weights, count in FLOAT_CASES:
        yield float_row(first, backbone, weights, msvd_clips(count * times))
    for pattern in DECODING_CASES:
        clips = sorted(real_data().glob(pattern))
        yield decoding_row(first, pattern, [clips[n * len(clips) // 20] for n in range(20)])
    yield beam_row(first)


def float_row(first: Path, backbone: str, weights: str, clips: list[Path]) -> Row:
    resolve(Feature(backbone=backbone, weights=weights))  # so that no download is timed
    options = f"--backbone {backbone} --weights {weights} --layer map --frames 160 --precision fp32"

    def extract(release: Path) -> float:
        for earlier in ("store", ".vidcap"):
            shutil.rmtree(earlier, ignore_errors=True)
        command = "vidcap", "extract", *clips, *options.split(), "--out", "store"
        return seconds(lambda: _run(release, *command))

    turns = [(extract(release), stored_rows()) for release in [first, _CHECKOUT] * 3]
    before, now = _medians([time for time, _ in turns])
    least = cosines(turns[0][1], turns[1][1]).min()
    work = f"{backbone} in float32 at 160 frames, {len(clips)} clips"
    return Row(work, f"{before:.1f} s", f"{now:.1f} s", f"{before / now:.2f}x; cosine {least:.6f}")


def decoding_row(first: Path, pattern: str, clips: list[Path]) -> Row:
    command = sys.executable, Path(__file__).with_name("decoding_loop.py"), *clips
    runs = [_run(release, *command).split() for release in [first, _CHECKOUT] * 3]
    before, now = _medians([float(time) for time, _ in runs])
    pixels = "the same" if len({checksum for _, checksum in runs}) == 1 else "OTHER"
    work = f"Decoding and resizing 25 frames, {len(clips)} times, of {pattern}"
    return Row(work, f"{before:.2f} s", f"{now:.2f} s", f"{before / now:.2f}x; {pixels} pixels")


def beam_row(first: Path) -> Row:
    """The first turn, in which each release trains its own demo, does not count."""

    def repro(release: Path, beam: int) -> float:
        folder = Path(f"demo-{release.name}")
        if not folder.exists():
            _run(release, "vidcap", "init", folder)
        params = (release / "params.yaml").read_text()
        (folder / "params.yaml").write_text(f"{params}\ndecode: {{beam: {beam}}}\n")
        return seconds(lambda: _run(release, "dvc", "repro", folder=folder))

    turns = [repro(release, beam) for beam in (5, 3, 4, 6) for release in (first, _CHECKOUT)]
    before, now = _medians(turns[2:])
    work = "dvc repro of the demo after a new beam width"
    return Row(work, f"{before:.1f} s", f"{now:.1f} s", f"{before / now:.2f}x")


def _medians(turns: list[float]) -> tuple[float, float]:
    return median(turns[::2]), median(turns[1::2])


def _run(release: Path, *command: object, folder: Path = Path()) -> str:
    variables = environment() | {"PYTHONPATH": os.fspath(release / "pipeline")}
    return subprocess.check_output(list(map(str, command)), cwd=folder, env=variables, text=True)
