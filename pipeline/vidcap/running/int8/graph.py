"""Writing an ONNX graph node by node."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]

RUNTIME_OPERATORS = "com.microsoft"  # the domain of those that only ONNX Runtime has


class GraphWriter:
    """Each method returns the name of the tensor that it adds."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, Array] = {}

    def constant(self, name: str, value: Array) -> str:
        self._constants[name] = value.astype(np.float32) if value.dtype == np.float64 else value
        return name

    def add(self, kind: str, output: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def model_like(self, source: onnx.ModelProto) -> onnx.ModelProto:
        """With the inputs, outputs and versions of `source`."""
        constants = [numpy_helper.from_array(v, name) for name, v in self._constants.items()]
        inputs, outputs = source.graph.input, source.graph.output
        graph = helper.make_graph(self.nodes, "int8", inputs, outputs, constants)
        versions = [*source.opset_import, helper.make_opsetid(RUNTIME_OPERATORS, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=source.ir_version)
