"""The networks of Kabir et al. (2022): word vectors, then any of convolutions, recurrence and attention."""

from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from msgspec import Meta, Struct
from torch import nn
from torch.nn.functional import max_pool1d

from earlyrisk.models.networks.layers import Bidirectional, SelfAttention, max_pool
from earlyrisk.records import Count


class WordDesign(Struct, frozen=True, forbid_unknown_fields=True):
    pools: list[Count] = []  # a convolution of width 3 before each
    filters: Count = 128
    cell: Literal["none", "gru", "lstm"] = "none"
    hidden: Count = 128
    layers: Count = 1
    attention: bool = False
    dense: Count = 512
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.3


class WordNetwork(nn.Module):
    def __init__(self, design: WordDesign, vectors: torch.Tensor, classes: int) -> None:
        super().__init__()
        self.pools = design.pools
        self.embedding = nn.Embedding.from_pretrained(vectors, freeze=False, padding_idx=0)
        self.spatial_dropout = nn.Dropout1d(design.dropout)
        self.convolutions = nn.ModuleList()
        width = vectors.shape[1]
        for _ in design.pools:
            self.convolutions.append(nn.Conv1d(width, design.filters, 3, padding=1))
            width = design.filters
        self.recurrence = None
        if design.cell != "none":
            self.recurrence = Bidirectional(design.cell, width, design.hidden, design.layers)
            width = 2 * design.hidden
        self.attention = SelfAttention(width) if design.attention else None
        self.head = nn.Sequential(
            nn.Linear(width, design.dense),
            nn.ReLU(),
            nn.Dropout(design.dropout),
            nn.Linear(design.dense, classes),
        )

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, signals: Sequence[str]) -> list[torch.Tensor]:
        channels = self.spatial_dropout((self.embedding(ids) * mask[..., None]).transpose(1, 2))
        for convolution, pool in zip(self.convolutions, self.pools, strict=True):
            channels = max_pool1d(convolution(channels).relu() * mask[:, None], pool, ceil_mode=True)
            mask = mask[:, ::pool]
        sequence, last = channels.transpose(1, 2), None
        if self.recurrence:
            sequence, last = self.recurrence(sequence, mask)
        if self.attention:
            sequence, last = self.attention(sequence, mask), None
        return [self.head(max_pool(sequence, mask) if last is None else last)]
