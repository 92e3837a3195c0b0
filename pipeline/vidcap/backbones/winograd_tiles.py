"""Mapping tiles to Winograd's 36 points and back. numba compiles these loops, and keeps the result.

Maps are (batch, height, width, channels). A corner is a tile's frame, top and left in the output.
"""

import numpy as np
from numpy.typing import NDArray

from vidcap.compiling import compiled

Floats = NDArray[np.float32]

_2, _4, _5, _8 = map(np.float32, (2, 4, 5, 8))  # plain numbers would make the sums float64


@compiled
def to_points(maps: Floats, corners: NDArray[np.int64], points: Floats) -> None:
    """Fill `points`, which is (tiles, 36, channels)."""
    _, height, width, channels = maps.shape
    tile, halfway = np.empty((36, channels), np.float32), np.empty((36, channels), np.float32)
    zeros = np.zeros(channels, np.float32)
    for number in range(len(corners)):
        frame, top, left = corners[number]
        for place in range(36):
            row, column = top - 1 + place // 6, left - 1 + place % 6
            is_inside = 0 <= row < height and 0 <= column < width
            _copy(maps[frame, row, column] if is_inside else zeros, tile[place])
        _six_points(tile.reshape(6, -1), halfway.reshape(6, -1))
        for start in range(0, 36, 6):
            _six_points(halfway[start : start + 6], points[number, start : start + 6])


@compiled
def to_pixels(points: Floats, corners: NDArray[np.int64], bias: Floats, maps: Floats) -> None:
    """Fill these tiles of `maps` from `points`, which is (36, tiles, channels)."""
    _, height, width, channels = maps.shape
    tile, halfway = np.empty((36, channels), np.float32), np.empty((24, channels), np.float32)
    for number in range(len(corners)):
        frame, top, left = corners[number]
        for place in range(36):
            _copy(points[place, number], tile[place])
        _four_pixels(tile.reshape(6, -1), halfway.reshape(4, -1))
        for row in range(min(4, height - top)):
            _four_pixels(halfway[6 * row : 6 * row + 6], tile)
            for column in range(min(4, width - left)):
                pixel = maps[frame, top + row, left + column]
                for channel in range(channels):
                    pixel[channel] = tile[column, channel] + bias[channel]


@compiled
def _six_points(pixels: Floats, points: Floats) -> None:
    """Lavin and Gray's B^T, along the first axis."""
    for at in range(pixels.shape[1]):
        a, b, c = pixels[0, at], pixels[1, at], pixels[2, at]
        d, e, f = pixels[3, at], pixels[4, at], pixels[5, at]
        points[0, at] = _4 * a - _5 * c + e
        points[1, at] = (e - _4 * c) + (d - _4 * b)
        points[2, at] = (e - _4 * c) - (d - _4 * b)
        points[3, at] = (e - c) + _2 * (d - b)
        points[4, at] = (e - c) - _2 * (d - b)
        points[5, at] = _4 * b - _5 * d + f


@compiled
def _four_pixels(points: Floats, pixels: Floats) -> None:
    """Their A^T, along the first axis."""
    for at in range(points.shape[1]):
        a, b, c = points[0, at], points[1, at], points[2, at]
        d, e, f = points[3, at], points[4, at], points[5, at]
        pixels[0, at] = (b + c) + (d + e) + a
        pixels[1, at] = (b - c) + _2 * (d - e)
        pixels[2, at] = (b + c) + _4 * (d + e)
        pixels[3, at] = (b - c) + _8 * (d - e) + f


@compiled
def _copy(source: Floats, target: Floats) -> None:
    """numba's assignment of slices is several times slower than this loop."""
    for at in range(len(source)):
        target[at] = source[at]
