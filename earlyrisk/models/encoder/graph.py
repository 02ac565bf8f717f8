"""Builds an ONNX Runtime session from operators and arrays, with no file and no exporter."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, helper

CONTRIB = "com.microsoft"
INPUT = "input"

Value = str | np.ndarray  # a node's output, or a constant

_INLINE_BYTES = 64  # shape inference reads small constants, so they must lie in the graph


class Graph:
    """A graph of one float32 input with three dimensions, which is named `INPUT`."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: dict[str, np.ndarray] = {}

    def add(self, operator: str, *inputs: Value, domain: str = "", **attributes: Any) -> str:
        """Append a node, and return the name of its output. An empty name leaves an input out."""
        output = f"{operator}{len(self._nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def session(self, outputs: Sequence[str], threads: int, prepack: bool = True) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # it plans for one shape, and ours keep changing
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.disable_prepacking", str(int(not prepack)))
        large = {name: array for name, array in self._constants.items() if array.nbytes > _INLINE_BYTES}
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in large.values()]
        options.add_external_initializers(list(large), values)
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [None] * 3)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            [_initialiser(name, array, name in large) for name, array in self._constants.items()],
        )
        versions = [helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=10)
        return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        self._constants[name] = np.asarray(array, order="C")
        return name


def _initialiser(name: str, array: np.ndarray, external: bool) -> TensorProto:
    tensor = TensorProto(name=name, dims=array.shape, data_type=helper.np_dtype_to_tensor_dtype(array.dtype))
    if external:
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="memory")
    else:
        tensor.raw_data = array.tobytes()
    return tensor
