"""Clips for web pages: H.264 and AAC in MP4, which every browser plays.

A preview is encoded from the decoded frames and samples of its clip. So it holds nothing else of
the file: no other seconds, no other tracks and no metadata.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from heapq import merge
from itertools import accumulate, pairwise
from typing import Any

import av
from av.audio.stream import AudioStream
from av.video.stream import VideoStream

from vidcap.media.jobs import Pixels, Playback, PreviewRequest, Seconds
from vidcap.media.waves import Wave
from vidcap.support.files import replacing

SOUND_RATE = 32_000

_TICK = Fraction(1, 90_000)


def write_preview(
    request: PreviewRequest,
    playback: Playback,
    frames: Iterable[Pixels],
    edges: Seconds,
    wave: Iterable[Wave],
) -> None:
    """`edges` are the times at which the frames appear, from 0, and then the clip's end."""
    with replacing(request.target) as temporary, av.open(str(temporary), "w", "mp4") as copy:
        # Without B-frames, the last packet is the last picture, and its duration ends the clip.
        picture = copy.add_stream("libx264", options={"preset": "veryfast", "bf": "0"})
        scale = min(1.0, request.side / max(playback.size))
        picture.width, picture.height = (2 * max(1, round(n * scale / 2)) for n in playback.size)
        picture.codec_context.time_base, picture.codec_context.thread_count = _TICK, 1
        tracks = [_picture_packets(picture, frames, edges)]
        if playback.has_sound:
            sound = copy.add_stream("aac", rate=SOUND_RATE, layout="mono")
            tracks.append(_sound_packets(sound, wave))
        for packet in merge(*tracks, key=lambda packet: packet.pts * packet.time_base):
            copy.mux(packet)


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
