"""Long videos with timed captions, made by joining MSR-VTT-800's clips within each split."""

import random
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from benchmarks.common import read_msrvtt_800
from vidcap.media.jobs import Pixels
from vidcap.reading.clips import Clip
from vidcap.reading.names import SPLITS
from vidcap.support.csv_text import to_csv
from vidcap.support.files import write_text

_FEWEST, _MOST = 5, 12  # clips in a video
_WIDTH, _HEIGHT = 298, 224
_FADE = np.linspace(-0.25, 0.25, 6)  # the times of a cross-fade's frames, around the join
_TICK = Fraction(1, 1000)


def write_joined(real: Path, folder: Path) -> None:
    """The videos, and a table of their clips' times and captions. Every other join fades."""
    dataset = read_msrvtt_800(real)
    rows = [["video", "start", "end", "split", "caption"]]
    folder.mkdir(parents=True)
    for split in SPLITS:
        for number, clips in enumerate(_groups(dataset.split(split))):
            name = f"{split}{number:02}.mp4"
            files = [real / f"msrvtt_800/videos/{clip.id}.mp4" for clip in clips]
            joins = _join(files, folder / name, first_fade=1 + number % 2)
            for clip, start, end in zip(clips, joins, joins[1:], strict=False):
                times = f"{start:.2f}", f"{end:.2f}"
                rows += [[name, *times, split, caption] for caption in clip.captions]
    write_text(folder / "captions.csv", to_csv(rows))


def _groups(clips: list[Clip]) -> Iterator[list[Clip]]:
    chance = random.Random(0)
    clips = chance.sample(clips, len(clips))
    while len(clips) > _MOST:
        count = chance.randint(_FEWEST, min(_MOST, len(clips) - _FEWEST))
        yield clips[:count]
        clips = clips[count:]
    yield clips


def _join(files: Sequence[Path], target: Path, first_fade: int) -> list[float]:
    """Return the time at which each clip starts, and then the end."""
    frames: dict[float, Pixels] = {}
    joins = [0.0]
    for number, file in enumerate(files):
        with av.open(str(file)) as clip:
            decoded = list(clip.decode(video=0))
        start, gap = joins[-1], decoded[1].time - decoded[0].time
        pictures = [f.to_ndarray(width=_WIDTH, height=_HEIGHT, format="rgb24") for f in decoded]
        own = {start + place * gap: np.asarray(p, np.uint8) for place, p in enumerate(pictures)}
        if number and number % 2 == first_fade % 2:
            before, after = frames[max(frames)], own.pop(start)
            for offset, share in zip(_FADE, np.linspace(1 / 6, 1, 6), strict=True):
                frames[start + offset] = ((1 - share) * before + share * after).astype(np.uint8)
        frames |= own
        joins.append(start + len(pictures) * gap)
    with av.open(str(target), "w") as video:
        stream = video.add_stream("libx264", options={"preset": "veryfast", "bf": "0"})
        stream.width, stream.height, stream.codec_context.time_base = _WIDTH, _HEIGHT, _TICK
        for time, pixels in frames.items():
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = round(time / _TICK), _TICK
            video.mux(stream.encode(frame))
        video.mux(stream.encode(None))
    return joins
