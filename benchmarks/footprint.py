"""Start-up time, and memory as videos get longer and data sets larger. Needs ffmpeg, prlimit."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Row, run_measured, seconds
from benchmarks.synthetic import synthetic_job
from vidcap.store.reader import FeatureStore
from vidcap.support.progress import size_text

_CAP = 2_500_000_000


def rows(times: int) -> Iterator[Row]:
    command = [str(Path(sys.executable).with_name("vidcap")), "--help"]
    taken = min(seconds(lambda: subprocess.check_output(command)) for _ in range(5))
    yield Row("vidcap --help", "", f"{taken:.2f} s", "")

    # Two frames a second keep the hour's decoding within the benchmark's time.
    ffmpeg = ["ffmpeg", "-v", "error"]
    source = "-f lavfi -i smptebars=size=1920x1080:rate=2:duration=60 -pix_fmt yuv420p"
    subprocess.check_call([*ffmpeg, *source.split(), "-preset", "ultrafast", "minute.mp4"])
    subprocess.check_call(
        [*ffmpeg, *["-stream_loop", "59", "-i", "minute.mp4", "-c", "copy", "hour.mp4"]]
    )
    minute, hour = (
        run_measured("vidcap", "extract", f"{name}.mp4", "--backbone", "flow", "--out", name)[1]
        for name in ("minute", "hour")
    )
    yield Row(
        "Peak memory extracting flow from 1080p at 2 frames a second",
        f"a minute: {minute:.0f} MB",
        f"an hour: {hour:.0f} MB",
        f"{hour / minute:.2f}x",
    )

    peaks = []
    for clips in (40, 400):
        job = synthetic_job(
            "mean_pool",
            {"hidden_size": 32},
            [(160, 7, 7, 512)],
            clips,
            epochs=1,
            batch_size=4,
            min_count=1,
        )
        store = FeatureStore(job.stores["stream0"])
        captions = {id: job.train_captions[id][:1] for id in store}
        Path("job.json").write_text(
            job.model_copy(update={"train_captions": captions}).model_dump_json()
        )
        capped = ("prlimit", f"--data={_CAP}", sys.executable)
        peak = run_measured(*capped, "-m", "vidcap.training.seed", "job.json", clips)[1]
        peaks.append((peak, f"{size_text(store.size)} store: {peak:.0f} MB"))
    work = f"Peak memory training, under a cap of {size_text(_CAP)}"
    yield Row(work, peaks[0][1], peaks[1][1], f"{peaks[1][0] / peaks[0][0]:.2f}x")
