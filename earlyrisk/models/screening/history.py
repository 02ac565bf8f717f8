"""From the heads' logits for each post to a subject's score. The memory is a few fading sums."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from earlyrisk.models.screening.heads import CURRENT, sigmoid
from earlyrisk.monitor.model import History, Reading

LIMIT = 12.0  # no logit counts for more, so that one post's pull on a history is bounded


class Floor(Struct, frozen=True, forbid_unknown_fields=True):
    """What a statement of intent does to the score. It must be plainer in a longer history."""

    shift: float
    slope: float  # against the logarithm of the posts remembered


class HistoryRule(Struct, frozen=True, forbid_unknown_fields=True):
    """A logistic regression on each head's mean and soft maximum over the recent posts.

    A mean sinks in a long harmless history, so a statement of intent also sets a floor under the score.
    """

    heads: list[str]
    horizon: int
    weights: list[float] = []
    bias: float = 0.0
    floor: Floor | None = None
    waits: bool = False  # a first post is judged by the floor alone

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        folded = []
        for history in histories:
            sums = self.sums(history.memory, judged_terms(history.rounds))
            folded.append((sums[-1].tobytes() if len(sums) else history.memory, self.scores(sums).tolist()))
        return folded

    def terms(self, logits: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return what each post adds to the sums: 1, each logit, its exponential, and that of `CURRENT`."""
        own = np.hstack([logits[head] for head in self.heads], dtype=float).clip(-LIMIT, LIMIT)
        ones = np.ones((len(own), 1))
        stated = logits.get(CURRENT, ones).clip(-LIMIT, LIMIT)
        return np.hstack([ones, own, np.exp(own), np.exp(stated)])

    def sums(self, memory: bytes, rounds: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """Return the sums after each round, from the terms of its judged posts. The last are the memory."""
        sums = np.frombuffer(memory) if memory else np.zeros(2 + 2 * len(self.heads))
        after = np.empty((len(rounds), len(sums)))
        for place, posts in enumerate(rounds):
            for terms in posts:
                sums = sums * (1 - 1 / self.horizon) + terms
            after[place] = sums
        return after

    def features(self, sums: np.ndarray) -> np.ndarray:
        """A mean counts one neutral post more, so that a short history says less."""
        middle = 1 + len(self.heads)
        posts, totals, exponentials = sums[:, :1], sums[:, 1:middle], sums[:, middle:-1]
        return np.hstack([np.log(posts), totals / (posts + 1), np.log(exponentials)])

    def logits(self, sums: np.ndarray) -> np.ndarray:
        logits = self.features(sums) @ self.weights + self.bias
        if self.floor is None:
            return logits
        floor = np.log(sums[:, -1]) + self.floor.shift - self.floor.slope * np.log(sums[:, 0])
        return np.where(self.waits & (sums[:, 0] == 1), floor, np.maximum(logits, floor))

    def scores(self, sums: np.ndarray) -> np.ndarray:
        """A subject scores 0 until a post of theirs is judged."""
        scores, judged = np.zeros(len(sums)), sums[:, 0] > 0
        scores[judged] = sigmoid(self.logits(sums[judged]))
        return scores


def judged_terms(rounds: Sequence[Sequence[Reading]]) -> list[list[np.ndarray]]:
    return [[post.features for post in posts if post.judged] for posts in rounds]
