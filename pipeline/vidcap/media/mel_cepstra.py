"""Mel-frequency cepstral coefficients and their deltas, as librosa defines them.

The tests hold them against librosa, whose first start spends up to a minute compiling.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vidcap.media.waves import RATE, Wave

WINDOW, HOP = 400, 160  # 25 ms and 10 ms

_FILTERS, _COEFFICIENTS, _LIFTER = 26, 13, 22
# The slope and the curvature of a least-squares fit to five steps.
_DELTAS = np.array([-2, -1, 0, 1, 2]) / 10, np.array([2, -1, -2, -1, 2]) / 7


def mfcc(wave: Wave) -> Wave:
    """(13, steps), with a step for each whole window."""
    hann = np.hanning(WINDOW + 1)[:-1]
    power = np.abs(np.fft.rfft(sliding_window_view(wave, WINDOW)[::HOP] * hann)) ** 2
    decibels = 10 * np.log10(np.maximum(_mel_filters() @ power.T, 1e-10))
    return np.asarray(_liftered_cosines() @ decibels, np.float32)


def with_deltas(coefficients: Wave) -> Wave:
    """From (13, steps) to (steps, 39)."""
    neighbours = sliding_window_view(np.pad(coefficients, [(0, 0), (2, 2)], "edge"), 5, axis=1)
    deltas = [neighbours @ weights.astype(np.float32) for weights in _DELTAS]
    return np.asarray(np.concatenate([coefficients, *deltas]).T, np.float32)


def _mel_filters() -> NDArray[np.float64]:
    """(filters, frequencies): triangles of equal area, evenly spaced on HTK's mel scale."""
    corners = np.geomspace(700, 700 + RATE / 2, _FILTERS + 2)[:, None] - 700
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak))
    return np.asarray(triangles.clip(min=0) * 2 / (high - low))


def _liftered_cosines() -> NDArray[np.float64]:
    """(coefficients, filters): the orthonormal DCT-II, with higher coefficients scaled up."""
    order = np.arange(_COEFFICIENTS)[:, None]
    cosines = np.cos(np.pi * order * (np.arange(_FILTERS) + 0.5) / _FILTERS)
    lifter = 1 + _LIFTER / 2 * np.sin(np.pi * (order + 1) / _LIFTER)
    return np.asarray(cosines * np.sqrt(np.where(order, 2, 1) / _FILTERS) * lifter)
