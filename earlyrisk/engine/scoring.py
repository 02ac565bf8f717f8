"""Running a model over a batch, and telling a post that it cannot take from a model that has failed."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from earlyrisk.errors import InputError, OutageError, ServiceError
from earlyrisk.monitor.fold import Arrival
from earlyrisk.monitor.model import History, Model, Reading, read_rounds
from earlyrisk.monitor.state import NEW, State
from earlyrisk.records import Post, Round
from earlyrisk.user_code import failure

log = logging.getLogger(__name__)

# What a model gets in one call, which bounds its working memory.
MAX_ROUNDS = 4096
MAX_CHARACTERS = 400_000

# The seconds that pass before each try of a flaky model. Any other model is tried again at once.
POST_PAUSES = (0, 0, 0, 0, 0.1, 0.1, 0.2, 0.5, 1, 2)
OUTAGE_PAUSES = (0, 0, 0.1, 0.4, 1, 2, 4, 8, 10)

_KNOWN_GOOD = Round("check", "check", (Post("check", "The bus was late, so I walked to work."),))

Folded = tuple[bytes, list[float]]  # a subject's new memory, and their score after each round
Scored = dict[str, tuple[list[Arrival], bytes, list[float]]]


def score(
    model: Model, arrivals: Sequence[Arrival], states: Mapping[str, State]
) -> tuple[Scored, list[tuple[Arrival, str]]]:
    """Return each subject's rounds, memory and scores; and each round that the model cannot take, and why."""
    scored: Scored = {}
    failed = []

    def memory_of(subject: str) -> bytes:
        return scored[subject][1] if subject in scored else states.get(subject, NEW).memory

    def add(own: list[Arrival], folded: Folded) -> None:
        taken, _, scores = scored.get(subject := own[0].round.subject) or ([], b"", [])
        taken += own
        scores += folded[1]
        scored[subject] = taken, folded[0], scores

    remaining = iter(arrivals)
    for rounds in batches(arrival.round for arrival in arrivals):
        part = list(islice(remaining, len(rounds)))
        subjects: dict[str, list[Arrival]] = {}
        for arrival in part:
            subjects.setdefault(arrival.round.subject, []).append(arrival)
        try:
            together = _together(model, list(subjects.values()), list(map(memory_of, subjects)))
        except Exception:  # whatever failed shows again below, where its cause can be told
            together = []
        for own, folded in zip(subjects.values(), together, strict=False):
            add(own, folded)
        for arrival in () if together else part:
            result = _alone(model, arrival, memory_of(arrival.round.subject))
            if isinstance(result, str):
                failed.append((arrival, result))
            else:
                add([arrival], result)
    return scored, failed


def batches(rounds: Iterable[Round]) -> Iterator[list[Round]]:
    """Cut rounds into what a model gets at once. The cuts follow from the input alone."""
    batch, characters = [], 0
    for round in rounds:
        batch.append(round)
        for post in round.posts:
            characters += len(post.title) + len(post.text)
        if len(batch) == MAX_ROUNDS or characters >= MAX_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def read(model: Model, rounds: Sequence[Round]) -> Iterator[Reading | str]:
    """Read rounds of one post each, with the same patience. A post that the model cannot take gives why."""
    with suppress(Exception):
        return iter([reading for _, reading in zip(rounds, read_rounds(model, rounds), strict=True)])
    return (_read_alone(model, Arrival(round, 0)) for round in rounds)


def _read_alone(model: Model, arrival: Arrival) -> Reading | str:
    result = _alone(model, arrival, b"")
    return result if isinstance(result, str) else next(iter(arrival.readings or ()))


def _together(model: Model, subjects: Sequence[Sequence[Arrival]], memories: Sequence[bytes]) -> list[Folded]:
    """Read the posts that have no readings yet, in one call, and fold each subject's rounds."""
    unread = [arrival for arrivals in subjects for arrival in arrivals if arrival.readings is None]
    readings = read_rounds(model, [arrival.round for arrival in unread])
    posts = sum(len(arrival.round.posts) for arrival in unread)
    if len(readings) != posts or not all(0 <= reading.weight <= 1 for reading in readings):
        raise FloatingPointError
    remaining = iter(readings)
    for arrival in unread:
        arrival.readings = list(islice(remaining, len(arrival.round.posts)))
    histories = [
        History(memory, [arrival.readings or () for arrival in arrivals])
        for arrivals, memory in zip(subjects, memories, strict=True)
    ]
    folded = model.fold(histories) if histories else []
    if len(folded) != len(histories) or not all(0 <= value <= 1 for _, own in folded for value in own):
        raise FloatingPointError
    return folded


def _alone(model: Model, arrival: Arrival, memory: bytes) -> Folded | str:
    """Return the cause instead, for a round that fails both before and after the model is seen to work."""
    for _ in range(2):
        for pause in POST_PAUSES if is_flaky(model) else (0,):
            time.sleep(pause)
            try:
                (folded,) = _together(model, [[arrival]], [memory])
            except Exception as error:
                cause = _cause(error)
            else:
                return folded
        _wait_until_it_works(model)
    return cause


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, InputError | ServiceError) else failure(error)


def _wait_until_it_works(model: Model) -> None:
    for pause in OUTAGE_PAUSES if is_flaky(model) else (0,):
        time.sleep(pause)
        try:
            _together(model, [[Arrival(_KNOWN_GOOD, 0)]], [b""])
        except InputError:
            raise
        except Exception as error:
            cause = _cause(error)
            if pause >= 1:
                log.warning("the model fails (%s); trying again", cause)
        else:
            return
    if is_flaky(model):
        raise OutageError("the model", cause)
    raise ServiceError(f"the model failed ({cause}); the batch was not committed")


def is_flaky(model: Model) -> bool:
    return getattr(model, "flaky", False)
