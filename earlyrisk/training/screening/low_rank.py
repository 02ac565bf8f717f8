"""Low-rank fine-tuning (Hu et al., 2021): the encoder's matrices stay, and small factors are learned."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils import parametrize

from earlyrisk.errors import InputError
from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.models.encoder.checkpoint import find_checkpoint
from earlyrisk.models.layers import mean_pool

# Not cuDNN's, which plans afresh for each shape of batch.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class _Change(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) * layer.in_features**-0.5)

    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return torch.addmm(weight, self.up, self.down)


class AdaptedEncoder(nn.Module):
    """Turns the places of segments into their vectors."""

    def __init__(self, spec: EncoderSpec, rank: int, segments: Sequence[list[int]]) -> None:
        from transformers import AutoModel

        super().__init__()
        if spec.layers is not None:
            raise InputError("network.rank fine-tunes whole encoders: leave out encoder.layers")
        self.pooling = spec.pooling
        self.model = AutoModel.from_pretrained(find_checkpoint(spec).folder, dtype=torch.float32)
        self.model.requires_grad_(False)
        self.model.pooler = None
        self.changes: dict[str, _Change] = {}
        for name, layer in list(self.model.named_modules()):
            if isinstance(layer, nn.Linear):
                self.changes[f"{name}.weight"] = _Change(layer, rank)
                parametrize.register_parametrization(layer, "weight", self.changes[f"{name}.weight"])
        self.lengths = np.array(list(map(len, segments)))
        self.ids = np.full((len(segments), self.lengths.max()), self.model.config.pad_token_id, np.int32)
        for row, ids in zip(self.ids, segments, strict=True):
            row[: len(ids)] = ids

    def forward(self, places: np.ndarray) -> torch.Tensor:
        lengths = self.lengths[places]
        ids = torch.from_numpy(self.ids[places, : lengths.max()]).to(self.model.device)
        mask = torch.from_numpy(np.arange(lengths.max()) < lengths[:, None]).to(self.model.device)
        with sdpa_kernel(_KERNELS):
            states = self.model(input_ids=ids, attention_mask=mask)[0]
        return states[:, 0] if self.pooling == "cls" else mean_pool(states, mask)

    def factors(self) -> dict[str, torch.Tensor]:
        return {
            f"encoder/{name}/{side}": factor
            for name, change in self.changes.items()
            for side, factor in change.named_parameters()
        }
