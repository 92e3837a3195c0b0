"""Gathering each request's frames as they go by, from a decoder or from an array."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from vidcap.media.jobs import Answer, FlowRequest, FrameRequest, Pixels, Seconds, Windows
from vidcap.media.resize import apply_view
from vidcap.media.sampling import Selection

Answers = Iterator[tuple[int, Answer]]  # with the place of each one's request in the job
NumberedFrames = Iterable[tuple[int, Callable[[], Pixels]]]  # converted only if they are wanted


class Gathering:
    """The frames of one request, as they arrive."""

    def __init__(
        self, place: int, request: FrameRequest, seconds: Seconds, duration: float
    ) -> None:
        """`seconds` are the times of all the video's frames."""
        self.place, self.view, self._request = place, request.view, request
        self.selection = Selection(request, seconds, duration)
        self._seconds = seconds[self.selection.frames]
        start, end = request.span or (0.0, duration)
        self._span = start, min(end, duration)
        self._pixels: list[Pixels] = []

    def add(self, frame: Pixels) -> Answer | None:
        """Take the next frame. Give the answer, and let go of the frames, if it was the last."""
        self._pixels.append(frame)
        if len(self._pixels) < len(self.selection.frames):
            return None
        pixels = np.stack(self._pixels)
        windows = Windows(pixels, self.selection.windows, self.selection.samples, self._span)
        self._pixels = []
        if not isinstance(self._request, FlowRequest):
            return windows
        from vidcap.media.flow import describe_motion

        gaps = np.diff(self._seconds[windows.windows])[:, 0]
        return describe_motion(windows, gaps, self._request.grid)


def gather(frames: NumberedFrames, gatherings: Sequence[Gathering]) -> Answers:
    """Hand each frame to those who want it."""
    wanted = defaultdict(list)
    for gathering in gatherings:
        for index in gathering.selection.frames.tolist():
            wanted[index].append(gathering)
    for index, convert in frames:
        if takers := wanted.pop(index, None):
            whole = convert()
            views = {view: apply_view(whole, view) for view in {taker.view for taker in takers}}
            for taker in takers:
                if (done := taker.add(views[taker.view])) is not None:
                    yield taker.place, done
