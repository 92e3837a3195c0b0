"""`vidcap caption --out` over 1,000 and 10,000 tiny synthetic videos, with `nearest` on `flow`."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Row, run_measured
from benchmarks.scale import write_noise
from vidcap.backbones.resolve import resolve
from vidcap.config.params import architecture
from vidcap.config.sections import Feature, TrainParams
from vidcap.extraction.stores import extract_store, hash_videos
from vidcap.support.errors import VidcapError
from vidcap.training.experiment import train_experiment
from vidcap.training.job import TrainingJob


def rows(times: int) -> Iterator[Row]:
    model = _tiny_model()
    small, large = (_measure(Path(str(count)), count, model) for count in (1000, 10_000))
    for work, (a, a_peak), (b, b_peak) in zip(
        ("Captioning into a file", "The same command again"), small, large, strict=True
    ):
        yield Row(
            work,
            f"1,000: {a:.1f} s, {a_peak:.0f} MB",
            f"10,000: {b:.1f} s, {b_peak:.0f} MB",
            f"{b_peak / a_peak:.2f}x the memory",
        )


def _tiny_model() -> Path:
    videos = {str(number): Path(f"{number}.mp4") for number in range(4)}
    for id, path in videos.items():
        write_noise(path, int(id))
    feature = resolve(Feature(backbone="flow", frames=1, size=32))
    extract_store(Path("store"), feature, hash_videos(videos))
    captions = {id: (f"pattern {id} flickers",) for id in videos}
    job = TrainingJob(
        model=architecture("nearest", {}),
        train=TrainParams(min_count=1),
        stores={"motion": Path("store")},
        train_captions=captions,
        val_captions=captions,
        work=Path("work"),
    )
    train_experiment(job, Path("model"))
    return Path("model")


def _measure(folder: Path, count: int, model: Path) -> list[tuple[float, float]]:
    folder.mkdir()
    for number in range(count):
        write_noise(folder / f"{number}.mp4", number)
    out = folder / "metadata.jsonl"
    command = ("vidcap", "caption", folder, "--model", model, "--out", out)
    measurements = [run_measured(*command) for _ in range(2)]
    if len(out.read_bytes().splitlines()) != count:
        raise VidcapError(f"{out} does not have one record for each video")
    return measurements
