"""Cutting a long video into the spans that each get a caption."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from vidcap.catalog.preprocess import View
from vidcap.media.jobs import (
    BadVideo,
    DurationRequest,
    FrameRequest,
    Job,
    Length,
    ScenesRequest,
    Span,
    Windows,
)
from vidcap.media.pool import Part, decode, decode_one
from vidcap.support.errors import VidcapError

MAX_CUES = 20_000

_THUMBNAIL = View((32, 32), 32)  # so small that grain and compression noise average away
_FLAT = 5  # of 255: how far a blank stretch's pixels may differ. A night shot's differ more
_LOOKS_A_SECOND, _MOST_LOOKS = 10, 4096


@dataclass(frozen=True)
class Cutting:
    """How videos are cut: into equal stretches, shots or events."""

    every: float | None = None  # seconds
    scenes: bool = False
    events: bool = False
    shortest: float | None = None  # of the events, in seconds. None leaves it to their finder

    def __post_init__(self) -> None:
        for name, seconds in (("every", self.every), ("shortest", self.shortest)):
            if seconds is not None and not 0 < seconds < math.inf:
                raise VidcapError(f"{name} must be a number of seconds above 0, not {seconds}")


def equal_spans(path: Path, every: float) -> list[Span]:
    (length,) = decode_one(Job(path, (DurationRequest(),)))
    assert isinstance(length, Length)
    return equal_parts(length.duration, every)


def equal_parts(duration: float, every: float) -> list[Span]:
    """Spans of `every` seconds. A short last one joins the one before it."""
    if every < duration / MAX_CUES:
        raise BadVideo(f"every must be a number of seconds that gives at most {MAX_CUES} cues")
    starts = [number * every for number in range(max(1, round(duration / every)))]
    return list(pairwise([*starts, duration]))


def scene_spans(path: Path) -> list[Span]:
    cuts, length = decode_one(Job(path, (ScenesRequest(), DurationRequest())))
    assert isinstance(cuts, np.ndarray) and isinstance(length, Length)
    return list(pairwise([0.0, *cuts.tolist(), length.duration]))


def blank_spans(path: Path, spans: Sequence[Span]) -> set[Span]:
    """The spans that are one flat colour throughout. One frame clears most of the others."""
    suspects = _flat_spans(path, dict.fromkeys(spans, 1))
    looks = {(start, end): math.ceil(_LOOKS_A_SECOND * (end - start)) for start, end in suspects}
    return _flat_spans(path, looks) if looks else set()


def _flat_spans(path: Path, frame_counts: Mapping[Span, int]) -> set[Span]:
    """The spans whose frames are flat. One that cannot be decoded fails when it is captioned."""
    spans = list(frame_counts)
    requests = (
        FrameRequest((min(count, _MOST_LOOKS),), _THUMBNAIL, span=span)
        for span, count in frame_counts.items()
    )
    return {
        spans[event.place]
        for event in decode([(None, Job(path, tuple(requests)))], workers=1)
        if isinstance(event, Part)
        and isinstance(event.answer, Windows)
        and np.ptp(event.answer.pixels, axis=(0, 1, 2)).max() <= _FLAT
    }
