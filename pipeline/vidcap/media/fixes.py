"""Which files each of `catalog.revisions.FIXES` changes."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from av.video.stream import VideoStream

from vidcap.media.colours import is_hdr
from vidcap.media.decoders import container_crop, decoded_frames
from vidcap.media.probe import format_of, frame_rate, open_file, picture_stream, probe, runs_of
from vidcap.media.waves import has_opposite_phase


def _is_cut_short(path: Path, stream: VideoStream) -> bool:
    if format_of(stream.container) in ("flv", "mxf", "asf"):
        probe(path)  # which refuses it
    return False


def _goes_by_a_new_rate(path: Path, stream: VideoStream) -> bool:
    """Whether its rate has changed and counts, as it does where times are absent or disordered."""
    rate = frame_rate(stream)
    if rate == float(stream.average_rate or rate):
        return False
    with open_file(path) as container:
        earlier = -math.inf
        for frame in decoded_frames(picture_stream(container)):
            if frame.time is None or frame.time <= earlier:
                return True
            earlier = frame.time
    return False


# Every file is examined, so the tests share one opening of its pictures. Only HDR's decodes there.
IS_CHANGED_BY: dict[str, Callable[[Path, VideoStream], bool]] = {
    "cut short": _is_cut_short,
    "leaping timestamps": lambda path, stream: bool(runs_of(path, format_of(stream.container))),
    "bare stream": _goes_by_a_new_rate,
    "HDR": lambda _, stream: is_hdr(next(decoded_frames(stream))),
    "container's crop": lambda _, stream: any(container_crop(stream)),
    "opposite phase": lambda path, _: has_opposite_phase(path),
}


def last_fix(path: Path, names: Sequence[str]) -> str:
    """The last of those fixes that changes the file, if any. A refused file raises `BadVideo`."""
    if path.is_dir():
        return ""
    with open_file(path) as container:
        stream = picture_stream(container)
        changes = [name for name in names if IS_CHANGED_BY[name](path, stream)]
    return changes[-1] if changes else ""
