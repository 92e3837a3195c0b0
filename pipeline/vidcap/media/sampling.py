"""Which frames to take."""

import math

import numpy as np

from vidcap.media.jobs import FrameRequest, Indices, Sample, Seconds, Span
from vidcap.support.errors import VidcapError

_ROUNDING = 1e-6  # seconds: a time on a frame's boundary belongs to that frame
_SLIGHT_SECONDS, _SLIGHT_SHARE = 2.0, 0.1  # by which a span may run past the end of its file


def span_between(start: float | None, end: float | None) -> Span | None:
    """The span of a caller's arguments. Without an end, it runs to the end of its file."""
    if start is None and end is None:
        return None
    try:
        span = float(start or 0), math.inf if end is None else float(end)
    except (TypeError, ValueError):
        raise VidcapError(f"start and end must be seconds, not {start!r} and {end!r}") from None
    if not 0 <= span[0] < span[1]:
        raise VidcapError(f"start must be 0 or more, and before end, not {start} and {end}")
    return span


def overrun(span: Span, duration: float) -> str | None:
    """Why a file of that duration cannot give the span. One that is slightly long is trimmed."""
    start, end = span
    allowed = max(_SLIGHT_SECONDS, _SLIGHT_SHARE * (end - start))
    if start < duration - _ROUNDING and end <= duration + allowed:
        return None
    return f"the span from {start:g} to {end:g} s runs past its end, at {duration:.2f} s"


def shown_in(seconds: Seconds, span: Span | None) -> range:
    """The frames that are on screen at some time in the span."""
    if span is None:
        return range(len(seconds))
    first = int(np.searchsorted(seconds, span[0] + _ROUNDING, "right")) - 1
    return range(first, max(int(np.searchsorted(seconds, span[1] - _ROUNDING)), first + 1))


def evenly_spaced_frames(
    seconds: Seconds, duration: float, count: int, span: Span | None
) -> Indices:
    """The frames on screen at the centres of `count` equal parts of the clip or span.

    Where there are no more than `count` frames, each is given once.
    """
    shown = shown_in(seconds, span)
    if len(shown) <= count:
        return np.arange(shown.start, shown.stop)
    start, end = span or (0.0, duration)
    centres = start + (np.arange(count) + 0.5) * (min(end, duration) - start) / count
    return np.searchsorted(seconds, centres + _ROUNDING, "right") - 1


def windows_around(centres: Indices, window: int, stride: int, total: int) -> Indices:
    """A window for each centre, moved to fit in the clip. A short clip repeats its last frame."""
    reach = (window - 1) * stride
    starts = np.clip(centres - reach // 2, 0, max(total - 1 - reach, 0))
    return np.asarray(np.minimum(starts[:, None] + stride * np.arange(window), total - 1))


def windows_by_time(centres: Seconds, window: int, fps: float, seconds: Seconds) -> Indices:
    """For each centre, the frames on screen `fps` times a second, moved to fit in the clip.

    Such a window can last far longer than a clip. It is then spread over the clip, since it would
    otherwise be mostly the last frame.
    """
    reach = min((window - 1) / fps, seconds[-1] - seconds[0])
    starts = np.maximum(np.minimum(centres - reach / 2, seconds[-1] - reach), seconds[0])
    times = starts[:, None] + np.linspace(0, reach, window)
    # Containers round their timestamps, which would make the steps uneven.
    slack = np.median(np.diff(seconds)) / 4 if len(seconds) > 1 else 0.0
    return np.asarray(np.searchsorted(seconds, times + slack, "right") - 1)


def _windows(request: FrameRequest, centres: Indices, seconds: Seconds) -> Indices:
    """The frames of each centre's window. No window reaches out of its clip."""
    shown = shown_in(seconds, request.span)
    if request.window_fps is None:
        return shown.start + windows_around(
            centres - shown.start, request.window, request.stride, len(shown)
        )
    first, stop = (0, len(seconds)) if request.is_piece else (shown.start, shown.stop)
    return first + windows_by_time(
        seconds[centres], request.window, request.window_fps, seconds[first:stop]
    )


class Selection:
    """The frames that answer one request, with repeats taken out."""

    def __init__(self, request: FrameRequest, seconds: Seconds, duration: float) -> None:
        centres = [
            evenly_spaced_frames(seconds, duration, count, request.span) for count in request.counts
        ]
        every = _windows(request, np.concatenate(centres), seconds)
        distinct, window_numbers = np.unique(every, axis=0, return_inverse=True)
        self.frames: Indices = np.unique(distinct)
        self.windows: Indices = np.searchsorted(self.frames, distinct)
        parts = np.split(
            window_numbers.ravel(), np.cumsum([len(chosen) for chosen in centres])[:-1]
        )
        self.samples = tuple(
            Sample(chosen, seconds[chosen], part)
            for chosen, part in zip(centres, parts, strict=True)
        )


def middles(length: int, parts: int) -> Indices:
    """The place at the middle of each of so many equal parts."""
    return ((np.arange(parts) + 0.5) * length / parts).astype(np.int64)
