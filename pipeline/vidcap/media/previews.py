"""Clips for web pages: H.264 in MP4, which every browser plays.

A preview holds its clip's frames and sound, and nothing else of the file: no other seconds, no
other tracks and no metadata. Here they are encoded, and `remuxing.py` copies them where it can.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from heapq import merge
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.video.stream import VideoStream

from vidcap.media.jobs import Pixels, Playback, PreviewRequest, Seconds
from vidcap.media.waves import Wave
from vidcap.support.files import replacing

SOUND_RATE = 32_000

_TICK = Fraction(1, 90_000)


@contextmanager
def new_preview(target: Path) -> Iterator[OutputContainer]:
    """Its index comes first, so that it plays before all of it has arrived."""
    with (
        replacing(target) as temporary,
        av.open(str(temporary), "w", "mp4", container_options={"movflags": "faststart"}) as preview,
    ):
        yield preview


def write_tracks(preview: OutputContainer, tracks: list[Iterator[Any]]) -> None:
    for packet in merge(*tracks, key=lambda packet: packet.dts * float(packet.time_base)):
        preview.mux(packet)


def encoded_sound(preview: OutputContainer, wave: Iterable[Wave]) -> Iterator[Any]:
    return _sound_packets(preview.add_stream("aac", rate=SOUND_RATE, layout="mono"), wave)


def encode_preview(
    request: PreviewRequest,
    playback: Playback,
    frames: Iterable[Pixels],
    edges: Seconds,
    wave: Iterable[Wave],
) -> None:
    """`edges` are the times at which the frames appear, from 0, and then the clip's end."""
    with new_preview(request.target) as preview:
        # Without B-frames, the last packet is the last picture, and its duration ends the clip.
        picture = preview.add_stream("libx264", options={"preset": "veryfast", "bf": "0"})
        scale = min(1.0, request.side / max(playback.size))
        picture.width, picture.height = (2 * max(1, round(n * scale / 2)) for n in playback.size)
        picture.codec_context.time_base, picture.codec_context.thread_count = _TICK, 1
        tracks = [_picture_packets(picture, frames, edges)]
        if playback.has_sound:
            tracks.append(encoded_sound(preview, wave))
        write_tracks(preview, tracks)


def _picture_packets(
    stream: VideoStream, frames: Iterable[Pixels], edges: Seconds
) -> Iterator[Any]:
    ticks = list(accumulate((round(edge / _TICK) for edge in edges), lambda a, b: max(a + 1, b)))
    durations = {tick: following - tick for tick, following in pairwise(ticks)}

    def encoded(frame: av.VideoFrame | None) -> Iterator[Any]:
        for packet in stream.encode(frame):
            packet.duration = durations[packet.pts or 0]
            yield packet

    for pixels, tick in zip(frames, durations, strict=True):
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
        frame.pts, frame.time_base = tick, _TICK
        yield from encoded(frame)
    yield from encoded(None)


def _sound_packets(stream: AudioStream, wave: Iterable[Wave]) -> Iterator[Any]:
    position = 0
    for samples in wave:
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.sample_rate, frame.pts = SOUND_RATE, position
        position += len(samples)
        yield from stream.encode(frame)
    yield from stream.encode(None)
