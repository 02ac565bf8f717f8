"""Running a model over a batch, and telling a post that it cannot take from a model that is broken."""

from collections.abc import Mapping, Sequence
from itertools import islice

from earlyrisk.errors import ServiceError
from earlyrisk.monitor.fold import Arrival
from earlyrisk.monitor.model import History, Model, read_rounds
from earlyrisk.monitor.state import NEW, State
from earlyrisk.records import Post, Round
from earlyrisk.user_code import failure

_KNOWN_GOOD = Round("check", "check", (Post("check", "The bus was late, so I walked to work."),))


def score(
    model: Model, subjects: Mapping[str, Sequence[Arrival]], states: Mapping[str, State]
) -> list[tuple[bytes, list[float]]]:
    """Read the posts that have no readings yet, in one call. Return each subject's memory and scores."""
    unread = [arrival for arrivals in subjects.values() for arrival in arrivals if arrival.readings is None]
    readings = read_rounds(model, [arrival.round for arrival in unread])
    posts = sum(len(arrival.round.posts) for arrival in unread)
    if len(readings) != posts or not all(0 <= reading.weight <= 1 for reading in readings):
        raise FloatingPointError
    remaining = iter(readings)
    for arrival in unread:
        arrival.readings = list(islice(remaining, len(arrival.round.posts)))
    histories = [
        History(states.get(subject, NEW).memory, [arrival.readings or () for arrival in arrivals])
        for subject, arrivals in subjects.items()
    ]
    folded = model.fold(histories) if histories else []
    if not all(0 <= value <= 1 for _, scores in folded for value in scores):
        raise FloatingPointError
    return folded


def blame(model: Model, arrivals: Sequence[Arrival], error: Exception) -> list[Arrival]:
    """Return the rounds that fail alone, before and after a known-good one succeeds. Raise if none does."""
    culprits = []
    for arrival in arrivals:
        if _fails(model, arrival):
            if _fails(model, Arrival(_KNOWN_GOOD, 0)):
                raise _broken(error)
            if _fails(model, arrival):
                culprits.append(arrival)
    if not culprits:
        raise _broken(error)
    return culprits


def _fails(model: Model, arrival: Arrival) -> bool:
    try:
        score(model, {arrival.round.subject: [arrival]}, {})
    except Exception:
        return True
    return False


def _broken(error: Exception) -> ServiceError:
    return ServiceError(f"the model failed ({failure(error)}); the batch was not committed")
