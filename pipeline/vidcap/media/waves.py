"""A file's sound as mono samples, on the picture's clock."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from vidcap.media.jobs import Span
from vidcap.media.probe import Heartbeat, Timeline, open_file, picture_stream, sound_stream

RATE = 16_000
SILENCE = 1e-4  # the peak below which sound counts as absent

Wave = NDArray[np.float32]

_PIECE = 10 * RATE  # samples that are handed on at a time
_JITTER = 0.03  # seconds by which timestamps may be off without there being a gap
# Each channel's share of the mono mix. A sound is as loud alone in the centre as in both left and
# right, which are the places that copies of it take. FFmpeg's mixes make one of the two louder.
_SHARES = {"FC": 1.0, "FL": 0.5, "FR": 0.5, "LFE": 0.0, "LFE2": 0.0}
_SURROUND_SHARE = 0.5 * 0.5**0.5  # 3 dB below the front, as in ITU-R BS.775


def aligned_wave(
    path: Path,
    timeline: Timeline,
    beat: Heartbeat,
    rate: int = RATE,
    keyframe: int | None = None,
    in_ffmpegs_mix: bool = False,
) -> Iterator[Wave]:
    """Pieces that run from the first frame to the picture's end. None if there is no sound track.

    Silence stands in where the sound starts late, has a gap or ends early. `keyframe` is the
    timestamp of an earlier picture, from which to read.
    """
    total, layout = round(timeline.duration * rate), "mono" if in_ffmpegs_mix else None
    held: list[Wave] = []
    given = done = 0  # samples handed on, and those with the ones that are held
    for position, samples in _placed(path, timeline.origin, total, rate, keyframe, layout):
        beat()
        for piece in (*_silence(min(position, total) - done), samples[max(done - position, 0) :]):
            piece = piece[: total - done]
            if len(piece):  # an empty view would keep all the sound before a span in memory
                held.append(piece)
            done += len(piece)
            if done - given >= _PIECE or (done == total and given < total):
                yield np.concatenate(held)
                held, given = [], done
        if done == total:
            return


def pieces_of(
    ranges: Mapping[int, tuple[int, int]], wave: Iterable[Wave]
) -> Iterator[tuple[int, Wave, bool]]:
    """From one pass: each range's key, its next samples, and whether those are its last."""
    waiting = deque(sorted(ranges, key=ranges.__getitem__))
    begun: list[int] = []
    position = 0
    for piece in wave:
        while waiting and ranges[waiting[0]][0] < position + len(piece):
            begun.append(waiting.popleft())
        for key in list(begun):
            first, stop = ranges[key]
            if is_last := stop <= position + len(piece):
                begun.remove(key)
            yield key, piece[max(first - position, 0) : stop - position], is_last
        position += len(piece)
        if not (waiting or begun):
            return
    for key in waiting:  # the file has no sound track
        yield key, np.zeros(0, np.float32), True


def sample_range(span: Span | None, timeline: Timeline) -> tuple[int, int]:
    """The first sample of a span, and the one after its last."""
    start, end = span or (0.0, timeline.duration)
    return round(start * RATE), round(min(end, timeline.duration) * RATE)


def _silence(count: int) -> Iterator[Wave]:
    for start in range(0, count, _PIECE):
        yield np.zeros(min(_PIECE, count - start), np.float32)


def _mono(frame: av.AudioFrame) -> Wave:
    """From packed samples. Unnamed channels count alike, unless they are as many as 5.1 or 7.1."""
    count, layout = frame.layout.nb_channels, frame.layout
    if count in (6, 8) and layout.channels[0].name == "NONE":
        layout = av.AudioLayout(f"{count}c")
    names = [channel.name for channel in layout.channels]
    if count > 2 and "FL" in names:
        shares = [_SHARES.get(name, _SURROUND_SHARE) for name in names]
    else:
        shares = [1 / count] * count
    return np.asarray(frame.to_ndarray().reshape(-1, count) @ shares, np.float32)


def _placed(
    path: Path, origin: float, total: int, rate: int, keyframe: int | None, layout: str | None
) -> Iterator[tuple[int, Wave]]:
    """Runs of samples, each with the position of its first. The last is empty, at `total`."""
    if path.is_dir():  # of frames
        return
    with open_file(path) as container:
        if (stream := sound_stream(container)) is None:
            return
        if keyframe is not None:
            container.seek(keyframe, stream=picture_stream(container))
        resampler: av.AudioResampler | None = None
        form, position, clock = None, 0, 0.0

        def resampled(frame: av.AudioFrame | None) -> Iterator[tuple[int, Wave]]:
            nonlocal position
            for part in resampler.resample(frame) if resampler else ():
                yield position, _mono(part)
                position += part.samples

        for packet in container.demux(stream):
            try:
                frames = stream.decode(packet)
            except av.InvalidDataError:  # a glitch, which leaves a gap
                continue
            for frame in frames:
                time = clock if frame.time is None else frame.time - origin
                # Broadcasts switch between stereo and surround.
                new_form = (frame.format.name, frame.layout.name, frame.sample_rate)
                if new_form != form or abs(time - clock) > _JITTER:
                    yield from resampled(None)
                    resampler, form = av.AudioResampler("flt", layout, rate), new_form
                    position, clock = round(time * rate), time
                clock += frame.samples / frame.sample_rate
                yield from resampled(frame)
        yield from resampled(None)
        yield total, np.zeros(0, np.float32)
