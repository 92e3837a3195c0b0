"""How a decode worker is asked for each kind of input that a backbone may take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from vidcap.catalog.backbones import Input
from vidcap.catalog.preprocess import Preprocess, SoundWindow
from vidcap.media.jobs import (
    FlowRequest,
    FrameRequest,
    RateRequest,
    Request,
    SoundRequest,
    Span,
    WaveformRequest,
)


@dataclass(frozen=True)
class Sampling:
    counts: tuple[int, ...]  # of evenly spread times, for each feature that shares the input
    span: Span | None
    preprocess: Preprocess | None
    grid: int | None
    in_ffmpegs_mix: bool  # of a sound's channels
    sound_window: SoundWindow | None
    is_piece: bool = False  # of a file that is sampled by `fps`


def _frames(sampling: Sampling) -> FrameRequest:
    preprocess = sampling.preprocess
    assert preprocess is not None
    return FrameRequest(
        sampling.counts,
        preprocess.view,
        preprocess.window,
        preprocess.stride,
        sampling.span,
        preprocess.window_fps,
        sampling.is_piece,
    )


REQUESTS: dict[Input, Callable[[Sampling], Request]] = {
    "frames": _frames,
    "optical flow": lambda sampling: FlowRequest(_frames(sampling), sampling.grid),
    "sound": lambda sampling: SoundRequest(
        sampling.counts[0], sampling.span, sampling.in_ffmpegs_mix
    ),
    "waveform": lambda sampling: WaveformRequest(
        sampling.counts[0],
        sampling.span,
        sampling.in_ffmpegs_mix,
        sampling.sound_window,
        sampling.is_piece,
    ),
}


def rate_request(input: Input, sampling: Sampling, fps: float) -> RateRequest:
    """`fps` takes the place of the sampling's counts and span."""
    return RateRequest(fps, partial(_piece, input, sampling))


def _piece(input: Input, sampling: Sampling, span: Span | None, count: int) -> Request:
    counts = (count,) * len(sampling.counts)
    return REQUESTS[input](replace(sampling, counts=counts, span=span, is_piece=True))
