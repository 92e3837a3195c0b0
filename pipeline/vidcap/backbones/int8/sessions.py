"""Starting ONNX Runtime on a graph."""

from typing import Any

from vidcap.errors import VidcapError

INSTALL_THE_EXTRA = "precision: int8 needs an extra: pip install 'vidcap[int8]'"


def session_of(graph: bytes, threads: int = 1) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise VidcapError(INSTALL_THE_EXTRA) from None
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Without VNNI, products of signed bytes are summed in 16 bits, and saturate. This makes such a
    # processor take unsigned weights, which give the exact sums.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
