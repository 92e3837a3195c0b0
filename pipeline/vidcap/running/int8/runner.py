"""A backbone in int8, with the interface of `Runner`. Only calibration loads torch."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from vidcap.backbones.resolve import Extractable
from vidcap.media.jobs import Pixels
from vidcap.media.pool import worker_count
from vidcap.running.int8.sessions import INSTALL_THE_EXTRA, session_of
from vidcap.store.cache import WorkCache
from vidcap.support.errors import VidcapError


class Int8Runner:
    """Each layer has a graph of its own, so that none depends on which others are asked for."""

    dtype = "int8"
    batch_size = 4

    def __init__(self, features: Sequence[Extractable]) -> None:
        self._recipes = [feature.recipe for feature in features]
        by_layer = {feature.recipe.layer: feature for feature in features}
        self._sessions = {layer: session_of(graph_of(each)) for layer, each in by_layer.items()}
        self.in_flight = worker_count()
        self._threads = ThreadPoolExecutor(self.in_flight)

    def submit(self, inputs: Sequence[Pixels]) -> Callable[[], list[NDArray[np.float16]]]:
        return self._threads.submit(self._run, inputs).result

    def _run(self, inputs: Sequence[Pixels]) -> list[NDArray[np.float16]]:
        """One frame at a time, since a matrix product rounds by the range of its whole input."""
        by_layer = {
            layer: np.concatenate([session.run(None, {"pixels": one[None]})[0] for one in inputs])
            for layer, session in self._sessions.items()
        }
        return [
            _pooled(by_layer[recipe.layer], recipe.grid).astype(np.float16)
            for recipe in self._recipes
        ]


def graph_of(feature: Extractable) -> bytes:
    """From the work cache, where its file is named by its checksum."""
    cache = WorkCache()
    key = feature.recipe.model_copy(
        update=dict.fromkeys(["frames", "grid", "decoder_revision"])
    ).key
    folder = cache.folder / "int8" / key
    for path in sorted(folder.glob("*.onnx")):
        if hashlib.sha256(graph := path.read_bytes()).hexdigest() == path.stem:
            return graph
        path.unlink(missing_ok=True)
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise VidcapError(INSTALL_THE_EXTRA)
    from vidcap.running.int8.calibrating import calibrated

    graph = calibrated(feature)
    cache.put(folder / f"{hashlib.sha256(graph).hexdigest()}.onnx", graph)
    return graph


def _pooled(maps: NDArray[np.float32], grid: int | None) -> NDArray[np.float32]:
    """As torch's adaptive average pooling, with the channels last."""
    if grid is None:
        return maps
    maps = maps.transpose(0, 2, 3, 1)
    for axis in (1, 2):
        if (side := maps.shape[axis]) != grid:
            cells = [range(n * side // grid, -(-(n + 1) * side // grid)) for n in range(grid)]
            maps = np.stack([maps.take(cell, axis).mean(axis) for cell in cells], axis)
    return np.ascontiguousarray(maps)
