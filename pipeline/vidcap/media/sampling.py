"""Which frames to take."""

import numpy as np

from vidcap.media.jobs import FrameRequest, Indices, Sample, Seconds, Span

_ROUNDING = 1e-6  # seconds: a time on a frame's boundary belongs to that frame


def spread(seconds: Seconds, duration: float, count: int, span: Span | None = None) -> Indices:
    """The frames on screen at the centres of `count` equal parts of the clip or span.

    Where there are no more than `count` frames, each is given once.
    """
    start, end = span or (0.0, duration)
    first = int(np.searchsorted(seconds, start + _ROUNDING, "right")) - 1
    stop = max(int(np.searchsorted(seconds, end - _ROUNDING)), first + 1) if span else len(seconds)
    if stop - first <= count:
        return np.arange(first, stop)
    centres = start + (np.arange(count) + 0.5) * (end - start) / count
    return np.searchsorted(seconds, centres + _ROUNDING, "right") - 1


def windows_around(centres: Indices, window: int, stride: int, total: int) -> Indices:
    """A window for each centre, moved to fit in the clip. A short clip repeats its last frame."""
    reach = (window - 1) * stride
    starts = np.clip(centres - reach // 2, 0, max(total - 1 - reach, 0))
    return np.asarray(np.minimum(starts[:, None] + stride * np.arange(window), total - 1))


class Selection:
    """The frames that answer one request, with repeats taken out."""

    def __init__(self, request: FrameRequest, seconds: Seconds, duration: float) -> None:
        centres = [spread(seconds, duration, count, request.span) for count in request.counts]
        every = windows_around(
            np.concatenate(centres), request.window, request.stride, len(seconds)
        )
        distinct, rows = np.unique(every, axis=0, return_inverse=True)
        self.frames: Indices = np.unique(distinct)
        self.windows: Indices = np.searchsorted(self.frames, distinct)
        parts = np.split(rows.ravel(), np.cumsum([len(chosen) for chosen in centres])[:-1])
        self.samples = tuple(
            Sample(chosen, seconds[chosen], part)
            for chosen, part in zip(centres, parts, strict=True)
        )
