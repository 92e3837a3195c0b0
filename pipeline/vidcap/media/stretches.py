"""Cutting a long video into the spans that each get a caption."""

import math
from itertools import pairwise
from pathlib import Path

import numpy as np

from vidcap.media.jobs import DurationRequest, Job, Length, ScenesRequest, Span
from vidcap.media.pool import decode_one
from vidcap.support.errors import VidcapError

MAX_CUES = 20_000


def equal_spans(path: Path, every: float) -> list[Span]:
    (length,) = decode_one(Job(path, (DurationRequest(),)))
    assert isinstance(length, Length)
    return equal_parts(length.duration, every)


def equal_parts(duration: float, every: float) -> list[Span]:
    """A short last one joins the one before it."""
    if not (math.isfinite(every) and every >= duration / MAX_CUES):
        raise VidcapError(f"every must be a number of seconds that gives at most {MAX_CUES} cues")
    starts = [number * every for number in range(max(1, round(duration / every)))]
    return list(pairwise([*starts, duration]))


def scene_spans(path: Path) -> list[Span]:
    cuts, length = decode_one(Job(path, (ScenesRequest(), DurationRequest())))
    assert isinstance(cuts, np.ndarray) and isinstance(length, Length)
    return list(pairwise([0.0, *cuts.tolist(), length.duration]))
