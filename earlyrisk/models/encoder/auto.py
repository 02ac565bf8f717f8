"""Encoders and classifiers that the fast paths do not know. They run in transformers, in float32."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification
from transformers.utils import logging

from earlyrisk.errors import InputError
from earlyrisk.models.encoder.spec import EncoderSpec
from earlyrisk.models.encoder.weights import Tokens
from earlyrisk.models.layers import mean_pool

_TOKENS_AT_ONCE = 4096


def load_pretrained(folder: Path, layers: int | None = None, kind: Any = AutoModel) -> Any:
    """Load the first `layers` layers of a checkpoint. Code that comes with a checkpoint is never run."""
    logging.set_verbosity_error()  # it lists the pretraining heads that go unused
    logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if layers is not None:
            _shorten(config, layers)
        model, loading = kind.from_pretrained(
            folder, config=config, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    except (ValueError, OSError, RuntimeError) as error:
        raise InputError(f"transformers cannot load {folder}: {str(error).splitlines()[0]}") from None
    # transformers fills a missing weight at random. Only a classifier uses the pooler.
    missing = [name for name in loading["missing_keys"] if kind is not AutoModel or "pooler" not in name]
    if missing:
        raise InputError(
            f"the checkpoint in {folder} is no whole {type(model).__name__}: it lacks {min(missing)}"
        )
    return model


def _shorten(config: Any, layers: int) -> None:
    if not 1 <= layers <= config.num_hidden_layers:
        raise InputError(f"the encoder has {config.num_hidden_layers} layers, so it cannot run {layers}")
    config.num_hidden_layers = layers
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:layers]


def encoder_of(model: Any) -> Any:
    return model.get_encoder() if model.config.is_encoder_decoder else model


def fitting_window(model: Any, wanted: int) -> int:
    """Return `wanted`, or fewer tokens if the model has no positions for so many."""
    # RoBERTa and its kin number positions from after the padding token's.
    skipped = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", -1) + 1
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    return min(wanted, positions - skipped) if positions > 0 else wanted


@torch.inference_mode()
def _run_padded(
    model: Any,
    segments: Sequence[Tokens],
    outcome: Callable[[Any, torch.Tensor], torch.Tensor],
    batched: bool = True,
) -> np.ndarray:
    """Return `outcome(output, mask)` for each segment, running those of similar length together."""
    waiting = sorted(range(len(segments)), key=lambda place: len(segments[place]))
    rows: dict[int, np.ndarray] = {}
    padding = getattr(model.config, "pad_token_id", None) or 0
    while waiting:
        size = max(1, batched * _TOKENS_AT_ONCE // len(segments[waiting[-1]] or [padding]))
        batch = waiting[-size:]
        del waiting[-size:]
        own = [torch.tensor(segments[place] or [padding]) for place in batch]
        ids = pad_sequence(own, batch_first=True, padding_value=padding).to(model.device)
        mask = (torch.arange(ids.shape[1]) < torch.tensor(list(map(len, own)))[:, None]).to(model.device)
        found = outcome(model(input_ids=ids, attention_mask=mask.long()), mask)
        rows.update(zip(batch, found.cpu().numpy().copy(), strict=True))
    return np.stack([rows[place] for place in range(len(segments))])


class AutoNetwork:
    def __init__(
        self, folder: Path, spec: EncoderSpec, device: str, deltas: Mapping[str, np.ndarray]
    ) -> None:
        model = load_pretrained(folder, spec.layers)
        weights = model.state_dict()
        for name, delta in deltas.items():
            if name not in weights or weights[name].shape != delta.shape:
                raise InputError(f"the encoder has no weight {name} of shape {delta.shape} to change")
            weights[name] += torch.tensor(delta)
        self._model = encoder_of(model).to(device).eval()
        self._first = spec.pooling == "cls"
        self.window = fitting_window(self._model, spec.window)
        self.dim = self.run([[[0]]]).shape[1]

    def run(self, groups: Iterable[Sequence[Tokens]]) -> np.ndarray:
        return np.concatenate([_run_padded(self._model, group, self._pool) for group in groups])

    def _pool(self, output: Any, mask: torch.Tensor) -> torch.Tensor:
        return output[0][:, 0] if self._first else mean_pool(output[0], mask)


class AutoClassifier:
    """A network whose vector for a segment is its logits."""

    def __init__(self, folder: Path, window: int, device: str) -> None:
        self._model = load_pretrained(folder, kind=AutoModelForSequenceClassification).to(device)
        self.window = fitting_window(self._model, window)

    def run(self, groups: Iterable[Sequence[list[int]]]) -> np.ndarray:
        # A decoder finds a segment's end by its padding token, so one that has none takes no batches.
        batched = getattr(self._model.config, "pad_token_id", None) is not None
        return np.concatenate(
            [_run_padded(self._model, group, lambda output, _: output.logits, batched) for group in groups]
        )
