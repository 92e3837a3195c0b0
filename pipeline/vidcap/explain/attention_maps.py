"""Pictures of the attention to a frame's regions, in which colour stands for the weight alone."""

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from vidcap.media.jobs import Pixels

REGION_COLOURS = colormaps["viridis"]  # evenly ordered in print, and for colour-blind readers
_OUTLINE_GREY = 160
_FAINTEST_EDGE = 5  # in levels of 255 for each pixel
_EDGE_SHARE = 0.25  # at most this much of a frame counts as an edge


def region_maps(frames: Pixels, regions: NDArray[np.float64]) -> list[Pixels]:
    """A map for each frame, all on one scale from 0 to the largest weight.

    The colours are opaque, since a frame that showed through would make its bright parts look
    attended. Grey outlines of the frame say what lies where.
    """
    maps = []
    for frame, weights in zip(frames, regions / regions.max(), strict=True):
        cells = Image.fromarray(np.asarray(REGION_COLOURS(weights, bytes=True))[..., :3])
        picture = np.array(cells.resize(frame.shape[1::-1], Image.Resampling.NEAREST))
        picture[_outlines(frame)] = _OUTLINE_GREY
        maps.append(picture)
    return maps


def _outlines(frame: Pixels) -> NDArray[np.bool_]:
    """The ridges of the frame's strongest edges, one pixel wide."""
    smooth = np.asarray(Image.fromarray(frame).filter(ImageFilter.GaussianBlur(1.5)), float)
    down, across = (np.abs(change).max(-1) for change in np.gradient(smooth, axis=(0, 1)))
    strength = np.hypot(down, across)
    peaks_down, peaks_across = (
        (strength > np.roll(strength, 1, axis)) & (strength >= np.roll(strength, -1, axis))
        for axis in (0, 1)
    )
    is_strong = strength > max(_FAINTEST_EDGE, np.quantile(strength, 1 - _EDGE_SHARE))
    return np.asarray(is_strong & np.where(down > across, peaks_down, peaks_across))
