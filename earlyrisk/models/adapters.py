"""Users' own models: a function, a scikit-learn pipeline or a whole `Model`, named or given as an object."""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import astuple

from earlyrisk.errors import InputError
from earlyrisk.extras import import_extra
from earlyrisk.models.bundle import Bundle, load_bundle, shipped_bundles
from earlyrisk.monitor.model import History, Model, Reading, fold_peak
from earlyrisk.records import Post, Signals, Signs
from earlyrisk.user_code import code_hash, code_name, installed, load_code, names_code

POLICY = "threshold:0.5"
UNJUDGED = Reading(Signals(), (0, 0), 0.0, False)

_ROUNDING = 1e-6  # a float32 sum of probabilities can pass 1 by this much
_NO_RISK = re.compile(
    r"(label.)?(0(\.0)?|-1(\.0)?)|false|neg(ative)?|none|normal|control|healthy|(no|not|non)\b.*"
)

Contexts = Sequence[Sequence[Post]]


def load_own(source: Any, device: str | None) -> Bundle | None:
    """Load a user's own model. Return None where `source` should be a bundle's folder or name."""
    if source is None or isinstance(source, Bundle):
        return source
    if not isinstance(source, str | Path):
        return _adapt(source, None, device)
    text = str(source)
    if isinstance(source, str) and text.startswith("hf:"):
        return import_extra("earlyrisk.models.hub_classifier").load(text.removeprefix("hf:"), device)
    if Path(text).is_dir() or text in shipped_bundles():
        return None
    if names_code(text):
        return _adapt(load_code(text), Path(text).name, device)
    point = installed("models").get(text)
    return _adapt(point.load(), text, device) if point else None


def _adapt(thing: Any, name: str | None, device: str | None) -> Bundle:
    if isinstance(thing, Path | Bundle):
        return load_bundle(thing, device)
    name = name or code_name(thing)
    if inspect.isclass(thing):
        try:
            inspect.signature(thing).bind()
        except TypeError:
            raise InputError(f"the model {name} is a class that needs arguments: name an instance") from None
        thing = thing()
    model: Model
    if hasattr(thing, "read"):
        model = _Whole(thing, name)
    elif hasattr(thing, "fit") and hasattr(thing, "get_params"):
        model = _Function(_estimator_risks(thing, name), name, False)
    elif callable(thing):
        model = _Function(thing, name, _asks_for_context(thing, thing))
    else:
        raise InputError(
            f"the model {name} is a {type(thing).__name__}: "
            "give a function of a list of texts, a fitted scikit-learn pipeline, or a Model"
        )
    return Bundle(name, code_hash(thing), str(getattr(thing, "policy", POLICY)), model)


def _asks_for_context(thing: Any, function: Callable[..., Any]) -> bool:
    return bool(getattr(thing, "wants_context", _names_contexts(function)))


def _names_contexts(function: Callable[..., Any]) -> bool:
    try:
        return "contexts" in inspect.signature(function).parameters
    except ValueError:  # a compiled function may have no signature
        return False


def _call(function: Callable[..., Any], texts: Sequence[str], contexts: Contexts | None) -> Any:
    """Call a user's reader with lists of its own, which it may change."""
    if contexts is None:
        return function(list(texts))
    if _names_contexts(function):
        return function(list(texts), contexts=list(contexts))
    return function(list(texts), list(contexts))


@dataclass(frozen=True)
class _Function:
    """A subject's score is that of their highest post so far."""

    function: Callable[..., Any]
    name: str
    wants_context: bool
    holds_text = False
    flaky = True

    def read(self, texts: Sequence[str], contexts: Contexts | None = None) -> list[Reading]:
        readings = [UNJUDGED] * len(texts)
        if not (places := [place for place, text in enumerate(texts) if text.strip()]):
            return readings
        threads = [contexts[place] if contexts else () for place in places] if self.wants_context else None
        answer = _call(self.function, [texts[place] for place in places], threads)
        for place, value in zip(places, self._values(answer, len(places)), strict=True):
            if (risk := self._risk(value)) is not None:
                readings[place] = Reading(Signals(risk), (0, len(texts[place])), risk)
        return readings

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        return fold_peak(histories)

    def _risk(self, value: Any) -> float | None:
        """Take one text's answer: None, a probability, or a row of `predict_proba`."""
        if not isinstance(value, list | tuple | np.ndarray) or getattr(value, "ndim", 1) == 0:
            return None if value is None else _probability(value, self.name)
        if len(value) not in (1, 2):
            raise InputError(
                f"the model {self.name} gave {len(value)} numbers for a text: give only the risk"
            )
        risk = self._risk(value[-1])
        if risk is not None and len(value) == 2 and abs(_probability(value[0], self.name) + risk - 1) > 0.02:
            raise InputError(f"the model {self.name} gave pairs that do not add up to 1: give only the risk")
        return risk

    def _values(self, answer: Any, count: int) -> list[Any]:
        given = list(answer) if isinstance(answer, Iterator) else answer
        values = np.array(given.tolist() if hasattr(given, "tolist") else given, dtype=object)
        if values.shape[:1] != (count,):
            got = f"shape {values.shape}" if values.shape else f"one {type(answer).__name__}"
            raise InputError(
                f"the model {self.name} must give one probability a text: for {count} it gave {got}"
            )
        return values.tolist()


