"""From the heads' logits for each post to a subject's score. The memory is a few fading sums."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from earlyrisk.models.screening.heads import CURRENT, sigmoid

LIMIT = 12.0  # no logit counts for more, so that one post's pull on a history is bounded


class HistoryRule(Struct, frozen=True, forbid_unknown_fields=True):
    """A logistic regression on each head's mean and soft maximum over the recent posts.

    A mean sinks in a long harmless history, so a statement of intent also sets a floor under the score.
    """

    heads: list[str]
    horizon: int
    weights: list[float] = []
    bias: float = 0.0
    statement_shift: float | None = None  # from the logit of `CURRENT` to that of the floor

    def terms(self, logits: np.ndarray) -> np.ndarray:
        """Return what each post adds to the sums. `logits` has a column for each head."""
        logits = logits.astype(float).clip(-LIMIT, LIMIT)
        return np.hstack([np.ones((len(logits), 1)), logits, np.exp(logits)])

    def sums(self, memory: bytes, rounds: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """Return the sums after each round, from the terms of its judged posts. The last are the memory."""
        sums = np.frombuffer(memory) if memory else np.zeros(1 + 2 * len(self.heads))
        after = np.empty((len(rounds), len(sums)))
        for place, posts in enumerate(rounds):
            for terms in posts:
                sums = sums * (1 - 1 / self.horizon) + terms
            after[place] = sums
        return after

    def features(self, sums: np.ndarray) -> np.ndarray:
        posts, totals, exponentials = np.split(sums, [1, 1 + len(self.heads)], axis=1)
        return np.hstack([np.log(posts), totals / posts, np.log(exponentials)])

    def logits(self, sums: np.ndarray) -> np.ndarray:
        features = self.features(sums)
        logits = features @ self.weights + self.bias
        if self.statement_shift is None:
            return logits
        stated = features[:, 1 + len(self.heads) + self.heads.index(CURRENT)]
        return np.maximum(logits, stated + self.statement_shift)

    def scores(self, sums: np.ndarray) -> np.ndarray:
        """A subject scores 0 until a post of theirs is judged."""
        scores, judged = np.zeros(len(sums)), sums[:, 0] > 0
        scores[judged] = sigmoid(self.logits(sums[judged]))
        return scores
