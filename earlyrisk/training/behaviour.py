"""The behaviour suite: what a bundle does with invented posts whose right outcome is plain."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, islice

from msgspec import Struct

from earlyrisk.monitor.model import Model, Reading
from earlyrisk.monitor.policies import Policy
from earlyrisk.training.evaluation import fold_all

HARMLESS_POSTS = 500
LONG_POST_SENTENCES = 100

RETYPINGS: Mapping[str, Callable[[str], str]] = {
    "no apostrophes": lambda text: text.replace("'", ""),
    "curly quotes": lambda text: text.replace("'", "’").replace(' "', " “").replace('"', "”"),
    "upper case": str.upper,
    "lower case": str.lower,
    "emoji": lambda text: f"{text} 🙂💔",
    "a link": lambda text: f"{text} https://example.org/some/page?id=7",
    "no last full stop": lambda text: text.removesuffix("."),
}


class Suite(Struct, frozen=True, forbid_unknown_fields=True):
    harmless: list[str]
    alert: dict[str, list[str]]
    quiet: dict[str, list[str]]
    unjudged: dict[str, list[str]]


class Outcome(Struct, frozen=True):
    """How many of a group's cases alert in each setting, and how many are not judged."""

    should_alert: bool
    cases: int
    first_post: int
    after_harmless_posts: int
    ending_a_long_post: int
    unjudged: int


class Shift(Struct, frozen=True):
    """How far retyping moves the score of a first post."""

    mean: float
    most: float


class Behaviour(Struct, frozen=True):
    groups: dict[str, Outcome]
    retypings: dict[str, Shift]


def run_suite(suite: Suite, model: Model, policy: Policy) -> Behaviour:
    past = list(islice(cycle([reading] for reading in model.read(suite.harmless)), HARMLESS_POSTS))
    opening = " ".join(islice(cycle(suite.harmless), LONG_POST_SENTENCES))

    def alerts(readings: Sequence[Reading], before: Sequence[Sequence[Reading]] = ()) -> int:
        histories = fold_all(model, [[*before, [reading]] for reading in readings])
        return sum(policy.first_alert(scores.tolist()) == len(scores) for scores in histories)

    groups = {}
    for name, texts in {**suite.alert, **suite.quiet, **suite.unjudged, "harmless": suite.harmless}.items():
        readings, long = model.read(texts), model.read([f"{opening} {text}" for text in texts])
        counts = alerts(readings), alerts(readings, past), alerts(long)
        groups[name] = Outcome(name in suite.alert, len(texts), *counts, sum(not r.judged for r in readings))
    texts = [text for group in (suite.alert, suite.quiet) for cases in group.values() for text in cases]
    return Behaviour(groups, _shifts(model, texts))


def _shifts(model: Model, texts: Sequence[str]) -> dict[str, Shift]:
    def scores(retype: Callable[[str], str]) -> list[float]:
        readings = model.read(list(map(retype, texts)))
        return [float(own[0]) for own in fold_all(model, [[[reading]] for reading in readings])]

    before = scores(str)
    moves = {
        name: [abs(new - old) for new, old in zip(scores(retype), before, strict=True)]
        for name, retype in RETYPINGS.items()
    }
    return {name: Shift(sum(moved) / len(moved), max(moved)) for name, moved in moves.items()}
