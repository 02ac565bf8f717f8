"""The Attention Fusion block of Ilias and Askounis (2023)."""

import torch
from torch import nn


class AttentionFusion(nn.Module):
    """Mix a task's own vector with the shared one, by two learned weights that sum to 1."""

    def __init__(self, width: int, hidden: tuple[int, int] = (768, 128)) -> None:
        super().__init__()
        first, second = hidden
        self.gate = nn.Sequential(
            nn.Linear(2 * width, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), nn.Linear(second, 2)
        )

    def forward(self, task: torch.Tensor, shared: torch.Tensor) -> torch.Tensor:
        weights = self.gate(torch.cat([task, shared], dim=-1)).softmax(dim=-1)
        return weights[..., :1] * task + weights[..., 1:] * shared
