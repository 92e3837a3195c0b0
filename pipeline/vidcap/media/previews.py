"""Clips for web pages."""

import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from vidcap.media.decoders import Converter
from vidcap.media.jobs import PreviewRequest
from vidcap.media.probe import Heartbeat, open_file, picture_stream, sound_stream
from vidcap.support.files import replacing

# The codecs of picture and of sound that every current browser plays, by FFmpeg's container name.
_BROWSER_CODECS = {
    "mov": (("h264",), ("aac", "mp3")),
    "matroska": (("vp8", "vp9"), ("opus", "vorbis")),
}


def plays_in_browsers(path: Path) -> bool:
    """Whether the file needs no preview: a browser shows it, with its times counted from 0."""
    with open_file(path) as container:
        pictures, sounds = _BROWSER_CODECS.get(container.format.name.split(",")[0], ((), ()))
        picture, sound = picture_stream(container), sound_stream(container)
        return (
            picture.codec_context.codec.canonical_name in pictures
            and picture.codec_context.pix_fmt in ("yuv420p", "yuvj420p")
            and (sound is None or sound.codec_context.codec.canonical_name in sounds)
            and abs(float((picture.start_time or 0) * (picture.time_base or 0))) < 0.1
        )


def write_preview(
    path: Path, request: PreviewRequest, keyframe: int | None, beat: Heartbeat
) -> Path:
    """H.264 and AAC in MP4, since browsers do not play AVI and its like.

    `keyframe` is the timestamp of one before the span, from which to read.
    """
    with open_file(path) as source:
        first = next(source.decode(picture_stream(source)))
        converter = Converter(first)
        height, width = converter(first).shape[:2]
    scale = min(1.0, request.side / max(height, width))
    start, end = ((first.time or 0) + time for time in request.span or (0, math.inf))
    with (
        open_file(path) as source,
        replacing(request.target) as temporary,
        av.open(str(temporary), "w", "mp4") as copy,
    ):
        picture = copy.add_stream("libx264", options={"preset": "veryfast"})
        picture.width, picture.height = (2 * max(1, round(n * scale / 2)) for n in (width, height))
        picture.codec_context.time_base = unit = Fraction(1, 1000)
        sound = (
            copy.add_stream("aac", rate=44_100, layout="stereo") if sound_stream(source) else None
        )
        if keyframe is not None:
            source.seek(keyframe, stream=picture_stream(source))
        shown = -1
        for frame in _between(source, start, end, beat):
            if isinstance(frame, av.VideoFrame):
                upright = av.VideoFrame.from_ndarray(converter(frame), format="rgb24")
                shown = max(shown + 1, round(((frame.time or 0) - start) / unit))
                upright.pts, upright.time_base = shown, unit
                copy.mux(picture.encode(upright))
            elif sound:
                frame.pts = None
                copy.mux(sound.encode(frame))
        copy.mux(picture.encode(None))
        if sound:
            copy.mux(sound.encode(None))
    return request.target


def _between(
    source: InputContainer, start: float, end: float, beat: Heartbeat
) -> Iterator[av.VideoFrame | av.AudioFrame]:
    """The pictures and sound of those times, from the picture that is on screen at `start`."""
    streams = [picture_stream(source), *filter(None, [sound_stream(source)])]
    on_screen, ended = None, set[type]()
    for frame in source.decode(*streams):
        beat()
        assert isinstance(frame, av.VideoFrame | av.AudioFrame)
        time = start if frame.time is None else frame.time
        if isinstance(frame, av.VideoFrame):
            if on_screen and time > start:
                yield on_screen
            on_screen = frame if time < start else None
        if time >= end:
            ended.add(type(frame))
            if len(ended) == len(streams):
                return
        elif time >= start:
            yield frame
    if on_screen:
        yield on_screen
