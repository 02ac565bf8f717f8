"""Stopping rules: each turns a subject's scores into at most one alert."""

from collections.abc import Callable, Iterable
from inspect import isclass, signature
from itertools import count, repeat
from typing import Any

import msgspec
from msgspec import Struct

from earlyrisk.errors import InputError, ServiceError
from earlyrisk.records import Count, Probability, Signals
from earlyrisk.user_code import code_hash, code_name, failure, installed, load_code, names_code

MAX_MEMORY_BYTES = 16 * 1024

_pack = msgspec.msgpack.Encoder(enc_hook=lambda value: value.tolist()).encode  # NumPy's numbers and arrays


class Policy(Struct, frozen=True, forbid_unknown_fields=True):
    """Alert once `patience` scores in a row reach the bar. Written `name:value,value` or `name:key=value`."""

    @property
    def patience(self) -> int:
        return 1

    def bar(self, k: int) -> float | None:
        """Return the score that counts in round k, or None where none does."""
        raise NotImplementedError

    def followup_bar(self, k: int) -> float:
        """Return the risk that a post must have on its own to raise a follow-up in round k."""
        bar = self.bar(k)
        return getattr(self, "threshold", 0.5) if bar is None else bar

    def counted(self, score: float, before: float, risk: float | None) -> float:
        """Return the score that `decide` gets, given the last round's score and this round's own risk."""
        return score

    def decide(self, memory: Any, k: int, score: float, signals: Signals, judged: bool) -> tuple[bool, Any]:
        """Return whether round k alerts, and the memory for the next round. The first round's is 0."""
        bar = self.bar(k)
        if bar is None or score < bar:
            return False, 0
        return memory + 1 >= self.patience, memory + 1

    def first_alert(
        self,
        scores: Iterable[float],
        judged: Iterable[bool] | None = None,
        signals: Iterable[Signals] | None = None,
    ) -> int | None:
        """Return the round in which a whole history alerts."""
        decide, counted, memory, before = self.decide, self.counted, 0, 0.0
        judged, signals = repeat(True) if judged is None else judged, signals or repeat(Signals())
        for k, score, its_signals, was_judged in zip(count(1), scores, signals, judged):
            alerts, memory = decide(
                memory, k, counted(score, before, its_signals.risk), its_signals, was_judged
            )
            if alerts:
                return k
            before = score
        return None

    def __str__(self) -> str:
        if not is_built_in(self):
            return _recorded_name(self)
        settings = ",".join(f"{key}={value}" for key, value in msgspec.structs.asdict(self).items())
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

    def counted(self, score: float, before: float, risk: float | None) -> float:
        """A model that keeps its highest score repeats it after harmless posts, which confirm nothing."""
        return min(score, risk) if score == before and risk is not None else score

    def decide(self, memory: Any, k: int, score: float, signals: Signals, judged: bool) -> tuple[bool, Any]:
        """A round with nothing to judge only repeats the last score, so it neither confirms nor denies it."""
        return super().decide(memory, k, score, signals, judged) if judged else (False, memory)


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


def is_built_in(policy: Policy) -> bool:
    return type(policy) in POLICIES.values()


class Now(Struct, frozen=True):
    """What a user's rule sees of round k."""

    k: int
    score: float
    signals: Signals
    judged: bool


class Rule(Policy, frozen=True):
    """A user's `function(now, memory)`, which returns True to alert. `memory` is a dict for each subject."""

    function: Callable[[Now, dict[Any, Any]], Any]

    def followup_bar(self, k: int) -> float:
        return getattr(self.function, "threshold", 0.5)

    def bar(self, k: int) -> float | None:
        return None

    def decide(self, memory: Any, k: int, score: float, signals: Signals, judged: bool) -> tuple[bool, Any]:
        # Unpacked in every round, so that the rule sees the same values wherever a batch ends.
        notes = msgspec.msgpack.decode(memory) if memory else {}
        try:
            answer = self.function(Now(k, score, signals, judged), notes)
            decides = answer is None or answer in (True, False)
        except Exception as error:  # a rule sees no text, so the message is safe to show
            raise ServiceError(f"the policy {self} failed ({failure(error)}): {error}") from None
        if not decides:
            raise InputError(f"the policy {self} returned {answer!r}; it must return True or False")
        try:
            memory = _pack(notes)
        except (AttributeError, OverflowError):
            raise InputError(
                f"the policy {self} may keep only numbers, strings, lists and dicts in its memory"
            ) from None
        if len(memory) > MAX_MEMORY_BYTES:
            raise InputError(
                f"the memory of the policy {self} has grown past {MAX_MEMORY_BYTES:,} bytes by round {k}: "
                "keep a summary, or only the last rounds"
            )
        return bool(answer), memory

    def __str__(self) -> str:
        return _recorded_name(self.function)


def _recorded_name(policy: object) -> str:
    return f"{code_name(policy)}@{code_hash(policy)[:12]}"


def parse_policy(given: Any) -> Policy:
    """Take a policy, a rule, `FILE.py:NAME`, an installed name, or text such as `consecutive:0.6,n=3`."""
    if isinstance(given, str):
        if _split(given)[0] in POLICIES:
            return built_in_policy(given)
        given = _users(given)
    try:
        given = given() if isclass(given) else given
        if callable(given) or not isinstance(given, Policy):
            signature(given).bind("now", "memory")
    except TypeError:
        raise InputError(
            f"the policy {code_name(given)} is neither a Policy nor a function of (now, memory)"
        ) from None
    if callable(given):  # even a subclass of ours, since its author expects the call
        return Rule(given)
    policy: Policy = given
    return built_in_policy(str(policy)) if is_built_in(policy) else policy  # which checks its settings


def _users(text: str) -> Any:
    if names_code(text):
        return load_code(text)
    added = installed("policies")
    if text not in added:
        known = ", ".join([*POLICIES, *added])
        raise InputError(f'policy "{text}": choose from {known}, as in threshold:0.6, or give FILE.py:NAME')
    return added[text].load()


def _split(text: str) -> tuple[str, str]:
    name, _, settings = text.lower().replace(" ", "").partition(":")
    return name, settings


def built_in_policy(text: str) -> Policy:
    """Read a policy from a manifest or a ledger, which must never make any code run."""
    name, rest = _split(text)
    if name not in POLICIES:
        raise InputError(f'the stored policy "{text}" is none of {", ".join(POLICIES)}: give --policy')
    kind = POLICIES[name]
    fields = kind.__struct_fields__
    given = [part.rpartition("=") for part in rest.split(",") if part]
    try:
        settings = {key or fields[place]: float(value) for place, (key, _, value) in enumerate(given)}
        return msgspec.convert(settings, kind, strict=False)
    except (IndexError, ValueError, msgspec.ValidationError) as error:
        raise InputError(f'policy "{text}": {error}. Its settings are {", ".join(fields)}') from None
