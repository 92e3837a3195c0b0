"""Reading chosen frames of a whole H.264 file, without decoding those that no frame refers to.

Each frame that comes must have the timestamp of a later place than the one before it, and no wanted
frame may be missing. Otherwise the file is read again, frame by frame.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vidcap.media.decoders import Converter
from vidcap.media.gathering import NumberedFrames
from vidcap.media.jobs import Miscounted
from vidcap.media.probe import Heartbeat, SeekIndex, open_file, picture_stream


def needed_frames(
    path: Path, index: SeekIndex, wanted: Sequence[int], beat: Heartbeat
) -> NumberedFrames:
    numbers = {stamp: number for number, stamp in enumerate(index.stamps.tolist())}
    # The first and the last frame show that the packets' promise holds at both ends.
    awaited = {int(index.stamps[number]) for number in (0, *wanted, -1)}
    converter, previous = None, -1
    with open_file(path) as container:
        stream = picture_stream(container)
        for frame in _decoded(container, stream, frozenset(awaited), beat):
            if frame.pts is None or numbers.get(frame.pts, -1) <= previous or frame.is_corrupt:
                raise Miscounted
            converter, previous = converter or Converter(frame, stream), numbers[frame.pts]
            awaited.discard(frame.pts)
            yield previous, partial(converter, frame)
    if awaited:
        raise Miscounted


def _decoded(
    container: InputContainer, stream: VideoStream, stamps: frozenset[int], beat: Heartbeat
) -> Iterator[av.VideoFrame]:
    for packet in container.demux(stream):
        beat()
        stream.codec_context.skip_frame = "DEFAULT" if packet.pts in stamps else "NONREF"
        try:
            yield from stream.decode(packet)
        except av.InvalidDataError:
            raise Miscounted from None
