"""How the challenge servers differ, and what a run sends back to each in a round."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from earlyrisk.collections.formats import Format, mentalriskes, threads, writings
from earlyrisk.errors import InputError


class Answer(NamedTuple):
    decision: int  # 1 is final; 0 is "not yet"
    score: float | None


class _Item(Struct, gc=False):
    nick: str
    decision: Literal[0, 1]
    score: Any  # as `float`, an integer would pass, and some servers refuse one


class _Submission(Struct):
    predictions: dict[str, Literal[0, 1] | str]
    emissions: dict[str, Any]


@dataclass(frozen=True)
class Scored:
    """eRisk: a list of decisions with scores."""

    @staticmethod
    def encode(answers: Mapping[str, Answer], emissions: Mapping[str, Any]) -> bytes:
        return msgspec.json.encode(
            [
                {"nick": nick, "decision": decision, "score": score}
                for nick, (decision, score) in answers.items()
            ]
        )

    @staticmethod
    def decode(body: bytes) -> dict[str, Answer]:
        items = msgspec.json.decode(body, type=list[_Item])
        if not all(isinstance(item.score, float) for item in items):
            raise ValueError("every score must be a float, such as 0.0")
        answers = {item.nick: Answer(item.decision, item.score) for item in items}
        if len(answers) < len(items):
            raise ValueError("a subject is answered twice")
        return answers


@dataclass(frozen=True)
class Predicted:
    """MentalRiskES: a list of one string, whose JSON holds predictions without scores and what they cost."""

    labels: tuple[int | str, int | str | None] = (0, 1)  # for "not yet", and for an alert
    also: tuple[tuple[str, str], ...] = ()  # further keys, each with one value for every subject

    def encode(self, answers: Mapping[str, Answer], emissions: Mapping[str, Any]) -> bytes:
        predictions = {nick: self.labels[answer.decision] for nick, answer in answers.items()}
        further = {key: dict.fromkeys(answers, value) for key, value in self.also}
        return msgspec.json.encode(
            [json.dumps({"predictions": predictions, **further, "emissions": emissions})]
        )

    def decode(self, body: bytes) -> dict[str, Answer]:
        (only,) = msgspec.json.decode(body, type=Annotated[list[str], Meta(min_length=1, max_length=1)])
        predictions, not_yet = msgspec.json.decode(only, type=_Submission).predictions, self.labels[0]
        if not all(isinstance(label, type(not_yet)) for label in predictions.values()):
            raise ValueError(f"every prediction must be of the same type as {not_yet!r}")
        return {nick: Answer(int(label != not_yet), None) for nick, label in predictions.items()}


@dataclass(frozen=True)
class Protocol:
    name: str
    fetch: str  # GET <base>/<fetch>/<token>
    submit: str  # POST <base>/<submit>/<token>/<run>
    format: Format
    answers: Scored | Predicted = Scored()
    first_number: int = 0
    runs: range = range(1, 6)
    subtask: str = ""  # answers go to <base><subtask>/<submit>/...

    def answering(self, label: str | None, also: Sequence[str]) -> "Protocol":
        """Return the protocol with the team's word for an alert, and further keys as `KEY=VALUE`."""
        if not isinstance(self.answers, Predicted):
            if label or also:
                raise InputError(f"--label and --also are for MentalRiskES, not the {self.name} protocol")
            return self
        not_yet, alert = self.answers.labels
        if bool(label) != (alert is None) or label == not_yet:
            advice = "takes no --label" if alert else "needs an alert's word, as in --label depression"
            raise InputError(f"the {self.name} protocol {advice}")
        pairs = tuple(each.partition("=")[::2] for each in also)
        if not all(key and value and key not in _Submission.__struct_fields__ for key, value in pairs):
            raise InputError("--also takes a further key and its value, as in contexts=none or types=betting")
        return replace(self, answers=Predicted((not_yet, label or alert), pairs))

    def count_runs(self, wanted: int | None) -> int:
        if wanted is not None and wanted not in self.runs:
            allowed = (
                f"{self.runs[0]} to {self.runs[-1]}" if len(self.runs) > 1 else f"exactly {self.runs[0]}"
            )
            raise InputError(f"the {self.name} protocol takes {allowed} runs, not {wanted}")
        return wanted or self.runs[0]


_MENTALRISKES = Protocol("mentalriskes", "getmessages", "submit", mentalriskes, Predicted(), 1, range(3, 4))
_EDITIONS = (
    _MENTALRISKES,
    replace(_MENTALRISKES, name="mentalriskes-2023", subtask="a"),
    replace(_MENTALRISKES, name="mentalriskes-2024", answers=Predicted(("none", None))),
    replace(_MENTALRISKES, name="mentalriskes-2025"),
)

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("writings", "getwritings", "submit", writings),
        Protocol("discussions", "getdiscussions", "submit", threads),
        *_EDITIONS,
        *(
            replace(edition, name=f"{edition.name}-trial", fetch="getmessages_trial", submit="submit_trial")
            for edition in _EDITIONS
        ),
    )
}


def find_protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"--protocol {name}: choose from {', '.join(PROTOCOLS)}")
    return PROTOCOLS[name]
