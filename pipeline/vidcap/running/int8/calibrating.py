"""From a backbone's layers to an 8-bit graph that is known to keep their features."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from vidcap.backbones.resolve import Extractable
from vidcap.media.jobs import Pixels
from vidcap.media.pool import worker_count
from vidcap.running.int8.graph import Array
from vidcap.running.int8.pictures import picture
from vidcap.running.int8.quantising import FOLLOWERS, Range, quantised
from vidcap.running.int8.sessions import session_of
from vidcap.running.runner import Runner
from vidcap.support.errors import VidcapError
from vidcap.support.progress import note

# With float32, on made-up pictures. The worst real frames fall up to 1.5 times as far below 1 in a
# map, and 2.5 times in a vector. These keep them above 0.98.
LEAST_COSINE_OF_MAPS, LEAST_COSINE_OF_VECTORS = 0.99, 0.995
# A transformer's vector has to stay above 0.99. Its map errs more, in ways that average out.
LEAST_COSINES_BY_TOKEN = 0.98, 0.997

_CALIBRATION, _PROBES = range(32), range(1000, 1016)  # the pictures' seeds
_SHARE_OF_PICTURES = 0.9  # whose values a tensor's range must hold
_MOST_IN_FLOAT = 0.6  # of the convolutions, past which little would be gained
# Of a transformer's products; many have twelve blocks. The first is always kept, since it moves a
# few real frames in a thousand far more than it does any test picture.
_TWELFTHS_IN_FLOAT = (1, 3, 6)


class _Layers(nn.Module):
    """From one frame's pixels to some layers."""

    def __init__(self, feature: Extractable, layers: Sequence[str]) -> None:
        super().__init__()
        in_float = replace(feature, recipe=feature.recipe.model_copy(update={"precision": "fp32"}))
        self._runner, self._layers = Runner([in_float], torch.device("cpu")), layers
        self.network = self._runner.network
        for module in self.modules():
            if isinstance(module, nn.Embedding):  # SmolVLM2's positions would be exported as floats
                module.register_forward_pre_hook(lambda _, inputs: inputs[0].long())

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(self._runner.normalised(pixels.float()), self._layers)
        return tuple(outputs[layer] for layer in self._layers)


def calibrated(feature: Extractable, layers: Sequence[str]) -> bytes:
    """As many of the first stages stay in float32 as it takes to pass the probes."""
    recipe = feature.recipe
    assert recipe.preprocess
    note(f"calibrating {recipe.backbone} for int8, which is done once")
    side, by_token = recipe.preprocess.view.crop, recipe.rounds_by_token
    network = _Layers(feature, layers).eval()
    ranges: dict[str, Range] = {}
    if by_token:
        probes = _pictures(_PROBES[:8], side)
        model = _exported(network, probes[0], recipe.backbone, opset_version=20)  # which has GELU
        choices = _choices_of_products(model)
        of_maps, of_vectors = LEAST_COSINES_BY_TOKEN
    else:
        probes = _pictures(_PROBES, side)
        model = _exported(network, probes[0], recipe.backbone, opset_version=17)
        ranges, sides = _measure_tensors(model, _pictures(_CALIBRATION, side))
        choices = _choices_of_convolutions(model, sides)
        of_maps, of_vectors = LEAST_COSINE_OF_MAPS, LEAST_COSINE_OF_VECTORS
    right = [layer.numpy() for pixels in probes for layer in network(torch.from_numpy(pixels))]
    least = np.array([of_maps if layer.ndim > 2 else of_vectors for layer in right])
    for in_float in choices:
        graph: bytes = quantised(model, ranges, in_float, by_token).SerializeToString()
        cosines = np.array([*map(_cosine, _outputs(graph, probes, by_token), right)])
        worst = np.argmin(cosines - least)
        cosine, needed = cosines[worst], least[worst]
        if cosine >= needed:
            note(f"{len(in_float)} layers stay in float32; cosine {cosine:.4f}")
            return graph
    raise VidcapError(
        f"int8 changes {recipe.backbone}'s layer {recipe.layer} too much: on test pictures the "
        f"cosine with float32 falls to {cosine:.3f}, and {needed} is needed. Use precision: auto"
    )


