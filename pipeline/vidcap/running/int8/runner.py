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
from vidcap.running.int8.sessions import session_of
from vidcap.store.cache import WorkCache
from vidcap.support.errors import VidcapError


class Int8Runner:
    """It runs a graph for each group of layers that the features need."""

    dtype = "int8"
    batch_size = 4

    def __init__(self, features: Sequence[Extractable]) -> None:
        self._recipes = [feature.recipe for feature in features]
        by_layers = {_layers_of_graph(feature): feature for feature in features}
        self._sessions = {
            layers: session_of(graph_of(feature), by_token=feature.recipe.rounds_by_token)
            for layers, feature in by_layers.items()
        }
        self.in_flight = worker_count()
        self._threads = ThreadPoolExecutor(self.in_flight)

    def submit(self, inputs: Sequence[Pixels]) -> Callable[[], list[NDArray[np.float16]]]:
        return self._threads.submit(self._run, inputs).result

    def _run(self, inputs: Sequence[Pixels]) -> list[NDArray[np.float16]]:
        """One frame at a time, since a matrix product rounds by the range of its whole input."""
        by_layer: dict[str | None, NDArray[np.float32]] = {}
        for layers, session in self._sessions.items():
            by_frame = [session.run(None, {"pixels": frame[None]}) for frame in inputs]
            by_layer |= zip(layers, map(np.concatenate, zip(*by_frame, strict=True)), strict=True)
        return [
            _pooled(by_layer[recipe.layer], recipe.grid).astype(np.float16)
            for recipe in self._recipes
        ]


def _layers_of_graph(feature: Extractable) -> tuple[str, ...]:
    """No layer's numbers may depend on which others are asked for.

    A transformer's layers all lie at its end, so one graph always gives them all. A convolutional
    network has a graph for each.
    """
    return feature.layers if feature.recipe.rounds_by_token else (str(feature.recipe.layer),)


def graph_of(feature: Extractable) -> bytes:
    """From the work cache, where its file is named by its checksum."""
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise VidcapError("precision: int8 needs an extra: pip install 'vidcap[int8]'")
    cache, layers = WorkCache(), _layers_of_graph(feature)
    of_graph = dict.fromkeys(["frames", "grid", "decoder_revision"]) | {"layer": " ".join(layers)}
    folder = cache.folder / "int8" / feature.recipe.model_copy(update=of_graph).key
    for path in sorted(folder.glob("*.onnx")):
        if hashlib.sha256(graph := path.read_bytes()).hexdigest() == path.stem:
            return graph
        path.unlink(missing_ok=True)
    from vidcap.running.int8.calibrating import calibrated

    graph = calibrated(feature, layers)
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
