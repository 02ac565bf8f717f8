"""The encoder's layers as ONNX operators, built into a session with no file and no exporter."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, helper

from earlyrisk.models.encoder.weights import Affine, Weights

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


class Arithmetic(Protocol):
    """How the projections, which are most of the work, are computed."""

    gelu: str

    def project(self, graph: Graph, source: str, affines: Sequence[Affine], after_gelu: bool) -> list[str]:
        """Add one projection of `source` for each affine."""


class Float32:
    gelu = "none"

    def __init__(self) -> None:
        self.sources: list[str] = []  # in the order of the calls

    def project(self, graph: Graph, source: str, affines: Sequence[Affine], after_gelu: bool) -> list[str]:
        self.sources.append(source)
        return [
            graph.add("Add", graph.add("FusedMatMul", source, weight, transB=1, domain=CONTRIB), bias)
            for weight, bias in affines
        ]


def add_layers(graph: Graph, weights: Weights, arithmetic: Arithmetic) -> str:
    """Add everything between the sum of the embeddings and the last layer's states."""

    def normalise(states: str, norm: Affine) -> str:
        return graph.add("LayerNormalization", states, *norm, epsilon=weights.epsilon)

    def project(source: str, affine: Affine, after_gelu: bool = False) -> str:
        return arithmetic.project(graph, source, [affine], after_gelu)[0]

    bias = _position_bias(graph, weights)
    states = normalise(INPUT, weights.norm)
    for layer in weights.layers:
        thirds = list(map(Affine, np.split(layer.qkv.weight, 3), np.split(layer.qkv.bias, 3)))
        qkv = arithmetic.project(graph, states, thirds, False)
        context = graph.add("MultiHeadAttention", *qkv, "", "", bias, num_heads=weights.heads, domain=CONTRIB)
        # Add and LayerNormalization are five times as fast as the operator that fuses them.
        states = normalise(graph.add("Add", project(context, layer.out), states), layer.attention_norm)
        inner = graph.add("Gelu", project(states, layer.up), approximate=arithmetic.gelu)
        states = normalise(graph.add("Add", project(inner, layer.down, True), states), layer.output_norm)
    return states


def _position_bias(graph: Graph, weights: Weights) -> str:
    if weights.position_bias is None:
        return ""
    ends = graph.add("Expand", graph.add("Shape", INPUT, start=1, end=2), np.array([2]))
    return graph.add("Slice", weights.position_bias[None], np.array([0, 0]), ends, np.array([2, 3]))
