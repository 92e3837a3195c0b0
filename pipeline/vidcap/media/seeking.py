"""Reading chosen frames of a long file, without decoding the stretches between them.

A seek is never trusted. From the keyframe on, every frame must have just the timestamp that the
packets promised for its place. If one has not, the file is read again from its start.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream

from vidcap.media.decoders import Converter
from vidcap.media.gathering import NumberedFrames
from vidcap.media.jobs import Miscounted, beat
from vidcap.media.probe import SeekIndex, open_file, picture_stream


def chosen_frames(path: Path, index: SeekIndex, wanted: Sequence[int]) -> NumberedFrames:
    """The frames whose numbers are `wanted`, in rising order."""
    with open_file(path) as container:
        stream = picture_stream(container)
        frames = container.decode(stream)
        frame, number = _checked(frames, index, 0), 0
        converter = Converter(frame, stream)
        for target in wanted:
            keyframe = index.keyframe_before(target)
            if keyframe > number + 1:
                frames = _from_keyframe(container, stream, int(index.stamps[keyframe]))
                number = keyframe - 1
            while number < target:
                beat()
                number += 1
                frame = _checked(frames, index, number)
            yield number, partial(converter, frame)


def _from_keyframe(
    container: InputContainer, stream: VideoStream, stamp: int
) -> Iterator[av.VideoFrame]:
    """The frames from a keyframe on. In an open GOP, those that are shown before it go."""
    container.seek(stamp, stream=stream)
    for frame in container.decode(stream):
        if frame.pts == stamp and frame.pict_type != PictureType.I:
            raise Miscounted  # a picture that is refreshed bit by bit has no true keyframes
        if frame.pts is None or frame.pts >= stamp:
            yield frame


def _checked(frames: Iterator[av.VideoFrame], index: SeekIndex, number: int) -> av.VideoFrame:
    try:
        frame = next(frames, None)
    except av.InvalidDataError:
        raise Miscounted from None
    if frame is None or frame.pts != index.stamps[number] or frame.is_corrupt:
        raise Miscounted
    return frame
