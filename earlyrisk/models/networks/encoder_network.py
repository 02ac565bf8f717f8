"""A pretrained encoder that all signals share, and one branch for each signal on top of it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal

import torch
from msgspec import Meta, Struct
from torch import nn

from earlyrisk.models.networks.fusion import AttentionFusion
from earlyrisk.models.networks.layers import Bidirectional, mean_pool

NewEncoder = Callable[[], Any]


class EncoderDesign(Struct, frozen=True, forbid_unknown_fields=True):
    branch: Literal["linear", "stacked", "fusion", "bigru"] = "linear"
    pooling: Literal["cls", "mean"] = "cls"
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    hidden: Annotated[int, Meta(ge=1)] = 128  # of the BiGRU
    dense: Annotated[int, Meta(ge=1)] = 4096  # after the BiGRU

    def pool(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return states[:, 0] if self.pooling == "cls" else mean_pool(states, mask)


class Pooled(nn.Module):
    """A branch turns the shared encoder's states into one vector of its `width`."""

    def __init__(self, design: EncoderDesign, new_encoder: NewEncoder, width: int) -> None:
        super().__init__()
        self.design, self.width = design, width

    def forward(self, shared: torch.Tensor, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.design.pool(shared, mask)


class Stacked(Pooled):
    """A second encoder reads the first one's states in place of word embeddings."""

    def __init__(self, design: EncoderDesign, new_encoder: NewEncoder, width: int) -> None:
        super().__init__(design, new_encoder, width)
        self.encoder = new_encoder()
        self.encoder.set_input_embeddings(nn.Embedding(1, width))  # never looked up, so not worth storing

    def forward(self, shared: torch.Tensor, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.design.pool(self.encoder(inputs_embeds=shared, attention_mask=mask)[0], mask)


class Fused(Pooled):
    """The signal's own encoder reads the post too, and attention weighs the two vectors."""

    def __init__(self, design: EncoderDesign, new_encoder: NewEncoder, width: int) -> None:
        super().__init__(design, new_encoder, width)
        self.encoder = new_encoder()
        self.fusion = AttentionFusion(width)

    def forward(self, shared: torch.Tensor, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        own = self.encoder(input_ids=ids, attention_mask=mask)[0]
        return self.fusion(self.design.pool(own, mask), self.design.pool(shared, mask))


class Recurrent(Pooled):
    def __init__(self, design: EncoderDesign, new_encoder: NewEncoder, width: int) -> None:
        super().__init__(design, new_encoder, design.dense)
        self.recurrence = Bidirectional("gru", width, design.hidden)
        self.dense = nn.Linear(2 * design.hidden, design.dense)

    def forward(self, shared: torch.Tensor, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.dense(self.recurrence(shared, mask)[1]).relu()


BRANCHES = {"linear": Pooled, "stacked": Stacked, "fusion": Fused, "bigru": Recurrent}


class EncoderNetwork(nn.Module):
    def __init__(self, design: EncoderDesign, new_encoder: NewEncoder, classes: Mapping[str, int]) -> None:
        super().__init__()
        self.encoder = new_encoder()
        self.dropout = nn.Dropout(design.dropout)
        self.branches, self.heads = nn.ModuleDict(), nn.ModuleDict()
        for signal, count in classes.items():
            branch = BRANCHES[design.branch](design, new_encoder, self.encoder.config.hidden_size)
            self.branches[signal], self.heads[signal] = branch, nn.Linear(branch.width, count)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, signals: Sequence[str]) -> list[torch.Tensor]:
        shared = self.encoder(input_ids=ids, attention_mask=mask)[0]
        return [
            self.heads[signal](self.dropout(self.branches[signal](shared, ids, mask))) for signal in signals
        ]
