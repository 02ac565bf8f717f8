"""Fits the fold on every prefix of each person's history, from logits of networks that never saw them."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
from msgspec.structs import replace
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from earlyrisk.models.screening.heads import AUTHOR, CURRENT, OWN
from earlyrisk.models.screening.history import HistoryRule
from earlyrisk.monitor.policies import Policy
from earlyrisk.training.people import Person, labels_of
from earlyrisk.training.screening.settings import Settings
from earlyrisk.training.tuning.measures import best_policy

HEADS = (AUTHOR, OWN, CURRENT, "depression", "stress")
C = 0.1


def fit_history(
    people: Sequence[Person],
    logits: Mapping[str, np.ndarray],
    judged: Sequence[bool],
    shape: Policy,
    settings: Settings,
) -> tuple[HistoryRule, Policy, list[np.ndarray]]:
    """Return the rule, its policy and each person's scores. The people's posts come first in `logits`."""
    rule = HistoryRule(
        [head for head in HEADS if head in logits and logits[head].shape[1] == 1], settings.horizon
    )
    posts = zip(rule.terms(np.hstack([logits[head] for head in rule.heads])), judged, strict=False)
    sums = [
        rule.sums(
            b"", [[terms for terms, kept in islice(posts, len(turn)) if kept] for turn in person.rounds]
        )
        for person in people
    ]
    labels = labels_of(people)
    prefixes = [own[own[:, 0] > 0] for own in sums]
    early = [1 / np.arange(1, len(own) + 1) for own in prefixes]
    fitted = LogisticRegression(C=C, max_iter=1000).fit(
        rule.features(np.concatenate(prefixes)),
        np.repeat(labels, list(map(len, prefixes))),
        np.concatenate([own / own.sum() for own in early]),
    )
    rule = replace(rule, weights=fitted.coef_[0].tolist(), bias=float(fitted.intercept_[0]))
    policy = best_policy([shape], list(map(rule.scores, sums)), labels, settings.measure)
    if CURRENT in rule.heads:
        rule = replace(rule, statement_shift=float(logit(policy.bar(10**9)) - logit(0.9)))
    return rule, policy, list(map(rule.scores, sums))
