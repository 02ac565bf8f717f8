"""Running a torch network over posts of any length: each window is classified, and longer ones count more."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn

WEIGHTS = "weights.safetensors"
_TOKENS_AT_ONCE = 8192
_MOST_PADDING = 0.15

Window = Sequence[int]


@dataclass(frozen=True)
class Neural:
    """`network(ids, mask, signals)` gives a list of logits; `windows(texts)`, one or more a text."""

    network: nn.Module
    windows: Callable[[Sequence[str]], list[list[Window]]]
    padding: int
    classes: Mapping[str, int]

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def logits(self, windows: Sequence[Window], signals: Sequence[str]) -> list[torch.Tensor]:
        lengths = np.array([len(window) for window in windows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self.padding)
        ids[mask] = np.concatenate(windows)
        inputs = (torch.from_numpy(array).to(self.device) for array in (ids, mask))
        return [logits.float() for logits in self.network(*inputs, signals)]

    def predict(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        return self.predict_windows(self.windows(texts), list(self.classes))

    @torch.no_grad()
    def predict_windows(
        self, posts: Sequence[Sequence[Window]], signals: Sequence[str]
    ) -> dict[str, np.ndarray]:
        windows = [window for post in posts for window in post]
        owners = np.repeat(np.arange(len(posts)), [len(post) for post in posts])
        lengths = np.array([len(window) for window in windows])
        sums = {signal: np.zeros((len(posts), self.classes[signal])) for signal in signals}
        for batch in _similar_lengths(lengths):
            outputs = self.logits([windows[place] for place in batch], signals)
            for signal, logits in zip(signals, outputs, strict=True):
                np.add.at(
                    sums[signal], owners[batch], logits.softmax(-1).cpu().numpy() * lengths[batch, None]
                )
        return {signal: rows / rows.sum(axis=1, keepdims=True) for signal, rows in sums.items()}

    def save(self, folder: Path) -> None:
        # Copies, since cuDNN keeps a recurrent layer's weights in one shared buffer.
        state = {
            name: value.to("cpu", copy=True).contiguous() for name, value in self.network.state_dict().items()
        }
        save_file(state, folder / WEIGHTS)

    def restore(self, folder: Path) -> "Neural":
        self.network.load_state_dict(load_file(folder / WEIGHTS))
        self.network.eval()
        return self


def cut(ids: Sequence[int], size: int) -> list[Window]:
    """Cut a sequence into windows. An empty one gives one empty window."""
    return [ids[start : start + size] for start in range(0, max(1, len(ids)), size)]


def _similar_lengths(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Yield batches of places, longest first, in which little is padding."""
    waiting = np.argsort(-lengths, kind="stable")
    while waiting.size:
        longest = lengths[waiting[0]]
        fitting = lengths[waiting[: max(1, _TOKENS_AT_ONCE // longest)]]
        batch, waiting = np.split(waiting, [np.count_nonzero(fitting >= (1 - _MOST_PADDING) * longest)])
        yield batch
