"""Stopping rules: each turns a subject's scores into at most one alert."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from earlyrisk.errors import InputError
from earlyrisk.records import Count, Probability


class Policy(Struct, frozen=True, forbid_unknown_fields=True):
    """Alert once `patience` scores in a row reach the bar. Written `name:value,value` or `name:key=value`."""

    @property
    def patience(self) -> int:
        return 1

    def bar(self, k: int) -> float | None:
        """Return the score that counts in round k, or None where none does."""
        raise NotImplementedError

    def streak(self, before: int, k: int, score: float) -> int:
        """Return how many scores in a row have reached the bar, this one included."""
        bar = self.bar(k)
        return before + 1 if bar is not None and score >= bar else 0

    def first_alert(self, scores: Iterable[float]) -> int | None:
        """Return the round in which a whole history alerts."""
        streak = 0
        for k, score in enumerate(scores, 1):
            streak = self.streak(streak, k, score)
            if streak >= self.patience:
                return k
        return None

    def __str__(self) -> str:
        settings = ",".join(f"{key}={value!r}" for key, value in msgspec.structs.asdict(self).items())
        return f"{type(self).__name__.lower()}:{settings.removeprefix('threshold=')}"


class Threshold(Policy, frozen=True):
    threshold: Probability = 0.5

    def bar(self, k: int) -> float | None:
        return self.threshold


class Published(Threshold, frozen=True):
    """Nisa and Muhammad (2021): a higher bar for the first posts."""

    early: Probability = 0.75
    posts: Count = 5

    def bar(self, k: int) -> float | None:
        return self.early if k <= self.posts else self.threshold


class Consecutive(Threshold, frozen=True):
    n: Count = 2

    @property
    def patience(self) -> int:
        return self.n


class Delay(Threshold, frozen=True):
    """No alert before round `k`."""

    k: Count = 3

    def bar(self, k: int) -> float | None:
        return self.threshold if k >= self.k else None


class Falling(Threshold, frozen=True):
    """The bar moves in a straight line from `start` in round 1 to `threshold`, `rounds` rounds later."""

    start: Probability = 0.9
    rounds: Count = 10

    def bar(self, k: int) -> float | None:
        return self.threshold + (self.start - self.threshold) * max(0, 1 - (k - 1) / self.rounds)


POLICIES = {kind.__name__.lower(): kind for kind in (Threshold, Published, Consecutive, Delay, Falling)}


def parse_policy(text: str) -> Policy:
    """Read `published`, `threshold:0.6` or `consecutive:threshold=0.6,n=3`."""
    name, _, rest = text.lower().replace(" ", "").partition(":")
    if name not in POLICIES:
        raise InputError(f'policy "{text}": choose from {", ".join(POLICIES)}, as in threshold:0.6')
    kind = POLICIES[name]
    fields = kind.__struct_fields__
    given = [part.rpartition("=") for part in rest.split(",") if part]
    try:
        settings = {key or fields[place]: float(value) for place, (key, _, value) in enumerate(given)}
        return msgspec.convert(settings, kind, strict=False)
    except (IndexError, ValueError, msgspec.ValidationError) as error:
        raise InputError(f'policy "{text}": {error}. Its settings are {", ".join(fields)}') from None
