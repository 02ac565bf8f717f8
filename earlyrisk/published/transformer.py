"""The bundle of a fine-tuned encoder with a branch for each signal (Ilias and Askounis, 2023).

The encoders run on the fast path and the rest in numpy, so torch is needed only for an encoder that the
fast path does not know. `transformer_training` defines the same networks in torch.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from safetensors.numpy import load_file
from scipy.special import expit, softmax
from tokenizers import Tokenizer

from earlyrisk.errors import InputError
from earlyrisk.extras import import_extra
from earlyrisk.models.encoder.checkpoint import CONFIG, TOKENIZER
from earlyrisk.models.encoder.device import choose_device
from earlyrisk.models.encoder.embedding import Network, load_network
from earlyrisk.models.encoder.spec import Pooling
from earlyrisk.models.encoder.weights import Affine, Weights, affine, arrange, has_fast_path
from earlyrisk.published.posts import Classifier
from earlyrisk.published.windows import WEIGHTS, Batching, Window, Windows, cut, mean_probabilities
from earlyrisk.text.clean import clean

ENCODER = "encoder"  # the folder of the encoder's configuration and tokenizer

_BATCHING = Batching(tokens=2**15, padding=1)  # the fast path pads nothing

Branch = Callable[[np.ndarray, list[Window]], np.ndarray]  # the shared encoder's output, to a row a window


class EncoderDesign(Struct, frozen=True, forbid_unknown_fields=True):
    branch: Literal["linear", "stacked", "fusion", "bigru"] = "linear"
    pooling: Pooling = "cls"
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    hidden: Annotated[int, Meta(ge=1)] = 128  # of the BiGRU
    dense: Annotated[int, Meta(ge=1)] = 4096  # after the BiGRU


class Config(Struct, frozen=True, tag_field="family", tag="transformer"):
    classes: dict[str, int]
    encoder: str  # what it started from
    window: int
    network: EncoderDesign


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Classifier:
    parsed = msgspec.convert(config, Config)
    shape = json.loads((folder / ENCODER / CONFIG).read_bytes())
    if has_fast_path(shape):
        return FineTuned(folder, parsed, shape, choose_device(device))
    return import_extra("earlyrisk.published.transformer_training").restore(folder, parsed, device)


def load_windows(folder: Path, window: int, design: EncoderDesign, padding: int) -> Windows:
    """Return what cuts texts into windows of at most `window` tokens, for training and scoring alike."""
    tokenise = _tokeniser(folder / ENCODER)
    (whole,), (bare,) = (tokenise(["a"], special) for special in (True, False))
    start = whole.index(bare[0])
    opening, closing = whole[:start], whole[start + len(bare) :]
    if design.pooling == "cls" and not opening and design.branch != "bigru":
        raise InputError("this encoder puts no token before a text to classify: --set network.pooling=mean")
    size = window - len(opening) - len(closing)

    def windows(texts: Sequence[str]) -> list[list[Window]]:
        tokens = tokenise([clean(text) for text in texts], False)
        return [[opening + part + closing or [padding] for part in cut(ids, size)] for ids in tokens]

    return windows


def _tokeniser(folder: Path) -> Callable[[list[str], bool], list[list[int]]]:
    """Its second argument says whether to add the special tokens. "[SEP]" in a post is always text."""
    if not (folder / TOKENIZER).is_file():  # a few, such as BERTweet's, exist only in Python
        slow = import_extra("transformers").AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        call = partial(slow, split_special_tokens=True, verbose=False)
        return lambda texts, special: call(texts, add_special_tokens=special)["input_ids"]
    fast = Tokenizer.from_file(str(folder / TOKENIZER))
    fast.no_truncation()
    fast.no_padding()
    fast.encode_special_tokens = True
    return lambda texts, special: [
        each.ids for each in fast.encode_batch_fast(texts, add_special_tokens=special)
    ]


class FineTuned:
    def __init__(self, folder: Path, config: Config, shape: Mapping[str, Any], device: str) -> None:
        self._config, self._shape, self._device = config, shape, device
        tensors, design = load_file(folder / WEIGHTS), config.network
        weights = self._weights(tensors)
        self._windows = load_windows(folder, weights.window, design, shape.get("pad_token_id") or 0)
        branches = {
            "linear": self._pooled,
            "stacked": self._stacked,
            "fusion": self._fused,
            "bigru": _recurrent,
        }
        by_token = design.branch in ("stacked", "bigru")
        self._shared = load_network(weights, "none" if by_token else design.pooling, device)
        branch = branches[design.branch]
        self._branches = [
            (branch(_within(tensors, f"branches.{signal}.")), affine(tensors, f"heads.{signal}"))
            for signal in config.classes
        ]

    def predict(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        return mean_probabilities(self._windows(texts), self._config.classes, self._logits, _BATCHING)

    def _logits(self, windows: list[Window]) -> list[np.ndarray]:
        shared = self._shared.run([windows])
        return [head.project(branch(shared, windows)) for branch, head in self._branches]

    def _weights(self, tensors: Mapping[str, np.ndarray]) -> Weights:
        return arrange(self._shape, _within(tensors, "encoder."), self._config.window, None)

    def _encoder(self, tensors: Mapping[str, np.ndarray]) -> Network:
        return load_network(self._weights(tensors), self._config.network.pooling, self._device)

    def _pooled(self, tensors: Mapping[str, np.ndarray]) -> Branch:
        return lambda shared, _: shared

    def _stacked(self, tensors: Mapping[str, np.ndarray]) -> Branch:
        encoder = self._encoder(tensors)
        return lambda states, windows: encoder.run(
            [np.split(states, np.cumsum(list(map(len, windows[:-1]))))]
        )

    def _fused(self, tensors: Mapping[str, np.ndarray]) -> Branch:
        encoder = self._encoder(tensors)
        first, second, last = (affine(tensors, f"fusion.gate.{place}") for place in (0, 2, 4))

        def branch(shared: np.ndarray, windows: list[Window]) -> np.ndarray:
            own = encoder.run([windows])
            hidden = second.project(first.project(np.hstack([own, shared])).clip(0)).clip(0)
            shares = softmax(last.project(hidden), axis=1)
            return shares[:, :1] * own + shares[:, 1:] * shared

        return branch


def _recurrent(tensors: Mapping[str, np.ndarray]) -> Branch:
    cell, dense = _within(tensors, "recurrence.cell."), affine(tensors, "dense")
    forward, backward = (
        [Affine(cell[f"weight_{part}_l0{way}"], cell[f"bias_{part}_l0{way}"]) for part in ("ih", "hh")]
        for way in ("", "_reverse")
    )

    def branch(states: np.ndarray, windows: list[Window]) -> np.ndarray:
        lengths = np.array(list(map(len, windows)))
        ends = [_gru(states, lengths, *forward), _gru(states[::-1], lengths[::-1], *backward)[::-1]]
        return dense.project(np.hstack(ends)).clip(0)

    return branch


def _gru(tokens: np.ndarray, lengths: np.ndarray, inputs: Affine, recurrence: Affine) -> np.ndarray:
    """Return the last state of torch's GRU on each sequence. They lie end to end in `tokens`."""
    gates, starts = tokens @ inputs.weight.T + inputs.bias, np.cumsum(lengths) - lengths
    state = np.zeros((len(lengths), recurrence.weight.shape[1]), np.float32)
    for step in range(lengths.max()):
        live = lengths > step
        new = np.split(gates[starts[live] + step], 3, axis=1)
        old = np.split(state[live] @ recurrence.weight.T + recurrence.bias, 3, axis=1)
        reset, keep = expit(new[0] + old[0]), expit(new[1] + old[1])
        state[live] = keep * state[live] + (1 - keep) * np.tanh(new[2] + reset * old[2])
    return state


def _within(tensors: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
