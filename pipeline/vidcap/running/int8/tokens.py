"""A transformer's matrix products in 8 bits, with a scale for each token.

A few of its tokens are far larger than the rest, and so are a few channels. One scale for a whole
tensor would round everything else to nothing. So each token has its own, and the channels are first
mixed by a rotation, which the weights undo (the idea of QuaRot).
"""

from functools import cache

import numpy as np
from scipy.linalg import hadamard

from vidcap.running.int8.graph import RUNTIME_OPERATORS, Array, GraphWriter

_CHANNELS_MIXED = 64  # at a time. More gain nothing, and fewer cost DINOv2 its accuracy


class TokenProducts:
    """Writes products of tokens and weights into a graph."""

    def __init__(self, graph: GraphWriter) -> None:
        self._graph = graph
        self._rounded: dict[str, tuple[str, str]] = {}  # queries, keys and values share an input
        self._step = graph.constant("step of tokens", np.array(1 / 127))
        self._zero = graph.constant("zero of tokens", np.array(128, np.uint8))

    def add(self, tokens: str, weight: Array, output: str) -> None:
        """`weight` is (inputs, outputs)."""
        graph, rotation = self._graph, _rotation(len(weight))
        if tokens not in self._rounded:
            self._rounded[tokens] = self._round(tokens, rotation)
        integers, largest = self._rounded[tokens]
        rotated = weight.T.reshape(-1, len(rotation)) @ rotation
        rows, steps = _rounded_in_pairs(rotated.reshape(weight.T.shape))
        product = graph.add(
            "MatMulIntegerToFloat",
            f"{output}/of scaled tokens",
            integers,
            graph.constant(f"{output}/weight", np.ascontiguousarray(rows.T)),
            self._step,
            graph.constant(f"{output}/steps", steps),
            self._zero,
            domain=RUNTIME_OPERATORS,
        )
        graph.add("Mul", output, product, largest)

    def _round(self, tokens: str, rotation: Array) -> tuple[str, str]:
        """The rotated tokens as bytes, and each one's largest magnitude, which became 127."""
        graph, side = self._graph, len(rotation)

        def then(kind: str, *inputs: str) -> str:
            return graph.add(kind, f"{inputs[0]}/{kind}", *inputs)

        blocks = then("Reshape", tokens, graph.constant(f"blocks of {side}", np.array([-1, side])))
        blocks = then("MatMul", blocks, graph.constant(f"rotation of {side}", rotation))
        rotated = then("Reshape", blocks, then("Shape", tokens))
        largest = then("ReduceMax", then("Abs", rotated), graph.constant("last", np.array([-1])))
        largest = then("Max", largest, graph.constant("nearly nothing", np.array(1e-12)))
        scaled = then("Div", rotated, largest)
        return then("QuantizeLinear", scaled, self._step, self._zero), largest


def _rounded_in_pairs(rows: Array) -> tuple[Array, Array]:
    """As int8, with a step for each row, such that no two neighbours add up to more than 128.

    Without VNNI, a processor adds each pair of products in 16 bits. These always fit.
    """
    pair_sums = np.add.reduceat(rows, range(0, rows.shape[1], 2), axis=1)
    largest = np.maximum(np.abs(rows).max(1), np.abs(pair_sums).max(1))
    steps = np.maximum(largest, 1e-8) / 127
    return (rows / steps[:, None]).round().astype(np.int8), steps


@cache
def _rotation(width: int) -> Array:
    """A Hadamard matrix whose side divides `width`. Random signs spread the channels' mean too."""
    side = int(np.gcd(width, _CHANNELS_MIXED))
    signs = np.random.RandomState(0).choice([-1.0, 1.0], (side, 1))
    return np.asarray(signs * hadamard(side) / np.sqrt(side))
