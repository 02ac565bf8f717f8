"""What a run sends back in a round, in each server's shape."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct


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
