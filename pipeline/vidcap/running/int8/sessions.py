"""Starting ONNX Runtime on a graph."""

from functools import cache
from typing import Any

import numpy as np

_PRODUCT = """<ir_version: 8, opset_import: ["" : 17]>
product (uint8[64, 64] inputs, int8[64, 64] weights) => (int32[64, 64] sums) {
    sums = MatMulInteger(inputs, weights)
}"""


def session_of(graph: bytes, threads: int = 1, by_token: bool = False) -> Any:
    """A graph that rounds by token has weights whose products cannot saturate."""
    return _session(graph, threads, unsigned_weights=not by_token and products_saturate())


@cache
def products_saturate() -> bool:
    """Without VNNI, a processor sums products with signed bytes in 16 bits.

    Unsigned weights then give the exact sums. They are three times as slow as VNNI, and the runtime
    would take them on some processors that have it, so the largest product is tried first.
    """
    from onnx.parser import parse_model

    session = _session(parse_model(_PRODUCT).SerializeToString(), 1, unsigned_weights=False)
    inputs, weights = np.full((64, 64), 255, np.uint8), np.full((64, 64), 127, np.int8)
    (sums,) = session.run(None, {"inputs": inputs, "weights": weights})
    return bool((sums != 64 * 255 * 127).any())


def _session(graph: bytes, threads: int, unsigned_weights: bool) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned_weights)))
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
