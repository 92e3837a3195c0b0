"""Blank and frozen clips. Features name the suspects, and their pixels decide."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
from PIL import Image

from vidcap.extraction.stores import Videos
from vidcap.media.jobs import FrameRequest, Pixels, Windows
from vidcap.report.clip_jobs import answers_by_clip

Stillness = Literal["blank", "frozen"]

# Of `StoreVectors.changes`.
_SUSPECT_CHANGE = 0.15
_NO_CHANGE = 0.01

_FRAMES = 8
_SIDE = 32  # frames are shrunk to this, which averages away grain and compression noise
_NOISE = 20  # of 255


def still_clips(changes: Mapping[str, float], videos: Videos) -> Iterator[tuple[str, Stillness]]:
    """A clip whose video is not here counts as frozen if its features do not change."""
    yield from (
        (id, "frozen")
        for id, change in changes.items()
        if change < _NO_CHANGE and id not in videos.paths
    )
    requests = {
        id: FrameRequest((_FRAMES,), span=videos.spans.get(id))
        for id, change in changes.items()
        if change < _SUSPECT_CHANGE or np.isnan(change)
    }
    for id, answer in answers_by_clip("looking at still clips", requests, videos):
        if isinstance(answer, Windows) and (stillness := _stillness(answer.frames())):
            yield id, stillness


def _stillness(frames: Pixels) -> Stillness | None:
    small = np.array(
        [Image.fromarray(f).resize((_SIDE, _SIDE), Image.Resampling.BOX) for f in frames]
    )
    if np.ptp(small, axis=(1, 2)).max() <= _NOISE:
        return "blank"
    return "frozen" if np.ptp(small, axis=0).max() <= _NOISE else None
