"""Spans of a long file: what one costs, what all cost, and the memory that they take.

The files are synthetic H.264 with sound, at 25 frames a second with a keyframe every 4 seconds.
The long ones repeat the short one without encoding it again.
"""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import vidcap
from benchmarks.common import Row, run_measured, seconds
from vidcap.workspace.creating import create_workspace

_SHORT = (
    "-f lavfi -i testsrc2=size=640x360:rate=25:duration=10 -f lavfi -i sine=duration=10 "
    "-c:v libx264 -preset veryfast -crf 32 -g 100 -pix_fmt yuv420p -b:a 32k"
)
_PARAMS = {
    "dataset": {"format": "table", "root": "data/own"},
    "features": {"motion": {"backbone": "flow", "frames": 8}},
    "experiments": {"floor": {"model": "most_common", "streams": ["motion"]}},
}


def rows(times: int) -> Iterator[Row]:
    _ffmpeg(f"{_SHORT} short.mp4")
    for suffix in ("mp4", "mkv"):
        _ffmpeg(f"-stream_loop 359 -i short.mp4 -c copy hour.{suffix}")
        short, long = (
            median(turns) for turns in zip(*(_turn(suffix) for _ in range(5)), strict=True)
        )
        yield Row(
            f"8 frames of the last 10 s of an hour, {suffix}",
            f"a 10-second file: {short:.2f} s",
            f"{long:.2f} s",
            f"{long / short:.1f}x the time",
        )
    _ffmpeg("-stream_loop 5 -i short.mp4 -c copy minute.mp4")
    (few, few_peak), (many, many_peak) = _extract("minute", 6), _extract("hour", 360)
    yield Row(
        "dvc repro extract: a 2-second span of every 10 s, with flow",
        f"a minute: {few:.1f} s, {few_peak:.0f} MB",
        f"an hour: {many:.1f} s, {many_peak:.0f} MB",
        f"{many_peak / few_peak:.2f}x the memory",
    )


def _turn(suffix: str) -> tuple[float, float]:
    return (
        seconds(lambda: vidcap.read_frames("short.mp4", 8)),
        seconds(lambda: vidcap.read_frames(f"hour.{suffix}", 8, start=3590, end=3600)),
    )


def _extract(name: str, spans: int) -> tuple[float, float]:
    folder = Path(name)
    create_workspace(folder, "demo")
    (folder / "params.yaml").write_text(json.dumps(_PARAMS))
    root = folder / "data/own"
    root.mkdir(parents=True)
    Path(f"{name}.mp4").rename(root / "long.mp4")
    lines = [f"long,{10 * n},2,a pattern,{('train', 'val', 'test')[n % 3]}" for n in range(spans)]
    (root / "captions.csv").write_text("\n".join(["video,start,duration,caption,split", *lines]))
    return run_measured("dvc", "repro", "extract", folder=folder)


def _ffmpeg(arguments: str) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *arguments.split()], check=True)
