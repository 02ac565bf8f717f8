"""Several bundles of any kind, and a rule that joins their class probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from scipy.special import softmax
from scipy.stats import multivariate_t
from sklearn.linear_model import LogisticRegression

from earlyrisk.errors import InputError
from earlyrisk.models.bundle import Bundle, load_bundle
from earlyrisk.published.posts import PostModel

_FLOOR = 1e-4  # keeps the logarithm of a member's certainty finite

MEMBERS = "members"


class Average(Struct, frozen=True, tag="average"):
    @classmethod
    def fit(cls, votes: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> "Average":
        return cls()

    def join(self, votes: np.ndarray) -> np.ndarray:
        return votes.mean(axis=1)


class Bayesian(Struct, frozen=True, tag="bayesian"):
    """After Pirš and Štrumbelj: given the class, the members' log-odds are jointly normal.

    So members that err together count once. A normal-inverse-Wishart prior makes each class's
    predictive density a Student t.
    """

    priors: list[float]
    means: list[list[float]]
    shapes: list[list[list[float]]]
    freedoms: list[float]

    @classmethod
    def fit(cls, votes: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> "Bayesian":
        odds = _log_odds(votes)
        centre, spread = odds.mean(axis=0), np.diag(odds.var(axis=0) + _FLOOR)
        priors, means, shapes, freedoms = [], [], [], []
        for level, weight in enumerate(weights):
            # The prior weighs as much as one more example, at the centre of all classes.
            seen = np.vstack([odds[labels == level], centre])
            mean, count = seen.mean(axis=0), len(seen)
            scatter = spread + (seen - mean).T @ (seen - mean)
            priors.append(float(count * weight))
            means.append(mean.tolist())
            shapes.append((scatter * (count + 1) / (count * (count + 2))).tolist())
            freedoms.append(count + 2.0)
        return cls(priors, means, shapes, freedoms)

    def join(self, votes: np.ndarray) -> np.ndarray:
        odds = _log_odds(votes)
        classes = zip(self.means, self.shapes, self.freedoms, strict=True)
        densities = np.column_stack([multivariate_t(*terms).logpdf(odds) for terms in classes])
        return softmax(densities + np.log(self.priors), axis=1)


class Stack(Struct, frozen=True, tag="stack"):
    """A logistic regression on the members' log-odds."""

    weights: list[list[float]]
    biases: list[float]

    @classmethod
    def fit(cls, votes: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> "Stack":
        fitted = LogisticRegression(C=0.1, max_iter=1000).fit(_log_odds(votes), labels, weights[labels])
        first = [(len(weights) - len(fitted.coef_), 0)]  # of two classes, only the second has weights
        return cls(np.pad(fitted.coef_, [*first, (0, 0)]).tolist(), np.pad(fitted.intercept_, first).tolist())

    def join(self, votes: np.ndarray) -> np.ndarray:
        return softmax(_log_odds(votes) @ np.transpose(self.weights) + self.biases, axis=1)


COMBINERS: dict[str, type[Average | Bayesian | Stack]] = {
    "average": Average,
    "bayesian": Bayesian,
    "stack": Stack,
}


def _log_odds(votes: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(votes, _FLOOR))
    return (logs[..., 1:] - logs[..., :1]).reshape(len(votes), -1)


class Config(Struct, frozen=True, tag_field="family", tag="ensemble"):
    signal: str
    classes: int
    members: int
    combiner: Average | Bayesian | Stack


@dataclass(frozen=True)
class Ensemble:
    config: Config
    members: Sequence[Bundle]

    def predict(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        signal = self.config.signal
        return {signal: self.config.combiner.join(votes(self.members, signal, self.config.classes, texts))}


def votes(members: Sequence[Bundle], signal: str, classes: int, texts: Sequence[str]) -> np.ndarray:
    """Return the members' probabilities as [text, member, class]."""
    return np.stack([_vote(member, signal, classes, texts) for member in members], axis=1)


def _vote(member: Bundle, signal: str, classes: int, texts: Sequence[str]) -> np.ndarray:
    readings = member.model.read(texts)
    values = [getattr(reading.signals, signal) for reading in readings]
    if isinstance(member.model, PostModel) and signal in member.model.config.levels:
        rows = np.array([reading.features[signal] for reading in readings])
    elif any(value is None and reading.judged for value, reading in zip(values, readings, strict=True)):
        raise InputError(f"member {member.name} has no {signal} signal")
    elif signal == "severity":
        levels = [value or 0 for value in values]
        rows = np.eye(max(classes, max(levels) + 1))[levels]
    else:
        rows = np.array([(1 - (value or 0), value or 0) for value in values])
    if rows.shape[1] != classes:
        raise InputError(
            f"member {member.name} has {rows.shape[1]} levels of {signal}, and the data {classes}"
        )
    return rows


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Ensemble:
    parsed = msgspec.convert(config, Config)
    return Ensemble(
        parsed, [load_bundle(folder / MEMBERS / str(place), device) for place in range(parsed.members)]
    )
