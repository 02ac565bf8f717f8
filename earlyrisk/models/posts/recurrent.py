"""A word network with its vocabulary."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import torch
from msgspec import Struct

from earlyrisk.models.encoder.device import choose_device
from earlyrisk.models.networks.word_network import WordDesign, WordNetwork
from earlyrisk.models.posts.neural import Neural, Window, cut
from earlyrisk.models.spelling import Lexicon
from earlyrisk.models.words import Wording

LEXICON = "lexicon.json"
RESERVED = 2  # rows before the first word's
_PADDING, _UNKNOWN = range(RESERVED)


class Config(Struct, frozen=True, tag_field="family", tag="recurrent"):
    classes: dict[str, int]
    words: Wording
    window: int
    width: int
    network: WordDesign


def assemble(config: Config, lexicon: Lexicon, vectors: torch.Tensor, device: str | None) -> Neural:
    numbers = {word: RESERVED + rank for word, rank in lexicon.ranks.items()}

    def windows(texts: Sequence[str]) -> list[list[Window]]:
        ids = ([numbers.get(word, _UNKNOWN) for word in config.words.split(text, lexicon)] for text in texts)
        return [cut(post or [_UNKNOWN], config.window) for post in ids]

    (classes,) = config.classes.values()
    network = WordNetwork(config.network, vectors, classes).to(choose_device(device))
    return Neural(network, windows, _PADDING, config.classes)


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Neural:
    parsed = msgspec.convert(config, Config)
    lexicon = Lexicon(msgspec.json.decode((folder / LEXICON).read_bytes()))
    vectors = torch.zeros(RESERVED + len(lexicon.words), parsed.width)
    return assemble(parsed, lexicon, vectors, device).restore(folder)
