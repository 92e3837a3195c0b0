"""From a backbone's layer to an 8-bit graph that is known to keep its features."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from vidcap.backbones.resolve import Extractable
from vidcap.media.jobs import Pixels
from vidcap.media.pool import worker_count
from vidcap.running.int8.pictures import picture
from vidcap.running.int8.quantising import FOLLOWERS, Array, Range, quantised
from vidcap.running.int8.sessions import session_of
from vidcap.running.runner import Runner
from vidcap.support.errors import VidcapError
from vidcap.support.progress import note

# With float32, on made-up pictures. The worst real frames fall up to 1.5 times as far below 1 in a
# map, and 2.5 times in a vector. These keep them above 0.98.
LEAST_COSINE_OF_MAPS, LEAST_COSINE_OF_VECTORS = 0.99, 0.995

_CALIBRATION, _PROBES = range(32), range(1000, 1016)  # the pictures' seeds
_SHARE_OF_PICTURES = 0.9  # whose values a tensor's range must hold
_MOST_IN_FLOAT = 0.6  # of the convolutions, past which little would be gained


class _Layer(nn.Module):
    """From one frame's pixels to one layer."""

    def __init__(self, runner: Runner, layer: str) -> None:
        super().__init__()
        self.network, self._runner, self._layer = runner.network, runner, layer

    def forward(self, pixels: Tensor) -> Tensor:
        inputs = self._runner.normalised(pixels.float())
        output: Tensor = self.network(inputs, [self._layer])[self._layer]
        return output


def calibrated(feature: Extractable) -> bytes:
    """As many of the first stages stay in float32 as it takes to pass the probes."""
    recipe = feature.recipe
    assert recipe.preprocess
    note(f"calibrating {recipe.backbone} {recipe.layer} for int8, which is done once")
    side = recipe.preprocess.view.crop
    calibration, probes = (
        [picture(seed, side)[None, None] for seed in seeds] for seeds in (_CALIBRATION, _PROBES)
    )
    model = _exported(feature, probes[0])
    ranges, sides = _measure_tensors(model, calibration)
    right, best = _outputs(model, probes), 0.0
    needed = LEAST_COSINE_OF_MAPS if recipe.grid else LEAST_COSINE_OF_VECTORS
    for in_float in _choices(model, sides):
        candidate = quantised(model, ranges, in_float)
        least = min(map(_cosine, _outputs(candidate, probes), right))
        if least >= needed:
            note(f"the first {len(in_float)} convolutions stay in float32; cosine {least:.4f}")
            return bytes(candidate.SerializeToString())
        best = max(best, least)
    raise VidcapError(
        f"int8 changes {recipe.backbone}'s layer {recipe.layer} too much: on test pictures its "
        f"cosine with float32 falls to {best:.3f}, and {needed} is needed. Use precision: auto"
    )


def _exported(feature: Extractable, example: Pixels) -> onnx.ModelProto:
    in_float = feature.recipe.model_copy(update={"precision": "fp32"})
    float_feature = Extractable(in_float, feature.weights, feature.layers)
    runner = Runner([float_feature], torch.device("cpu"))
    layer = _Layer(runner, str(in_float.layer)).eval()
    file: Any = io.BytesIO()
    try:
        # The exporter warns that it fixes the shapes, which is what is wanted.
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                layer,
                (torch.from_numpy(example),),
                file,
                input_names=["pixels"],
                opset_version=17,
                dynamo=False,
            )
    except RuntimeError as error:
        raise VidcapError(
            f"{in_float.backbone} cannot run in int8, since it cannot be written as ONNX: "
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
        ranges[name] = Range(-below * headroom, above * headroom)
    return ranges, sides


def _choices(model: onnx.ModelProto, sides: dict[str, int]) -> list[list[str]]:
    """The convolutions to leave in float32: the first alone, and then stage after stage."""
    outputs = [node.output[0] for node in model.graph.node if node.op_type == "Conv"]
    ends = [n for n in range(2, len(outputs)) if sides[outputs[n]] < sides[outputs[n - 1]]]
    return [outputs[:n] for n in (1, *(n for n in ends if n <= _MOST_IN_FLOAT * len(outputs)))]


def _outputs(model: onnx.ModelProto, pictures: Sequence[Pixels]) -> list[Array]:
    session = session_of(model.SerializeToString(), worker_count())
    return [session.run(None, {"pixels": pixels})[0].ravel() for pixels in pictures]


def _cosine(first: Array, second: Array) -> float:
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-30))
