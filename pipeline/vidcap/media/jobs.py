"""What a decode worker is asked for, and what it answers."""

import time
from dataclasses import KW_ONLY, dataclass, replace
from itertools import pairwise
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from vidcap.catalog.preprocess import SoundWindow, View
from vidcap.support.errors import VidcapError

Pixels = NDArray[np.uint8]
Indices = NDArray[np.int64]
Seconds = NDArray[np.float64]
Span = tuple[float, float]

_TIMES_IN_A_PIECE = 32
_SECONDS_BETWEEN_BEATS = 0.5


class BadVideo(VidcapError):
    """One file cannot be used. The message is the cause, without the file's name."""


class Miscounted(Exception):
    """The packets promised other frames than the decoder gave. It must count them."""


@dataclass(frozen=True)
class SampledRequest:
    """A request for evenly spaced times of a clip."""

    counts: tuple[int, ...]  # of times, for each feature that shares the input
    _: KW_ONLY
    span: Span | None = None  # None: the whole clip
    is_piece: bool = False  # of a whole file, so a window may reach out of the span


@dataclass(frozen=True)
class FrameRequest(SampledRequest):
    """A window of frames around each time."""

    view: View | None = None  # None: whole frames
    window: int = 1
    stride: int = 1
    window_fps: float | None = None  # in place of `stride`


@dataclass(frozen=True)
class FlowRequest(FrameRequest):
    """The motion between the two frames of each window."""

    grid: int | None = None  # None: one vector for each time


@dataclass(frozen=True)
class WaveformRequest(SampledRequest):
    """The samples of equal segments of the sound."""

    in_ffmpegs_mix: bool = False  # which makes stereo louder than mono
    window: SoundWindow | None = None  # None: at 16 kHz, and never widened


@dataclass(frozen=True)
class MfccRequest(WaveformRequest):
    """The cepstra of those segments."""


@dataclass(frozen=True)
class PreviewRequest:
    """A copy that browsers play, written to `target`."""

    target: Path
    span: Span | None = None
    side: int = 640  # the most pixels across or down


class WholeFileRequest:
    span: ClassVar[None] = None


class PlaybackRequest(WholeFileRequest):
    """How players show the file."""


class DurationRequest(WholeFileRequest):
    """How long the file and its frames last."""


@dataclass(frozen=True)
class Length:
    """The answer to a `DurationRequest`, in seconds."""

    duration: float
    frame: float  # for which a usual frame is shown


class ScenesRequest(WholeFileRequest):
    """The times at which one shot gives way to the next."""


@dataclass(frozen=True)
class FixesRequest(WholeFileRequest):
    """The last of these fixes to decoding that changes the file's numbers."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class RateRequest(WholeFileRequest):
    """A whole file at `fps` times a second. It is answered in pieces, so an hour fits in memory."""

    fps: float
    request: SampledRequest  # whose counts and span the pieces replace

    def count(self, duration: float) -> int:
        return max(1, round(duration * self.fps))

    def piece(self, span: Span | None, count: int) -> SampledRequest:
        counts = (count,) * len(self.request.counts)
        return replace(self.request, counts=counts, span=span, is_piece=True)

    def pieces(self, duration: float) -> list[SampledRequest]:
        count = self.count(duration)
        edges = [*range(0, count, _TIMES_IN_A_PIECE), count]
        return [
            self.piece((duration * first / count, duration * stop / count), stop - first)
            for first, stop in pairwise(edges)
        ]


Request = SampledRequest | WholeFileRequest | PreviewRequest


@dataclass(frozen=True)
class Job:
    path: Path
    requests: tuple[Request, ...]
    decoder: str = "decord"
    count_by_decoding: bool = False  # whatever the packets say of the frames
    frame_rate: float | None = None  # of a folder of frames. A file has its own


@dataclass(frozen=True)
class Sample:
    """The times chosen for one count."""

    indices: Indices  # of the frames in the clip
    seconds: Seconds
    window_numbers: Indices  # for each time, its place in `Windows.windows`


@dataclass(frozen=True)
class Windows:
    """The answer to a `FrameRequest`. Each frame and each window is held once."""

    pixels: Pixels  # (frames, height, width, 3)
    windows: Indices  # (windows, frames in a window), into `pixels`
    samples: tuple[Sample, ...]  # one for each count
    span: Span  # the seconds of the file that the clip covers

    def frames(self) -> Pixels:
        """(n, height, width, 3): the first sample's frames, where a window is one frame long."""
        frames: Pixels = self.pixels[self.windows[self.samples[0].window_numbers, 0]]
        return frames


@dataclass(frozen=True)
class Features:
    """The features of each sampled time. A clip without sound has no times of sound."""

    values: NDArray[Any]
    seconds: Seconds
    span: Span | None = None  # of a network's frames: the seconds of the file that the clip covers


@dataclass(frozen=True)
class Segments:
    """The answer to a `WaveformRequest`. A clip without sound has none."""

    waves: tuple[NDArray[np.float32], ...]
    seconds: Seconds  # the middle of each


@dataclass(frozen=True)
class Playback:
    """How players show a file."""

    delay: float  # the first frame's time on their clock, which starts with the container
    size: tuple[int, int]  # the upright picture's width and height, in square pixels
    has_sound: bool


NO_SEGMENTS = Segments((), np.zeros(0))
NO_SOUND = Features(np.zeros((0, 78), np.float32), np.zeros(0))


@dataclass(frozen=True)
class BadSpan:
    """The answer to a request whose span the file does not have. Other spans may be sound."""

    cause: str


@dataclass(frozen=True)
class Piece:
    """Part of the answer to a `RateRequest`. They come in order, and a retry starts again at 0."""

    number: int
    duration: float  # of the file
    answer: "Answer"


Answer = Windows | Features | Segments | Piece | Playback | BadSpan | Seconds | Length | Path | str


@dataclass(frozen=True)
class Ended:
    """A job's last message. With an `error`, answers about the whole file are not to be trusted.

    A job of spans alone checks each answer before it gives it.
    """

    error: str | None = None
    worth_retrying: bool = False
    fault: Exception | None = None  # of vidcap, a library or the machine, and not of the video


@dataclass
class _Heartbeat:
    """Called as work goes on, so that a worker's parent can tell a long video from a hang."""

    parent: Connection | None = None  # None outside a worker
    last_time: float = 0.0

    def __call__(self) -> None:
        if self.parent and time.monotonic() - self.last_time > _SECONDS_BETWEEN_BEATS:
            self.parent.send(None)
            self.last_time = time.monotonic()


beat = _Heartbeat()
