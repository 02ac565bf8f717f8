"""Torch layers over padded sequences. Padding never changes a result."""

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class Bidirectional(nn.Module):
    def __init__(self, cell: str, width: int, hidden: int, layers: int = 1) -> None:
        super().__init__()
        kind = {"gru": nn.GRU, "lstm": nn.LSTM}[cell]
        self.cell = kind(width, hidden, layers, batch_first=True, bidirectional=True)

    def forward(self, sequence: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the state at each place, and both directions' last states."""
        packed = pack_padded_sequence(sequence, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        states, last = self.cell(packed)
        last = last[0] if isinstance(last, tuple) else last
        padded, _ = pad_packed_sequence(states, batch_first=True, total_length=mask.shape[1])
        return padded, torch.cat([last[-2], last[-1]], dim=-1)


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, num_heads=1, batch_first=True)

    def forward(self, sequence: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.attention(sequence, sequence, sequence, key_padding_mask=~mask, need_weights=False)[0]


def max_pool(sequence: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return sequence.masked_fill(~mask[..., None], -torch.inf).amax(dim=1)


def mean_pool(sequence: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return (sequence * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
