"""The encoder's layers as an OpenVINO graph, built with no file and no exporter."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

import numpy as np
from openvino import Core, Model
from openvino import opset13 as ops

from earlyrisk.models.encoder.weights import Affine, Weights, steady_product

Node = Any  # OpenVINO's annotations do not admit the arrays and nodes that its operators take
Source = Literal["norm", "attention", "gelu"]  # what a projection reads the output of

# Sizes are rounded up to whole vector registers. Then a segment's sums are taken in the same order in any
# batch, and there are few shapes to compile kernels for.
LANES = 16
_STREAMS = 8  # the most batches at once. Cores that share one wait for each other, so only further ones do


class Arithmetic(Protocol):
    """How the projections, which are most of the work, are computed."""

    def project(self, rows: Node, affines: Sequence[Affine], source: Source) -> list[Node]:
        """Add one projection of `rows` for each affine."""


class Floating:
    """Its precision is chosen when the graph is compiled."""

    def __init__(self) -> None:
        self.inputs: list[Node] = []  # in the order of the calls

    def project(self, rows: Node, affines: Sequence[Affine], source: Source) -> list[Node]:
        self.inputs.append(rows)
        return [ops.add(ops.matmul(rows, constant(weight), False, True), bias) for weight, bias in affines]


def constant(array: np.ndarray) -> Node:
    return ops.constant(np.ascontiguousarray(array), shared_memory=True)


def build(weights: Weights, arithmetic: Arithmetic, first_only: bool = False) -> Model:
    """Return everything between the sum of the embeddings and the last layer's states.

    Segments lie end to end, and are padded for attention alone. The inputs are:

    - the sum, [1, tokens, dim];
    - the token at each padded place, [segments, length];
    - what to add to the attention that a place gets, [segments, 1 or heads, 1 or length, length];
    - each token's place, [tokens];
    - with `first_only`, each segment's first token, [firsts].

    The output is [1, tokens, dim], or [1, firsts, dim]. Every size but `segments` is a multiple of `LANES`.

    A layer norm's weight and bias move into whatever reads it. So the projections read plainly normalised
    states, whose range is known.
    """
    summed = ops.parameter([1, -1, weights.dim], np.float32)
    spread, places, firsts = (ops.parameter(shape, np.int32) for shape in ([-1, -1], [-1], [-1]))
    plain = weights.position_bias is None
    mask = ops.parameter([-1, 1, 1, -1] if plain else [-1, weights.heads, -1, -1], np.float32)
    size = weights.dim // weights.heads

    def normalise(states: Node) -> Node:
        return ops.mvn(states, np.array([2]), True, weights.epsilon, "inside_sqrt")

    def add_to(states: Node, norm: Affine, rows: Node, affine: Affine, source: Source) -> Node:
        (change,) = arithmetic.project(rows, [Affine(affine.weight, affine.bias + norm.bias)], source)
        return normalise(ops.add(change, ops.multiply(states, norm.weight)))

    def attend(states: Node, qkv: Affine) -> Node:
        thirds = list(map(Affine, np.split(qkv.weight, 3), np.split(qkv.bias, 3)))
        thirds[0] = Affine(*(part * size**-0.5 for part in thirds[0]))
        query, key, value = (
            _swap(ops.gather(reshape(rows, -1, weights.heads, size), spread, 0))
            for rows in arithmetic.project(states, thirds, "norm")
        )
        shares = ops.softmax(ops.add(ops.matmul(query, key, False, True), mask), 3)
        return reshape(_swap(ops.matmul(shares, value, False, False)), 1, -1, weights.dim)

    states, norm = normalise(summed), weights.norm
    for layer in weights.layers:
        context = ops.gather(attend(states, _after(norm, layer.qkv)), places, 1)
        if first_only and layer is weights.layers[-1]:  # nothing reads the other tokens again
            context, states = (ops.gather(rows, firsts, 1) for rows in (context, states))
        states, norm = add_to(states, norm, context, layer.out, "attention"), layer.attention_norm
        (inner,) = arithmetic.project(states, [_after(norm, layer.up)], "norm")
        inner = ops.gelu(inner, "erf")
        states, norm = add_to(states, norm, inner, layer.down, "gelu"), layer.output_norm
    inputs = [summed, spread, mask, places] + ([firsts] if first_only else [])
    return Model([ops.add(ops.multiply(states, norm.weight), norm.bias)], inputs)


def has_bfloat16() -> bool:
    return "BF16" in Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def compile_graph(graph: Model, threads: int, halves: bool) -> Any:
    """With `halves`, floating-point products run in bfloat16 on a CPU that has it."""
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if halves and has_bfloat16() else "f32",
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": min(threads, _STREAMS),
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,  # two workers on one machine would pin themselves to the same cores
    }
    return Core().compile_model(graph, "CPU", settings)


def reshape(rows: Node, *shape: int) -> Node:
    return ops.reshape(rows, np.array(shape), False)


def _swap(rows: Node) -> Node:
    """Exchange the axes of the places and the heads."""
    return ops.transpose(rows, np.array([0, 2, 1, 3]))


def _after(norm: Affine, affine: Affine) -> Affine:
    return Affine(affine.weight * norm.weight, affine.bias + steady_product(affine.weight, norm.bias))
