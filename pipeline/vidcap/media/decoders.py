"""Reading frames strictly forward, with decord or PyAV.

decord's seeking returns other frames than those asked for, so only `seeking.py` seeks. Both
readers give a function for each frame, so that frames that are passed over are never converted.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import VideoReformatter

from vidcap.media.colours import needs_more_than_a_matrix, to_rgb
from vidcap.media.jobs import BadVideo, Pixels, Playback
from vidcap.media.probe import (
    Heartbeat,
    Timeline,
    frame_rate,
    open_file,
    picture_stream,
    sound_stream,
)

LazyFrames = Iterator[Callable[[], Pixels]]

_BROKEN_SHARE = 0.02  # of packets that may fail to decode, as in an ordinary recording's glitch


def decord_frames(path: Path) -> LazyFrames:
    import decord

    # Left to itself, decord repeats the last good frame in place of those it cannot decode.
    reader = decord.VideoReader(str(path.absolute()), num_threads=1, fault_tol=1e-9)
    for _ in range(len(reader)):
        yield reader.next().asnumpy


def pyav_frames(path: Path) -> LazyFrames:
    converter = None
    for frame in _decoded(path):
        converter = converter or Converter(frame)
        yield partial(converter, frame)


def is_plain(path: Path) -> bool:
    """Whether decord gives its frames as PyAV does. Interlaced ones it colours otherwise."""
    first = next(_decoded(path))
    has_plain_colours = not (first.interlaced_frame or needs_more_than_a_matrix(first))
    return has_plain_colours and Converter(first).is_upright


def playback(path: Path) -> Playback:
    first = next(_decoded(path))
    with open_file(path) as container:
        start = (container.start_time or 0) / av.time_base
        width = first.width * float(picture_stream(container).sample_aspect_ratio or 1)
        has_sound = sound_stream(container) is not None
    size = (first.height, width) if Converter(first).is_transposed else (width, first.height)
    return Playback(round(max((first.time or 0) - start, 0), 3), size, has_sound)


def decoded_timeline(path: Path, beat: Heartbeat) -> Timeline:
    """Frame times found by decoding the whole file."""
    times: list[float | None] = []
    for frame in _decoded(path):
        beat()
        times.append(frame.time)
    last_duration = float(frame.duration * (frame.time_base or 0))
    with open_file(path) as container:
        return Timeline.of(times, frame_rate(picture_stream(container)), last_duration)


class Converter:
    """Makes frames into upright RGB, at the size of the first one, as ffmpeg does."""

    def __init__(self, first: av.VideoFrame) -> None:
        self._reformatter = VideoReformatter()
        self._width, self._height = first.width, first.height
        display = first.side_data.get(SideData.DISPLAYMATRIX)
        matrix = np.frombuffer(bytes(display), np.int32) if display else np.eye(3).ravel()
        a, b, _, c, d = (int(value) for value in matrix[:5])
        self.is_transposed = abs(b) > abs(a)
        down, across = (b, c) if self.is_transposed else (d, a)
        self._down, self._across = -1 if down < 0 else 1, -1 if across < 0 else 1
        self.is_upright = not self.is_transposed and self._down == self._across == 1

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        rgb = to_rgb(frame, self._width, self._height, self._reformatter)
        if self.is_transposed:
            rgb = rgb.swapaxes(0, 1)
        return np.ascontiguousarray(rgb[:: self._down, :: self._across], dtype=np.uint8)


def _decoded(path: Path) -> Iterator[av.VideoFrame]:
    packets = broken = frames = 0
    with open_file(path) as container:
        stream = picture_stream(container)
        for packet in container.demux(stream):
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
