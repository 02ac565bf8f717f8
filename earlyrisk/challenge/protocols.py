"""How the challenge servers differ, and what a run sends back to each in a round."""

from collections.abc import Mapping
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


class Predicted:
    """MentalRiskES: predictions without scores, and what they cost."""

    @staticmethod
    def encode(answers: Mapping[str, Answer], emissions: Mapping[str, Any]) -> bytes:
        predictions = {nick: answer.decision for nick, answer in answers.items()}
        return msgspec.json.encode([{"predictions": predictions, "emissions": emissions}])

    @staticmethod
    def decode(body: bytes) -> dict[str, Answer]:
        (only,) = msgspec.json.decode(
            body, type=Annotated[list[_Submission], Meta(min_length=1, max_length=1)]
        )
        return {nick: Answer(int(label not in (0, "none")), None) for nick, label in only.predictions.items()}


@dataclass(frozen=True)
class Protocol:
    name: str
    fetch: str  # GET <base>/<fetch>/<token>
    submit: str  # POST <base>/<submit>/<token>/<run>
    format: Format
    answers: type[Scored | Predicted] = Scored
    first_number: int = 0
    runs: range = range(1, 6)

    def count_runs(self, wanted: int | None) -> int:
        if wanted is not None and wanted not in self.runs:
            allowed = (
                f"{self.runs[0]} to {self.runs[-1]}" if len(self.runs) > 1 else f"exactly {self.runs[0]}"
            )
            raise InputError(f"the {self.name} protocol takes {allowed} runs, not {wanted}")
        return wanted or self.runs[0]


_MENTALRISKES = Protocol("mentalriskes", "getmessages", "submit", mentalriskes, Predicted, 1, range(3, 4))

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("writings", "getwritings", "submit", writings),
        Protocol("discussions", "getdiscussions", "submit", threads),
        _MENTALRISKES,
        replace(_MENTALRISKES, name="mentalriskes-trial", fetch="getmessages_trial", submit="submit_trial"),
    )
}
