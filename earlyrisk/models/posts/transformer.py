"""A fine-tuned encoder network. The bundle holds all its weights and its tokenizer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from transformers import AutoConfig, AutoModel, AutoTokenizer

from earlyrisk.models.encoder.device import choose_device
from earlyrisk.models.networks.encoder_network import EncoderDesign, EncoderNetwork, NewEncoder
from earlyrisk.models.posts.neural import Neural, Window, cut
from earlyrisk.text.clean import clean

ENCODER = "encoder"  # the folder of the encoder's configuration and tokenizer


class Config(Struct, frozen=True, tag_field="family", tag="transformer"):
    classes: dict[str, int]
    encoder: str  # what it started from
    window: int
    network: EncoderDesign


def assemble(config: Config, new_encoder: NewEncoder, tokenizer: Any, device: str | None) -> Neural:
    network = EncoderNetwork(config.network, new_encoder, config.classes).to(choose_device(device))
    # RoBERTa and its kin number positions from after the padding token's.
    skipped = getattr(network.encoder.embeddings, "padding_idx", -1) + 1
    size = min(config.window, network.encoder.config.max_position_embeddings - skipped) - 2
    first, last = tokenizer.cls_token_id, tokenizer.sep_token_id

    def windows(texts: Sequence[str]) -> list[list[Window]]:
        tokens = tokenizer(
            [clean(text) for text in texts],
            add_special_tokens=False,
            split_special_tokens=True,
            verbose=False,
        )
        return [[[first, *window, last] for window in cut(ids, size)] for ids in tokens["input_ids"]]

    return Neural(network, windows, tokenizer.pad_token_id, config.classes)


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Neural:
    shape = AutoConfig.from_pretrained(folder / ENCODER)
    tokenizer = AutoTokenizer.from_pretrained(folder / ENCODER)
    neural = assemble(
        msgspec.convert(config, Config), lambda: AutoModel.from_config(shape), tokenizer, device
    )
    return neural.restore(folder)
