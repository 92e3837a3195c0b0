"""Rewriting a float ONNX graph so that its convolutions and matrix products run in 8 bits.

ONNX Runtime fuses an operation into an integer one when its inputs come from DequantizeLinear and
its output goes to QuantizeLinear.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from vidcap.running.int8.graph import Array, GraphWriter
from vidcap.running.int8.tokens import TokenProducts

FOLLOWERS = ("Relu", "MaxPool", "Add", "Concat")  # they stay in integers if their inputs are

Range = tuple[float, float]  # the lowest and highest that calibration saw of a tensor


def quantised(
    model: onnx.ModelProto, ranges: Mapping[str, Range], in_float: Collection[str], by_token: bool
) -> onnx.ModelProto:
    """The convolutions and products whose outputs are named `in_float` stay as they are."""
    return _Rewriting(model, ranges).model(in_float, by_token)


class _Rewriting(GraphWriter):
    def __init__(self, model: onnx.ModelProto, ranges: Mapping[str, Range]) -> None:
        super().__init__()
        self._source, self._ranges = model, ranges
        self._weights = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
        self._readers: dict[str, list[str]] = defaultdict(list)
        for node in model.graph.node:
            if node.op_type == "Identity" and node.input[0] in self._weights:  # equal weights
                self._weights[node.output[0]] = self._weights[node.input[0]]
            for name in node.input:
                self._readers[name].append(node.op_type)
        self._integers: dict[str, str] = {}  # for a tensor, what integer operations read of it
        self._steps: dict[str, float] = {}

    def model(self, in_float: Collection[str], by_token: bool) -> onnx.ModelProto:
        token_products = TokenProducts(self)
        for node in self._source.graph.node:
            kind, inputs, output = node.op_type, list(node.input), node.output[0]
            to_round = len(inputs) > 1 and inputs[1] in self._weights and output not in in_float
            if output in self._weights:
                continue
            if kind == "Conv" and to_round:
                self._in_integers(node, [self._rounded(inputs[0]), *self._kernel_and_bias(node)])
            elif kind in FOLLOWERS and all(name in self._integers for name in inputs):
                self._in_integers(node, [self._integers[name] for name in inputs])
            elif kind == "MatMul" and to_round and by_token:
                token_products.add(inputs[0], self._weights[inputs[1]], output)
            elif kind in ("Gemm", "MatMul") and to_round and not by_token:
                self._product(node)
            else:
                for name in filter(self._weights.__contains__, inputs):
                    self.constant(name, self._weights[name])
                self.nodes.append(node)
        return self.model_like(self._source)

    def _in_integers(self, node: onnx.NodeProto, inputs: list[str]) -> None:
        output = node.output[0]
        exact = self.add(node.op_type, f"{output}/exact", *inputs)
        self.nodes[-1].attribute.extend(node.attribute)
        if self._readers[output] == ["Relu"]:  # the runtime folds that into the rounding
            self._integers[output] = exact
        else:
            self._round(output, exact, output, node.input[0] if node.op_type == "MaxPool" else "")

    def _rounded(self, name: str) -> str:
        if name not in self._integers:
            self._round(name, name, f"{name}/rounded")
        return self._integers[name]

    def _round(self, name: str, source: str, target: str, with_range_of: str = "") -> None:
        lowest, highest = self._ranges[with_range_of or name]
        lowest, highest = -_coarse(-lowest) if lowest < 0 else 0.0, _coarse(max(highest, 1e-6))
        self._steps[name] = step = (highest - lowest) / 255
        scale = self.constant(f"{name}/step", np.array(step))
        zero = self.constant(f"{name}/zero", np.array(round(-lowest / step), np.uint8))
        integers = self.add("QuantizeLinear", f"{name}/integers", source, scale, zero)
        self._integers[name] = self.add("DequantizeLinear", target, integers, scale, zero)

    def _kernel_and_bias(self, node: onnx.NodeProto) -> list[str]:
        source, output = node.input[0], node.output[0]
        kernel = self._weights[node.input[1]].astype(np.float64)
        bias = self._weights[node.input[2]] if len(node.input) > 2 else np.zeros(len(kernel))
        integers, steps = _rounded_rows(kernel)
        bias_steps = steps * self._steps[source]
        bias = (bias / bias_steps).round().clip(-2e9, 2e9).astype(np.int32)
        return [
            self._dequantised(f"{output}/kernel", integers, steps),
            self._dequantised(f"{output}/bias", bias, bias_steps),
        ]

    def _product(self, node: onnx.NodeProto) -> None:
        """Its input is rounded as it comes, by its own range."""
        output, weight = node.output[0], self._weights[node.input[1]]
        is_transposed = any(each.name == "transB" and each.i for each in node.attribute)
        integers, steps = _rounded_rows(weight if is_transposed else weight.T)
        rounded, step, zero = parts = [f"{output}/{part}" for part in ("rounded", "step", "zero")]
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", node.input[:1], parts))
        weights = self.constant(f"{output}/weight", np.ascontiguousarray(integers.T))
        zeros = self.constant(f"{output}/zeros", np.zeros(len(steps), np.int8))
        sums = self.add("MatMulInteger", f"{output}/sums", rounded, weights, zero, zeros)
        sums = self.add("Cast", f"{output}/floats", sums, to=onnx.TensorProto.FLOAT)
        scale = self.add("Mul", f"{output}/scale", step, self.constant(f"{output}/steps", steps))
        if len(node.input) > 2:
            if (bias := node.input[2]) in self._weights:
                self.constant(bias, self._weights[bias])
            self.add("Add", output, self.add("Mul", f"{output}/product", sums, scale), bias)
        else:
            self.add("Mul", output, sums, scale)

    def _dequantised(self, name: str, integers: Array, steps: Array) -> str:
        zeros = np.zeros(len(steps), integers.dtype)
        parts = {"integers": integers, "steps": steps, "zeros": zeros}
        inputs = [self.constant(f"{name}/{part}", value) for part, value in parts.items()]
        return self.add("DequantizeLinear", name, *inputs, axis=0)


def _coarse(value: float) -> float:
    """The nearest power of 2^(1/4). Two machines' floats differ too little to change that."""
    return float(2 ** (round(4 * np.log2(value)) / 4))


def _rounded_rows(weight: Array) -> tuple[Array, Array]:
    """As int8, with a step for each row."""
    steps = np.maximum(np.abs(weight).reshape(len(weight), -1).max(1), 1e-8) / 127
    exact = weight / steps.reshape(-1, *[1] * (weight.ndim - 1))
    if weight.ndim > 2:
        exact = _keeping_sums(exact.reshape(*weight.shape[:2], -1)).reshape(weight.shape)
    return exact.round().clip(-127, 127).astype(np.int8), steps


def _keeping_sums(kernels: Array) -> Array:
    """Round so that each kernel's errors cancel, since neighbouring pixels are alike."""
    lower = np.floor(kernels)
    rounded_up = (kernels - lower).sum(-1, keepdims=True).round()
    ranks = np.argsort(np.argsort(lower - kernels, -1, kind="stable"), -1)
    return np.asarray(lower + (ranks < rounded_up))