@dataclass(frozen=True)
class _Whole:
    """Checks what a user's `Model` returns, and makes its numbers plain ones that can be stored."""

    model: Any
    name: str
    flaky = True

    def __post_init__(self) -> None:
        if hasattr(self.model, "fold") and not hasattr(self.model, "holds_text"):
            raise InputError(f"the model {self.name} must set holds_text: true if its memory holds post text")

    @property
    def holds_text(self) -> bool:
        return bool(getattr(self.model, "holds_text", False))

    @cached_property
    def wants_context(self) -> bool:
        return _asks_for_context(self.model, self.model.read)

    def read(self, texts: Sequence[str], contexts: Contexts | None = None) -> list[Reading]:
        threads = (contexts or [()] * len(texts)) if self.wants_context else None
        readings = list(_call(self.model.read, texts, threads))
        if len(readings) != len(texts) or not all(isinstance(each, Reading) for each in readings):
            raise InputError(f"the model {self.name} must give one Reading for each text")
        return list(map(self._plain, readings, texts))

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        folded = list(getattr(self.model, "fold", fold_peak)(histories))
        shapes = [(isinstance(memory, bytes), len(scores)) for memory, scores in folded]
        if shapes != [(True, len(history.rounds)) for history in histories]:
            raise InputError(
                f"the model {self.name} must fold each history into its memory, as bytes, and a score a round"
            )
        return [(memory, [_probability(score, self.name) for score in scores]) for memory, scores in folded]

    def _plain(self, reading: Reading, text: str) -> Reading:
        start, end = map(int, reading.span)
        if not 0 <= start <= end <= len(text):
            raise InputError(
                f"the model {self.name} gave the span {start} to {end} of {len(text)} characters"
            )
        given, name = reading.signals, self.name
        if not isinstance(given, Signals) or not isinstance(given.signs, Signs | None):
            raise InputError(
                f"the model {name} must give Signals first in a Reading, and Signs or None as their signs"
            )
        risk, depression, stress = [
            None if value is None else _probability(value, name)
            for value in (given.risk, given.depression, given.stress)
        ]
        severity = None if given.severity is None else int(given.severity)
        signs = given.signs and Signs(*[_probability(value, name) for value in astuple(given.signs)])
        signals = Signals(risk, depression, stress, severity, signs)
        judged = bool(reading.judged and text.strip())
        return Reading(signals, (start, end), _probability(reading.weight, name), judged, reading.features)


def _probability(value: Any, name: str) -> float:
    """Only numbers are quoted in the error: any other answer may repeat a post."""
    numeric = hasattr(value, "__float__") and not isinstance(value, str)
    if numeric and 0 <= (number := float(value)) <= 1:
        return number
    if numeric and -_ROUNDING <= number <= 1 + _ROUNDING:
        return float(number > 1)
    got = f"{number:.7g}" if numeric else f"a {type(value).__name__}"
    raise InputError(f"the model {name} gave {got} where a probability from 0 to 1 belongs")


def risk_class(labels: Sequence[Any]) -> int | None:
    """Of two classes, return the place of the one at risk, if the other's name plainly means no risk."""
    harmless = [bool(_NO_RISK.fullmatch(str(label).casefold().replace("_", " "))) for label in labels]
    return harmless.index(False) if sorted(harmless) == [False, True] else None


def _estimator_risks(estimator: Any, name: str) -> Callable[[list[str]], Any]:
    from scipy.special import expit

    if not hasattr(estimator, "classes_"):
        raise InputError(f"the model {name} is not a fitted classifier")
    if (place := risk_class(estimator.classes_)) is None:
        raise InputError(
            f"which of the {len(estimator.classes_)} classes of the model {name} means risk? "
            "Fit it on the labels 0 and 1, or name a function that picks the column of predict_proba"
        )
    if hasattr(estimator, "predict_proba"):
        return lambda texts: estimator.predict_proba(texts)[:, place]
    return lambda texts: expit(estimator.decision_function(texts) * (1 if place else -1))
