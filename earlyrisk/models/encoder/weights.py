"""One layout for the weights of BERT and its relatives, whatever their checkpoints call them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from earlyrisk.errors import InputError

Tokens = list[int] | np.ndarray  # a segment's ids, or float32 [tokens, dim] to read in place of its words

_FEED_FORWARD = "intermediate.dense output.dense output.LayerNorm"
_WORDS = "embeddings.word_embeddings.weight"
_TOKEN_TYPES = "embeddings.token_type_embeddings.weight"
_RELATIVE_BIAS = "encoder.relative_attention_bias.weight"


def steady_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return a float32 matrix product whose bits do not follow the number of threads.

    A last bit in a weight tips later roundings to int8, and so moves a score as far as int8 itself does.
    """
    return (left.astype(np.float64) @ right).astype(np.float32)


class Affine(NamedTuple):
    """A projection, whose weight is [outputs, inputs], or a layer norm, whose weight is a vector."""

    weight: np.ndarray
    bias: np.ndarray

    def project(self, rows: np.ndarray) -> np.ndarray:
        return steady_product(rows, self.weight.T) + self.bias


def affine(tensors: Mapping[str, np.ndarray], name: str) -> Affine:
    return Affine(tensors[f"{name}.weight"], tensors[f"{name}.bias"])


class Layer(NamedTuple):
    qkv: Affine
    out: Affine
    attention_norm: Affine
    up: Affine
    down: Affine
    output_norm: Affine


@dataclass(frozen=True)
class Weights:
    words: np.ndarray
    positions: np.ndarray  # one row for each place in the window, the first token type included
    norm: Affine
    layers: list[Layer]
    heads: int
    epsilon: float
    position_bias: np.ndarray | None  # MPNet adds [heads, window, window] to the attention scores

    @property
    def window(self) -> int:
        return len(self.positions)

    @property
    def dim(self) -> int:
        return self.words.shape[1]


class _Family(NamedTuple):
    layer: str
    parts: str  # query, key and value, then the rest of `Layer`
    skips_padding: bool = False  # positions count from after the padding token's id


_BERT = _Family(
    "encoder.layer",
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    f"attention.output.LayerNorm {_FEED_FORWARD}",
)
_ROBERTA = _BERT._replace(skips_padding=True)
FAMILIES = {
    "bert": _BERT,
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "mpnet": _ROBERTA._replace(
        parts="attention.attn.q attention.attn.k attention.attn.v attention.attn.o "
        f"attention.LayerNorm {_FEED_FORWARD}"
    ),
    "distilbert": _Family(
        "transformer.layer",
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm "
        "ffn.lin1 ffn.lin2 output_layer_norm",
    ),
}


def name_tensors(
    tensors: Mapping[str, np.ndarray], deltas: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Return float32 tensors under the names that `AutoModel` gives them, with the deltas added."""
    prefix = next((name.removesuffix(_WORDS) for name in tensors if name.endswith(_WORDS)), "")
    named = {}
    for name, tensor in tensors.items():
        modern = name.removeprefix(prefix).replace(".gamma", ".weight").replace(".beta", ".bias")
        named[modern] = tensor.astype(np.float32, copy=False)
    for name, delta in deltas.items():
        if name not in named or named[name].shape != delta.shape:
            raise InputError(f"the encoder has no weight {name} of shape {delta.shape} to change")
        named[name] = np.add(named[name], delta, dtype=np.float32)
    return named


def arrange(
    config: Mapping[str, Any], tensors: Mapping[str, np.ndarray], window: int, depth: int | None
) -> Weights:
    """Lay out the first `depth` layers, for a window no longer than the encoder's table of positions."""
    family = FAMILIES[family_name(config)]
    if (kind := config.get("position_embedding_type", "absolute")) != "absolute":  # transformers ignores it
        raise InputError(f"the encoder's position_embedding_type is {kind}; earlyrisk runs only absolute")
    available = config.get("num_hidden_layers") or config["n_layers"]
    if depth is not None and not 1 <= depth <= available:
        raise InputError(f"the encoder has {available} layers, so it cannot run {depth}")

    def layer(index: int) -> Layer:
        parts = [affine(tensors, f"{family.layer}.{index}.{part}") for part in family.parts.split()]
        qkv = Affine(*map(np.concatenate, zip(*parts[:3], strict=True)))
        return Layer(qkv, *parts[3:])

    first = config.get("pad_token_id", 1) + 1 if family.skips_padding else 0
    positions = tensors["embeddings.position_embeddings.weight"][first:][:window]
    if _TOKEN_TYPES in tensors:
        positions = positions + tensors[_TOKEN_TYPES][0]
    bias = _position_bias(tensors[_RELATIVE_BIAS], len(positions)) if _RELATIVE_BIAS in tensors else None
    return Weights(
        words=tensors[_WORDS],
        positions=positions,
        norm=affine(tensors, "embeddings.LayerNorm"),
        layers=[layer(index) for index in range(depth or available)],
        heads=config.get("num_attention_heads") or config["n_heads"],
        epsilon=config.get("layer_norm_eps", 1e-12),
        position_bias=bias,
    )


def family_name(config: Mapping[str, Any]) -> str:
    return config.get("model_type", "bert")


def has_fast_path(config: Mapping[str, Any]) -> bool:
    activation = config.get("hidden_act") or config.get("activation", "gelu")
    return family_name(config) in FAMILIES and activation == "gelu" and not config.get("is_decoder")


def _position_bias(table: np.ndarray, window: int) -> np.ndarray:
    """Expand MPNet's table: 16 buckets in each direction, exact up to 8 tokens and logarithmic up to 128."""
    offset = np.arange(window) - np.arange(window)[:, None]
    distance = np.abs(offset)
    far = np.minimum(8 + 2 * np.log2(np.maximum(distance, 8) / 8), 15).astype(int)
    buckets = np.where(distance < 8, distance, far) + 16 * (offset > 0)
    return np.ascontiguousarray(table[buckets].transpose(2, 0, 1))
