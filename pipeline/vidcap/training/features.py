"""Features from stores to padded tensors, read ahead of the model and never held whole."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidcap.models.streams import Stream
from vidcap.store.reader import FeatureStore
from vidcap.support.devices import make_current, to_device
from vidcap.support.memory import memory_for
from vidcap.support.progress import tracked

Item = TypeVar("Item")
Loaded = TypeVar("Loaded")

_READ_AHEAD = 2
_BYTES_IN_A_GROUP = 64 << 20
_VIDEOS_IN_A_GROUP = 128
_BYTES_FOR_STATISTICS = 1 << 30


def _blank(shapes: Sequence[tuple[int, ...]], pinned: bool = False) -> Stream:
    """Room for arrays of these shapes. What lies under the padding is left to `Standardise`."""
    *grid, width = shapes[0][1:]
    lengths = torch.tensor([shape[0] for shape in shapes])
    times = max(1, int(lengths.max()))
    size = (len(shapes), times, math.prod(grid), width)
    values = torch.empty(size, dtype=torch.float16, pin_memory=pinned)
    return Stream(values, torch.arange(times) < lengths[:, None])


def padded(arrays: Sequence[NDArray[np.floating]]) -> Stream:
    stream = _blank([array.shape for array in arrays])
    for room, array in zip(stream.values.numpy(), arrays, strict=True):
        room[: len(array)] = array.reshape(len(array), *room.shape[1:])
    return stream


def load(stores: Sequence[FeatureStore], ids: Sequence[str], device: torch.device) -> list[Stream]:
    """On the CPU, in memory from which a copy to `device` is quick."""
    make_current(device)  # this runs in threads that read ahead
    streams = []
    for store in stores:
        shapes = [store.index.entries[id].shape for id in ids]
        stream = _blank(shapes, pinned=device.type == "cuda")
        for room, id, shape in zip(stream.values.numpy(), ids, shapes, strict=True):
            store.read_into(id, room[: shape[0]])
        streams.append(stream)
    return streams


def moved(streams: Sequence[Stream], device: torch.device) -> list[Stream]:
    return [Stream(to_device(values, device), to_device(mask, device)) for values, mask in streams]


def read_ahead(read: Callable[[Item], Loaded], items: Iterable[Item]) -> Iterator[Loaded]:
    with ThreadPoolExecutor(_READ_AHEAD) as threads:
        ahead: deque[Future[Loaded]] = deque()
        for item in items:
            ahead.append(threads.submit(read, item))
            if len(ahead) > _READ_AHEAD:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def in_groups(
    stores: Sequence[FeatureStore],
    ids: Sequence[str],
    device: torch.device,
    most_videos: int = _VIDEOS_IN_A_GROUP,
) -> Iterator[list[Stream]]:
    """All of `ids` in order, in groups of a bounded size, on `device`."""
    bytes_per_video = sum(store.size / len(store) for store in stores)
    size = max(1, min(most_videos, int(_BYTES_IN_A_GROUP / max(bytes_per_video, 1))))
    groups = (ids[at : at + size] for at in range(0, len(ids), size))
    for streams in read_ahead(lambda group: load(stores, group, device), groups):
        with memory_for("a group of videos' features"):
            on_device = moved(streams, device)
        yield on_device


def channel_statistics(store: FeatureStore, ids: Sequence[str]) -> tuple[Tensor, Tensor]:
    """Each channel's mean and standard deviation, over up to a gigabyte of evenly chosen videos."""
    width = store.feature_shape[-1]
    size = sum(2 * math.prod(store.index.entries[id].shape) for id in ids)
    sums, vector_count = torch.zeros(2, width, dtype=torch.float64), 0
    for id in tracked("measuring the features", ids[:: size // _BYTES_FOR_STATISTICS + 1]):
        values = torch.from_numpy(store[id]).view(-1, width).float()
        sums += torch.stack([values.sum(0), values.square().sum(0)])
        vector_count += len(values)
    mean, square = sums / max(vector_count, 1)
    return mean.float(), (square - mean**2).clamp(min=0).sqrt().float()