def _pictures(seeds: range, side: int) -> list[Pixels]:
    return [picture(seed, side)[None, None] for seed in seeds]


def _exported(network: _Layers, example: Pixels, name: str, opset_version: int) -> onnx.ModelProto:
    file: Any = io.BytesIO()
    try:
        # The exporter warns that it fixes the shapes, which is what is wanted.
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                network,
                (torch.from_numpy(example),),
                file,
                input_names=["pixels"],
                opset_version=opset_version,
                dynamo=False,
            )
    except RuntimeError as error:
        raise VidcapError(
            f"{name} cannot run in int8, since it cannot be written as ONNX: "
            f"{error!s:.200}. Use precision: auto"
        ) from None
    return onnx.load_from_string(file.getvalue())


def _measure_tensors(
    model: onnx.ModelProto, pictures: Sequence[Pixels]
) -> tuple[dict[str, Range], dict[str, int]]:
    """The range and the side of each tensor that may be rounded."""
    names: dict[str, None] = {}
    for node in model.graph.node:
        if node.op_type == "Conv":
            names |= dict.fromkeys([node.input[0], node.output[0]])
        elif node.op_type in FOLLOWERS and all(name in names for name in node.input):
            names[node.output[0]] = None
    watched = onnx.ModelProto()
    watched.CopyFrom(model)
    if names:
        del watched.graph.output[:]
        watched.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session, extremes = session_of(watched.SerializeToString(), worker_count()), []
    for pixels in pictures:
        tensors = session.run(None, {"pixels": pixels})
        extremes.append([(-tensor.min(), tensor.max()) for tensor in tensors])
    sides = {name: tensor.shape[-1] for name, tensor in zip(names, tensors, strict=False)}
    reach = np.quantile(extremes, _SHARE_OF_PICTURES, axis=0, method="nearest")
    ranges = {}
    for name, (below, above) in zip(names, reach.tolist(), strict=False):
        # Real objects excite the late, small maps more than made-up shapes do.
        headroom = max(1, pictures[0].shape[2] / 4 / sides[name]) ** 0.4
        ranges[name] = -below * headroom, above * headroom
    return ranges, sides


def _choices_of_convolutions(model: onnx.ModelProto, sides: dict[str, int]) -> list[list[str]]:
    """The convolutions to leave in float32: the first alone, and then stage after stage."""
    outputs = [node.output[0] for node in model.graph.node if node.op_type == "Conv"]
    ends = [n for n in range(2, len(outputs)) if sides[outputs[n]] < sides[outputs[n - 1]]]
    return [outputs[:n] for n in (1, *(n for n in ends if n <= _MOST_IN_FLOAT * len(outputs)))]


def _choices_of_products(model: onnx.ModelProto) -> list[list[str]]:
    """What to leave in float32 in a transformer: its convolutions, and ever more first products."""
    nodes, weights = model.graph.node, {tensor.name for tensor in model.graph.initializer}
    convolutions = [node.output[0] for node in nodes if node.op_type == "Conv"]
    products = [n.output[0] for n in nodes if n.op_type == "MatMul" and n.input[1] in weights]
    return [convolutions + products[: len(products) * n // 12] for n in _TWELFTHS_IN_FLOAT]


def _outputs(graph: bytes, pictures: Sequence[Pixels], by_token: bool) -> list[Array]:
    """Of each layer, for each picture."""
    session = session_of(graph, worker_count(), by_token)
    return [layer for pixels in pictures for layer in session.run(None, {"pixels": pixels})]


def _cosine(first: Array, second: Array) -> float:
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-30))
