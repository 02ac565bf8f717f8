"""Low-rank fine-tuning (Hu et al., 2021): the encoder's matrices stay, and small factors are learned."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.models.encoder.checkpoint import find_checkpoint
from earlyrisk.models.layers import mean_pool

# Not cuDNN's, which plans afresh for each shape of batch, nor the CPU's flash kernel, which learns slowly.
_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_DEPTH = re.compile(r"(?<=\.)\d+(?=\.)")  # the first number in a module's name


class _Adapted(nn.Module):
    """A projection and its change, side by side: no gradient of the whole matrix is ever computed."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.layer = layer
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) * layer.in_features**-0.5)

    @property
    def weight(self) -> torch.Tensor:
        return self.layer.weight  # T5 asks for its type

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.flatten(0, -2).to(self.layer.weight.dtype)
        low = functional.linear(rows, self.down.to(rows.dtype))
        return self.layer(rows).addmm_(low, self.up.to(low.dtype).T).unflatten(0, inputs.shape[:-1])


class AdaptedEncoder(nn.Module):
    """Turns the places of segments into their vectors. The lowest `frozen` layers do not learn."""

    def __init__(
        self, spec: EncoderSpec, rank: int, frozen: int, segments: Sequence[list[int]], device: str
    ) -> None:
        from earlyrisk.models.encoder import auto  # transformers takes seconds to import

        super().__init__()
        self.pooling, self.precision = spec.pooling, _precision(device)
        self.model = auto.load_pretrained(find_checkpoint(spec).folder, spec.layers)
        self.model.requires_grad_(False)
        self.model.pooler = None
        self.encode = auto.encoder_of(self.model).__call__
        self.changes: dict[str, _Adapted] = {}
        for name, layer in list(self.model.named_modules()):
            if isinstance(layer, nn.Linear) and not name.startswith("decoder."):
                layer.to(self.precision)
                if (int(depth[0]) if (depth := _DEPTH.search(name)) else 0) >= frozen:
                    self.changes[f"{name}.weight"] = _Adapted(layer, rank)
                    self.model.set_submodule(name, self.changes[f"{name}.weight"])
        self.lengths = np.array(list(map(len, segments)))
        self.ids = np.full((len(segments), self.lengths.max()), self.model.config.pad_token_id or 0, np.int32)
        for row, ids in zip(self.ids, segments, strict=True):
            row[: len(ids)] = ids

    def forward(self, places: np.ndarray) -> torch.Tensor:
        lengths, device = self.lengths[places], self.model.device
        ids = torch.from_numpy(self.ids[places, : lengths.max()]).to(device)
        mask = torch.from_numpy(np.arange(lengths.max()) < lengths[:, None]).to(device)
        self.model.eval()  # no dropout: it is slow on a CPU, and so few weights hardly overfit
        halved = self.precision != torch.float32
        with sdpa_kernel(_KERNELS), torch.autocast(device.type, torch.bfloat16, halved):
            states = self.encode(input_ids=ids, attention_mask=mask)[0].float()
        return states[:, 0] if self.pooling == "cls" else mean_pool(states, mask)

    def factors(self) -> dict[str, torch.Tensor]:
        return {
            f"encoder/{name}/{side}": getattr(change, side)
            for name, change in self.changes.items()
            for side in ("up", "down")
        }


def _precision(device: str) -> torch.dtype:
    """bfloat16 is three times as fast where the processor has it, and far slower where it is emulated."""
    if device == "cpu":
        native = any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_bf16", "amx_bf16"))
    else:
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32
