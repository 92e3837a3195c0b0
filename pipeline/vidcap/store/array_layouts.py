"""From the layouts in which other programs save a video's features to vidcap's."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidcap.support.errors import VidcapError


def without_padding(features: NDArray[Any], name: str) -> NDArray[Any]:
    """The features without rows of zeros at their ends, which a model would attend to."""
    real_times = np.flatnonzero(features.any(axis=tuple(range(1, features.ndim))))
    if features.ndim == 3 and not features[real_times, -1].any(axis=-1).all():
        raise VidcapError(
            f"{name!r} ends a time's regions with zeros, and vidcap cannot mask regions. Repeat "
            "its real regions in their place, or average them. If the zeros are features, set "
            "padded: false (--no-padded)"
        )
    return features[real_times[0] : real_times[-1] + 1] if len(real_times) else features[:0]


def is_batched(shapes: Collection[tuple[int, ...]]) -> bool:
    """Whether (1, n, width) is a batch of one video, as in VATEX, or else one time's regions."""
    if any(len(shape) == 3 and shape[0] != 1 for shape in shapes):
        return False
    if len(shapes) == 1 and len(shape := next(iter(shapes))) == 3 and shape[1] > 1:
        raise VidcapError(
            f"every array has the shape {shape}. If those are {shape[1]} times, set batched: true "
            "(--batched). If they are the regions of one time, set batched: false (--no-batched)"
        )
    return True


def time_first(array: NDArray[Any], name: str, batched: bool) -> NDArray[Any]:
    """The array with time first and width last, from the layouts that extractors write."""
    shape = array.shape
    if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 5:
        raise VidcapError(f"{name!r} is not features: it holds {array.dtype} in shape {shape}")
    if array.ndim == 5:
        array = _of_five_axes(array, name)
    elif array.ndim == 1:
        array = array[None]
    elif array.ndim == 3 and len(array) == 1 and batched:
        array = array[0]
    if array.ndim == 4 and _has_channels_first(array.shape[1:]):
        array = array.transpose(0, 2, 3, 1)
    if not (np.abs(array, dtype=np.float64) <= np.finfo(np.float16).max).all():
        raise VidcapError(f"{name!r} holds NaN, infinity or values past float16's 65504")
    return array


def _has_channels_first(map_shape: tuple[int, ...]) -> bool:
    """Whether they come first. A map is square, or has more channels than rows or columns."""
    first, middle, last = map_shape
    return first != middle == last or first > max(middle, last)


def _of_five_axes(array: NDArray[Any], name: str) -> NDArray[Any]:
    if array.shape[2:] == (1, 1, 1):  # as a video network's pooling leaves them
        return array.reshape(array.shape[:2])
    # In a video network's own output the channels come before the times, and outnumber them.
    channels = array.shape[2 if _has_channels_first(array.shape[2:]) else 4]
    if len(array) == 1 and array.shape[1] <= channels:
        return np.asarray(array[0])
    raise VidcapError(
        f"{name!r} has the shape {array.shape}, and any of its five axes could be time. "
        "Save it as (times, width, rows, columns)"
    )
