"""Reading frames strictly forward, with decord or PyAV.

decord's seeking returns other frames than those asked for, so only `seeking.py` seeks. Both
readers give a function for each frame, so that frames that are passed over are never converted.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
import av.logging
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from vidcap.media.colours import needs_more_than_a_matrix, to_rgb
from vidcap.media.jobs import BadVideo, Pixels, Playback
from vidcap.media.leaps import Run, demux, without_leaps
from vidcap.media.probe import (
    Timeline,
    ffmpeg_logging,
    frame_rate,
    open_file,
    picture_stream,
    sound_stream,
)

LazyFrames = Iterator[Callable[[], Pixels]]

_BROKEN_SHARE = 0.02  # of packets that may fail to decode, as in an ordinary recording's glitch
_WIDEST_PIXEL = 8  # times its height. A header that says more is damaged, and would fill memory.


def decord_frames(path: Path) -> LazyFrames:
    import decord

    # Left to itself, decord repeats the last good frame in place of those it cannot decode.
    reader = decord.VideoReader(str(path.absolute()), num_threads=1, fault_tol=1e-9)
    for _ in range(len(reader)):
        yield reader.next().asnumpy


def pyav_frames(path: Path) -> LazyFrames:
    with open_file(path) as container:
        stream, converter = picture_stream(container), None
        for frame in decoded_frames(stream):
            converter = converter or Converter(frame, stream)
            yield partial(converter, frame)


def is_plain(path: Path) -> bool:
    """Whether decord gives its frames as PyAV does. Interlaced ones it colours otherwise."""
    with open_file(path) as container:
        stream = picture_stream(container)
        first = next(decoded_frames(stream))
        has_plain_colours = not (first.interlaced_frame or needs_more_than_a_matrix(first))
        return has_plain_colours and Converter(first, stream).keeps_geometry


def playback(path: Path) -> Playback:
    with open_file(path) as container:
        stream = picture_stream(container)
        first = next(decoded_frames(stream))
        delay = max((first.time or 0) - (container.start_time or 0) / av.time_base, 0)
        has_sound = sound_stream(container) is not None
        return Playback(round(delay, 3), Converter(first, stream).size, has_sound)


def decoded_timeline(path: Path, runs: tuple[Run, ...]) -> Timeline:
    """Frame times found by decoding the whole file."""
    times: list[float | None] = []
    with open_file(path) as container:
        stream = picture_stream(container)
        for frame in decoded_frames(stream, runs):
            times.append(frame.time)
        last_duration = float(frame.duration * (frame.time_base or 0))
        return replace(Timeline.of(times, frame_rate(stream), last_duration), runs=runs)


def container_crop(stream: VideoStream) -> list[int]:
    """Pixels to leave out at the left, right, top and bottom. PyAV 18 has them only as text."""
    with ffmpeg_logging(av.logging.INFO):
        description = stream.container.dumps_format()  # type: ignore[attr-defined, unused-ignore]
    parts = re.split(r"(?m)^ +Stream #0:(\d+)", description)
    text = dict(zip(parts[1::2], parts[2::2], strict=True))[str(stream.index)]
    crop = re.search(r"(?im)^ +Frame cropping: (\d+)/(\d+)/(\d+)/(\d+)$", text)
    return [*map(int, crop.groups())] if crop else [0] * 4


class Converter:
    """A function from frames to what a player shows: upright RGB in square pixels, at one size."""

    def __init__(self, first: av.VideoFrame, stream: VideoStream) -> None:
        self._reformatter = VideoReformatter()
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        is_nearly_square = abs(pixel_aspect - 1) < 0.01  # as rounding a size leaves it
        if is_nearly_square or not 1 / _WIDEST_PIXEL <= pixel_aspect <= _WIDEST_PIXEL:
            pixel_aspect = 1
        self._width, self._height = max(1, round(first.width * pixel_aspect)), first.height
        left, right, top, bottom = crop = container_crop(stream)
        self._rows = range(top, self._height - bottom) or range(self._height)
        left, right = round(left * pixel_aspect), round(right * pixel_aspect)
        self._columns = range(left, self._width - right) or range(self._width)
        display = first.side_data.get(SideData.DISPLAYMATRIX)
        matrix = np.frombuffer(bytes(display), np.int32) if display else np.eye(3).ravel()
        a, b, _, c, d = (int(value) for value in matrix[:5])
        self._is_transposed = abs(b) > abs(a)
        down, across = (b, c) if self._is_transposed else (d, a)
        self._down, self._across = -1 if down < 0 else 1, -1 if across < 0 else 1
        is_upright = not self._is_transposed and self._down == self._across == 1
        self.keeps_geometry = is_upright and self._width == first.width and not any(crop)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of what it makes."""
        width, height = len(self._columns), len(self._rows)
        return (height, width) if self._is_transposed else (width, height)

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        rgb = to_rgb(frame, self._width, self._height, self._reformatter)
        rgb = rgb[self._rows.start : self._rows.stop, self._columns.start : self._columns.stop]
        if self._is_transposed:
            rgb = rgb.swapaxes(0, 1)
        return np.ascontiguousarray(rgb[:: self._down, :: self._across], dtype=np.uint8)


def decoded_frames(stream: VideoStream, runs: Sequence[Run] = ()) -> Iterator[av.VideoFrame]:
    packets = broken = frames = 0
    assert isinstance(stream.container, InputContainer)
    for packet in without_leaps(demux(stream.container, stream), runs):
        packets += 1
        try:
            decoded = stream.decode(packet)
        except av.InvalidDataError:
            broken += bool(frames)  # a recording may start before its first keyframe
            continue
        frames += len(decoded)
        yield from decoded
    if not frames:
        raise BadVideo("none of its frames can be decoded")
    if broken > max(1, _BROKEN_SHARE * packets):
        raise BadVideo(f"it is damaged or partly downloaded: {broken} frames cannot be decoded")
