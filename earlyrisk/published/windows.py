"""A network reads a long post in windows of tokens. The post's probabilities are their mean, by length."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

WEIGHTS = "weights.safetensors"

Window = list[int]
Windows = Callable[[Sequence[str]], list[list[Window]]]  # one or more for each raw text


class Batching(NamedTuple):
    tokens: int  # the most in a batch, padding included
    padding: float  # the largest share of a window that may be padding

    def split(self, lengths: np.ndarray) -> Iterator[np.ndarray]:
        """Yield batches of places, longest first."""
        waiting = np.argsort(-lengths, kind="stable")
        while waiting.size:
            longest = lengths[waiting[0]]
            fitting = lengths[waiting[: max(1, self.tokens // longest)]]
            batch, waiting = np.split(waiting, [np.count_nonzero(fitting >= (1 - self.padding) * longest)])
            yield batch


def cut(ids: list[int], size: int) -> list[Window]:
    """Cut a sequence into windows. An empty one gives one empty window."""
    return [ids[start : start + size] for start in range(0, max(1, len(ids)), size)]


def mean_probabilities(
    posts: Sequence[Sequence[Window]],
    classes: Mapping[str, int],
    logits: Callable[[list[Window]], Sequence[np.ndarray]],
    batching: Batching,
) -> dict[str, np.ndarray]:
    """Return [post, class] for each signal of `classes`. `logits` gives [window, class], in that order."""
    windows = [window for post in posts for window in post]
    owners = np.repeat(np.arange(len(posts)), [len(post) for post in posts])
    lengths = np.array([len(window) for window in windows])
    sums = {signal: np.zeros((len(posts), count)) for signal, count in classes.items()}
    for batch in batching.split(lengths):
        for total, rows in zip(sums.values(), logits([windows[place] for place in batch]), strict=True):
            np.add.at(total, owners[batch], softmax(rows, axis=1) * lengths[batch, None])
    return {signal: rows / rows.sum(axis=1, keepdims=True) for signal, rows in sums.items()}
