"""Which files each of `catalog.revisions.FIXES` changes."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import av
from av.video.stream import VideoStream

from vidcap.media.colours import is_hdr
from vidcap.media.decoders import container_crop, decoded_frames
from vidcap.media.probe import (
    Heartbeat,
    format_of,
    frame_rate,
    open_file,
    picture_stream,
    probe,
    runs_of,
)
from vidcap.media.waves import has_opposite_phase


class _File:
    """An open file. Every file is examined, so all tests share one opening of it."""

    def __init__(self, path: Path, stream: VideoStream, beat: Heartbeat) -> None:
        self.path, self.stream, self.beat = path, stream, beat
        self.format = format_of(stream.container)

    @cached_property
    def first_frame(self) -> av.VideoFrame:
        return next(decoded_frames(self.stream))


def _is_cut_short(file: _File) -> bool:
    if file.format in ("flv", "mxf", "asf"):
        probe(file.path, file.beat)  # which refuses it
    return False


def _goes_by_a_new_rate(file: _File) -> bool:
    """Whether its rate has changed and counts, as it does where times are absent or disordered."""
    rate = frame_rate(file.stream)
    if rate == float(file.stream.average_rate or rate):
        return False
    with open_file(file.path) as container:
        earlier = -math.inf
        for frame in decoded_frames(picture_stream(container)):
            file.beat()
            if frame.time is None or frame.time <= earlier:
                return True
            earlier = frame.time
    return False


IS_CHANGED_BY: dict[str, Callable[[_File], bool]] = {
    "cut short": _is_cut_short,
    "leaping timestamps": lambda file: bool(runs_of(file.path, file.format, file.beat)),
    "bare stream": _goes_by_a_new_rate,
    "HDR": lambda file: is_hdr(file.first_frame),
    "container's crop": lambda file: any(container_crop(file.stream)),
    "opposite phase": lambda file: has_opposite_phase(file.path, file.beat),
}


def last_fix(path: Path, names: Sequence[str], beat: Heartbeat) -> str:
    """The last of those fixes that changes the file, if any. A refused file raises `BadVideo`."""
    if path.is_dir():
        return ""
    with open_file(path) as container:
        file = _File(path, picture_stream(container), beat)
        changes = [name for name in names if IS_CHANGED_BY[name](file)]
    return changes[-1] if changes else ""
