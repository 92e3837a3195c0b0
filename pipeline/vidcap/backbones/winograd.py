"""Float32 3x3 convolutions on a CPU, with a quarter of the multiplications.

This is F(4x4, 3x3) of Lavin and Gray (2016), "Fast Algorithms for Convolutional Neural Networks".
A 6x6 tile of the input and the kernel are each mapped to 36 points, where convolving is 36 matrix
products. Those are mapped back to a 4x4 tile of the output. Results differ from torch's in the
fifth digit, so a store's float16 now and then rounds the other way.
"""

import math
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

_FEWEST_CHANNELS = 32  # with fewer, the mapping costs as much as it saves

_KERNEL_TO_POINTS = [  # the paper's G, for one axis
    [1 / 4, 0, 0],
    [-1 / 6, -1 / 6, -1 / 6],
    [-1 / 6, 1 / 6, -1 / 6],
    [1 / 24, 1 / 12, 1 / 6],
    [1 / 24, -1 / 12, 1 / 6],
    [0, 0, 1],
]


def use_winograd(network: nn.Module) -> int:
    """In each convolution that gains by it. Return how many those are."""
    convolutions = [m for m in network.modules() if type(m) is nn.Conv2d and _gains(m)]
    for convolution in convolutions:
        convolution.forward = _Winograd(convolution)  # type: ignore[method-assign, assignment]
    return len(convolutions)


def _gains(convolution: nn.Conv2d) -> bool:
    return (
        convolution.kernel_size == (3, 3)
        and convolution.stride == convolution.dilation == convolution.padding == (1, 1)
        and convolution.padding_mode == "zeros"
        and convolution.groups == 1
        and min(convolution.in_channels, convolution.out_channels) >= _FEWEST_CHANNELS
    )


class _Winograd:
    """It holds a copy of the weights as they are now, at four times their size."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        kernel, bias = convolution.weight, convolution.bias
        one_axis = torch.tensor(_KERNEL_TO_POINTS)
        with torch.autocast("cpu", enabled=False):  # the caller may have it on
            points = torch.kron(one_axis, one_axis) @ kernel.permute(2, 3, 1, 0).reshape(9, -1)
        self._kernel = points.view(36, convolution.in_channels, convolution.out_channels)
        self._bias = torch.zeros(convolution.out_channels) if bias is None else bias.detach()

    def __call__(self, maps: Tensor) -> Tensor:
        """(batch, channels, height, width), in and out."""
        from vidcap.backbones.winograd_tiles import to_pixels, to_points  # numba is slow to import

        batch, channels, height, width = maps.shape
        pixels = maps.permute(0, 2, 3, 1).contiguous().numpy()
        output = maps.new_empty(batch, height, width, len(self._bias))
        # Small blocks stay in the cache, but a large kernel is worth reading only for many tiles.
        for corners in _blocks(batch, height, width, most_tiles=max(64, channels // 2)):
            points = maps.new_empty(len(corners), 36, channels)
            to_points(pixels, corners, points.numpy())
            products = points.transpose(0, 1) @ self._kernel
            to_pixels(products.numpy(), corners, self._bias.numpy(), output.numpy())
        return output.permute(0, 3, 1, 2)


@cache
def _blocks(batch: int, height: int, width: int, most_tiles: int) -> list[NDArray[np.int64]]:
    """The frame, top and left of the tiles to take at a time. Every frame is cut up alike."""
    corners = np.ascontiguousarray(np.mgrid[:batch, :height:4, :width:4].reshape(3, -1).T)
    if len(corners) <= most_tiles:
        return [corners]
    parts = math.ceil(len(corners) / batch / most_tiles)
    return [block for frame in np.split(corners, batch) for block in np.array_split(frame, parts)]
