"""Fits the fold on every prefix of each person's history, from logits of networks that never saw them."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
from msgspec.structs import asdict, replace
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from earlyrisk.errors import InputError
from earlyrisk.models.screening.heads import AUTHOR, CURRENT, FOCUS
from earlyrisk.models.screening.history import Floor, HistoryRule
from earlyrisk.monitor.policies import Policy
from earlyrisk.training.people import Person, labels_of
from earlyrisk.training.screening.settings import Settings
from earlyrisk.tuning.thresholds import best_policy

C = 0.3


def fit_history(
    people: Sequence[Person],
    logits: Mapping[str, np.ndarray],
    judged: Sequence[bool],
    shape: Policy,
    settings: Settings,
) -> tuple[HistoryRule, Policy, list[np.ndarray]]:
    """Return the rule, its policy and each person's scores. The people's posts come first in `logits`."""
    rule = HistoryRule([head for head in (AUTHOR, FOCUS) if head in logits], settings.horizon)
    posts = zip(rule.terms(logits), judged, strict=False)
    sums = [
        rule.sums(
            b"", [[terms for terms, kept in islice(posts, len(turn)) if kept] for turn in person.rounds]
        )
        for person in people
    ]
    labels = labels_of(people)
    rule = regress(rule, [own[own[:, 0] > 0] for own in sums], labels)
    policy = best_policy([shape], list(map(rule.scores, sums)), labels, settings.measure)
    if CURRENT in logits:
        first, late = settings.statement_bars
        shift = float(logit(asdict(policy)["threshold"])) - first
        rule = replace(rule, floor=Floor(shift, (late - first) / math.log(settings.horizon)))
    return rule, policy, list(map(rule.scores, sums))


def regress(rule: HistoryRule, prefixes: Sequence[np.ndarray], labels: np.ndarray) -> HistoryRule:
    """Each person weighs the same, and their k-th prefix by 1/k: an early alert is worth more."""
    outcomes = np.repeat(labels, list(map(len, prefixes)))
    if len(set(outcomes)) < 2:
        raise InputError("training needs posts with words in them from subjects of both labels")
    early = [1 / np.arange(1, len(own) + 1) for own in prefixes]
    fitted = LogisticRegression(C=C, max_iter=1000).fit(
        rule.features(np.concatenate(prefixes)), outcomes, np.concatenate([own / own.sum() for own in early])
    )
    return replace(rule, weights=fitted.coef_[0].tolist(), bias=float(fitted.intercept_[0]))
