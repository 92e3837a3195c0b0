"""A file's sound as mono samples, on the picture's clock."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import av
import numpy as np
from numpy.typing import NDArray

from vidcap.media.jobs import BadVideo, Span, beat
from vidcap.media.leaps import demux, without_leaps
from vidcap.media.probe import Timeline, open_file, picture_stream, sound_stream

RATE = 16_000
SILENCE = 1e-4  # the peak below which sound counts as absent

Wave = NDArray[np.float32]
Key = TypeVar("Key")
_Placed = tuple[int, av.AudioFrame]  # packed samples, with the position of the first

_PIECE = 10 * RATE  # samples that are handed on at a time
_JITTER = 0.03  # seconds by which timestamps may be off without there being a gap
# Each channel's share of the mono mix. A sound is as loud alone in the centre as in both left and
# right, which are the places that copies of it take. FFmpeg's mixes make one of the two louder.
_SHARES = {"FC": 1.0, "FL": 0.5, "FR": 0.5, "LFE": 0.0, "LFE2": 0.0}
_SURROUND_SHARE = 0.5 * 0.5**0.5  # 3 dB below the front, as in ITU-R BS.775
_BLOCK = 0.5  # seconds of sound in which channels are compared
_CANCELLED = 0.05  # of the power that channels would have in phase


def aligned_wave(
    path: Path,
    timeline: Timeline,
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
    for position, samples in _mono(_placed(path, timeline, rate, keyframe, layout), rate, total):
        for piece in (*_silence(min(position, total) - done), samples[max(done - position, 0) :]):
            piece = piece[: total - done]
            if len(piece):  # an empty view would keep all the sound before a span in memory
                held.append(piece)
            done += len(piece)
            if done - given >= _PIECE or (done == total and given < total):
                beat()  # hours of silence come from no packet
                yield np.concatenate(held)
                held, given = [], done
        if done == total:
            return


def has_opposite_phase(path: Path) -> bool:
    blocks = _blocks(_placed(path, Timeline(np.zeros(1), 0.0), RATE, None, None), RATE)
    return any((_shares_in_phase(block, RATE) < 0).any() for block in blocks)


def pieces_of(
    ranges: Mapping[Key, tuple[int, int]], wave: Iterable[Wave]
) -> Iterator[tuple[Key, Wave, bool]]:
    """From one pass: each range's key, its next samples, and whether those are its last."""
    waiting = deque(sorted(ranges, key=ranges.__getitem__))
    begun: list[Key] = []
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


def sample_range(span: Span | None, timeline: Timeline, rate: int = RATE) -> tuple[int, int]:
    """The first sample of a span, and the one after its last."""
    start, end = span or (0.0, timeline.duration)
    return round(start * rate), round(min(end, timeline.duration) * rate)


def _silence(count: int) -> Iterator[Wave]:
    for start in range(0, count, _PIECE):
        yield np.zeros(min(_PIECE, count - start), np.float32)


def _mono(parts: Iterable[_Placed], rate: int, total: int) -> Iterator[tuple[int, Wave]]:
    """The parts mixed down. If there is any sound, the last is an empty one at `total`."""
    block: list[_Placed] = []
    for block in _blocks(parts, rate):
        shares = _shares_in_phase(block, rate)
        for position, frame in block:
            yield position, np.asarray(_channels(frame) @ shares, np.float32)
    if block:
        yield total, np.zeros(0, np.float32)


def _blocks(parts: Iterable[_Placed], rate: int) -> Iterator[list[_Placed]]:
    block: list[_Placed] = []
    samples = 0
    for position, frame in parts:
        if block and (samples >= _BLOCK * rate or frame.layout.name != block[0][1].layout.name):
            yield block
            block, samples = [], 0
        block.append((position, frame))
        samples += frame.samples
    if block:
        yield block


def _channels(frame: av.AudioFrame) -> Wave:
    return np.asarray(frame.to_ndarray(), np.float32).reshape(-1, frame.layout.nb_channels)


def _shares_in_phase(block: Sequence[_Placed], rate: int) -> NDArray[np.float64]:
    """Each channel's share, turned over where it would cancel the first loud one."""
    shares = np.array(_shares(block[0][1].layout))
    channels = np.concatenate([_channels(frame) for _, frame in block]) * shares
    products = channels.T @ channels
    powers = products.diagonal()
    signs = np.where(products[np.argmax(powers >= powers.max() / 4)] < 0, -1, 1)
    can_tell = len(channels) > rate // 50 and np.abs(channels).max() > SILENCE
    cancels = can_tell and products.sum() < _CANCELLED * (signs @ products @ signs)
    return shares * signs if cancels else shares


def _shares(layout: av.AudioLayout) -> list[float]:
    """Each channel's share. Unnamed ones count alike, unless they are as many as 5.1 or 7.1."""
    count = layout.nb_channels
    if count in (6, 8) and layout.channels[0].name == "NONE":
        layout = av.AudioLayout(f"{count}c")
    names = [channel.name for channel in layout.channels]
    if count > 2 and "FL" in names:
        return [_SHARES.get(name, _SURROUND_SHARE) for name in names]
    return [1 / count] * count


def _placed(
    path: Path, timeline: Timeline, rate: int, keyframe: int | None, layout: str | None
) -> Iterator[_Placed]:
    if path.is_dir():  # of frames
        return
    with open_file(path) as container:
        if (stream := sound_stream(container)) is None:
            return
        if stream.codec_context is None:
            raise BadVideo("its sound is in a codec that FFmpeg cannot decode")
        if keyframe is not None:
            container.seek(keyframe, stream=picture_stream(container))
        resampler: av.AudioResampler | None = None
        form, position, clock = None, 0, 0.0

        def resampled(frame: av.AudioFrame | None) -> Iterator[_Placed]:
            nonlocal position
            for part in resampler.resample(frame) if resampler else ():
                yield position, part
                position += part.samples

        for packet in without_leaps(demux(container, stream), timeline.runs):
            try:
                frames = stream.decode(packet)
            except av.InvalidDataError:  # a glitch, which leaves a gap
                continue
            for frame in frames:
                time = clock if frame.time is None else frame.time - timeline.origin
                # Broadcasts switch between stereo and surround.
                new_form = (frame.format.name, frame.layout.name, frame.sample_rate)
                if new_form != form or abs(time - clock) > _JITTER:
                    yield from resampled(None)
                    resampler, form = av.AudioResampler("flt", layout, rate), new_form
                    position, clock = round(time * rate), time
                clock += frame.samples / frame.sample_rate
                yield from resampled(frame)
        yield from resampled(None)
        if form is None:  # a track without samples is silence
            yield 0, av.AudioFrame.from_ndarray(np.zeros((1, 1), np.float32), "flt", "mono")
