"""`read_frames`: evenly spaced frames of one video."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vidcap.catalog.preprocess import View
from vidcap.media.jobs import FrameRequest, Indices, Job, Pixels, Seconds, Span, Windows
from vidcap.media.pool import decode_one
from vidcap.media.sampling import span_between
from vidcap.support.errors import VidcapError, unknown
from vidcap.support.files import PathLike


@dataclass(frozen=True)
class Frames:
    pixels: Pixels  # (n, height, width, 3), upright RGB
    indices: Indices  # each frame's place in the file
    seconds: Seconds  # when each appears, from the file's first frame
    span: Span | None = None  # the seconds of the file that they were sampled from

    @classmethod
    def of(cls, pixels: ArrayLike, fps: float) -> "Frames":
        """The frames of a caller's array, or list of arrays."""
        try:
            array = np.asarray(pixels)
        except ValueError:
            raise VidcapError("the frames must all have one size") from None
        if array.ndim != 4 or array.shape[-1] != 3 or array.dtype != np.uint8 or not array.size:
            raise VidcapError(
                "frames must be uint8 RGB of shape (frames, height, width, 3), not "
                f"{array.dtype} of shape {array.shape}"
            )
        if not fps > 0:
            raise VidcapError(f"fps must be above 0, not {fps}")
        indices = np.arange(len(array))
        return cls(array, indices, indices / fps)


def read_frames(
    path: PathLike,
    count: int = 25,
    *,
    start: float | None = None,
    end: float | None = None,
    decoder: str = "decord",
    view: View | None = None,
    frame_rate: float | None = None,
) -> Frames:
    """The frames on screen at the centres of `count` equal parts of the clip.

    The clip is the file, or its seconds from `start` to `end`. One with fewer frames gives each
    once. `view` resizes and crops them. A folder of frames needs its `frame_rate` for a `start` or
    an `end`. A file that cannot be used raises `VidcapError`.
    """
    if count < 1:
        raise VidcapError(f"count must be at least 1, not {count}")
    if decoder not in ("decord", "pyav"):
        raise VidcapError(unknown("decoder", decoder, ["decord", "pyav"]))
    if frame_rate is not None and not 0 < frame_rate < math.inf:
        raise VidcapError(f"frame_rate must be above 0, not {frame_rate}")
    request = FrameRequest((count,), view, span=span_between(start, end))
    (answer,) = decode_one(Job(Path(path), (request,), decoder, frame_rate=frame_rate))
    assert isinstance(answer, Windows)
    (sample,) = answer.samples
    return Frames(answer.frames(), sample.indices, sample.seconds, answer.span)
