"""`flow`: a motion descriptor that needs no weights.

Dense optical flow between neighbouring frames (Farneback) is summed into histograms of direction:
one of the flow itself (HOF), and one of the gradient of each of its two components (MBH), which a
camera's pan leaves unchanged.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from vidcap.media.jobs import Features, Pixels, Seconds, Windows

_BINS = 8

Field = NDArray[np.float32]


def describe_motion(pairs: Windows, gaps: Seconds, grid: int | None) -> Features:
    """The descriptors of pairs that are `gaps` seconds apart, so frame rates do not matter."""
    cv2.setNumThreads(0)
    descriptors = []
    for (first, second), gap in zip(pairs.windows, gaps, strict=True):
        votes = _votes(pairs.pixels[first], pairs.pixels[second], gap)
        cells = [_cells(votes, grid)] if grid else [_cells(votes, 1), _cells(votes, 2)]
        descriptors.append(cells[0] if grid else np.concatenate(cells, axis=None))
    sample = pairs.samples[0]
    return Features(np.sqrt(np.stack(descriptors))[sample.window_numbers], sample.seconds)


def _votes(first: Pixels, second: Pixels, gap: float) -> Field:
    """(24, height, width): each pixel's votes, in frame widths a second."""
    before, after = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (first, second))
    flow = np.zeros((*before.shape, 2), np.float32)
    if gap > 0:
        vectors = cv2.calcOpticalFlowFarneback(before, after, flow, 0.5, 3, 13, 3, 5, 1.1, 0)
        flow = (vectors / (gap * before.shape[1])).astype(np.float32)
    right, down = flow[..., 0], flow[..., 1]
    fields = [(down, right), np.gradient(right), np.gradient(down)]
    return np.concatenate([_by_direction(y, x) for y, x in fields])


def _by_direction(y: Field, x: Field) -> Field:
    nearest = np.rint(np.arctan2(y, x) * _BINS / (2 * np.pi)).astype(np.int8) % _BINS
    is_nearest = nearest == np.arange(_BINS, dtype=np.int8)[:, None, None]
    return np.asarray(is_nearest * np.sqrt(y * y + x * x))


def _cells(votes: Field, grid: int) -> Field:
    """(grid, grid, 24): the mean vote in each cell."""
    side = votes.shape[-1]
    means = np.zeros((grid, side), np.float32)  # a row averages one strip of the frame
    for strip, weights in enumerate(means):
        start = strip * side // grid
        end = max((strip + 1) * side // grid, start + 1)
        weights[start:end] = 1 / (end - start)
    return np.moveaxis(means @ votes @ means.T, 0, -1)
