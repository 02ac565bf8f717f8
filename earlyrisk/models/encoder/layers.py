"""The encoder's layers as ONNX operators, on [segments, length, dim] with no padding."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from earlyrisk.models.encoder.graph import CONTRIB, INPUT, Graph
from earlyrisk.models.encoder.weights import Affine, Weights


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
