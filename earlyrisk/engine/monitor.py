"""The Python API: a bundle, a policy and a ledger, fed with posts or with a whole collection in batches."""

import logging
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import RLock
from typing import Any, Self
from uuid import uuid4

from earlyrisk.engine.frames import Assessments, given_posts
from earlyrisk.engine.scoring import MAX_ROUNDS, batches, is_flaky
from earlyrisk.engine.step import Batch, Step, round_rejection_id
from earlyrisk.errors import InputError
from earlyrisk.ledger.database import NoLedgerError, open_ledger, stored
from earlyrisk.ledger.outbox import run_rejections
from earlyrisk.ledger.runs import Driver, Run, list_runs, set_unfinished, start_run
from earlyrisk.models.bundle import Bundle, Manifest, load_bundle, read_manifest, shipped_bundle
from earlyrisk.monitor.fold import Arrival, Fold
from earlyrisk.monitor.policies import Policy, built_in_policy, parse_policy
from earlyrisk.records import Post, Round

log = logging.getLogger(__name__)

FLAKY_SECONDS, SMALL_BATCH = 5, 32

DEFAULT = "default"


class Monitor:
    """Assess posts and raise final alerts. With `db` and `run`, a later monitor carries on from this one.

    `model` is a bundle's folder or a shipped bundle's name. Without `db`, results stay in memory.
    """

    def __init__(
        self,
        model: Any = None,
        policy: str | Policy | Callable[..., Any] | None = None,
        *,
        db: str | Path | None = None,
        run: str | None = None,
        stream: str | None = None,
        keep_text: bool = False,
        device: str | None = None,
        shadow: bool = False,
        take_over: bool = False,
        driver: Driver | None = None,
    ) -> None:
        self.bundle = bundle_for(model, device, db, run)
        self.policy = built_in_policy(self.bundle.policy) if policy in (None, "") else parse_policy(policy)
        if self.bundle.model.holds_text and stored(db) and not keep_text:
            raise InputError(f"the bundle {self.bundle.name} keeps post text in its state: give --keep-text")
        self.ledger = open_ledger(db)
        name = f"run-{uuid4().hex[:12]}" if run is None else run
        judge = self.bundle.name, self.bundle.hash, str(self.policy)
        self.run = start_run(
            self.ledger, name, stream, *judge, shadow=shadow, take_over=take_over, driver=driver
        )
        # Only `feed` needs these, and a worker's run can have millions.
        earlier = () if driver == "worker" else run_rejections(self.ledger, self.run)
        self._rejected = {each.id for each in earlier if each.offset is None}
        fold = Fold(self.policy, self.run.stream, self.run.name, self.run.uuid, keep_text)
        self.step = Step(self.bundle.model, fold, self.ledger, self.run)
        self._closed = False
        self._turn = RLock()  # a signal handler may call `close` in the middle of `feed`

    def feed(self, posts: Post | Round | Iterable[Post | Round] | Any) -> Assessments:
        """Commit posts, or a DataFrame of them, as one batch. Return the new ones' assessments, in order."""
        now = time.time()
        batch = Batch([Arrival(_round(item, place), now) for place, item in enumerate(given_posts(posts), 1)])
        with self._turn:
            if self._closed:
                raise InputError("this monitor is closed")
            return self._assess(batch)

    def _assess(self, batch: Batch) -> Assessments:
        if self._rejected:
            for arrival in batch.arrivals:
                arrival.overtaken = round_rejection_id(arrival.round) in self._rejected
            batch.retried = [round_rejection_id(each.round) for each in batch.arrivals if each.overtaken]
        made = {advance.subject: iter(advance.assessments) for advance in self.step.assess(batch)}
        for rejection in batch.rejections:
            log.warning("not assessed: %s", rejection.reason)
            self._rejected.add(rejection.id)
        if self.run.driver is None and (batch.rejections or batch.retried):  # a command marks its own run
            set_unfinished(self.ledger, self.run, False)
        return Assessments(next(made[arrival.round.subject]) for arrival in batch.arrivals)

    def close(self) -> None:
        """Wait for another thread's batch, then let go of the model and the ledger."""
        with self._turn:
            if not self._closed:
                self._closed = True
                del self.bundle, self.step
            self.ledger.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def bundle_for(model: Any, device: str | None, db: str | Path | None, run: str | None) -> Bundle:
    """Load the model. Where none is named, a run goes on with the shipped bundle that it began with."""
    if isinstance(model, Bundle):
        return model
    if run is not None:
        model = resumed_model(model, db, lambda known, _: known.name == run and model in (None, known.model))
    return load_bundle(model, device)


def resumed_model(model: Any, db: str | Path | None, resumes: Callable[[Run, Manifest], bool]) -> Any:
    """Return the shipped bundle of the run that `resumes` picks, or else `model`.

    The default changes between releases, and each earlier one is then shipped under another name.
    """
    if not stored(db) or not (model is None or (isinstance(model, str) and model == DEFAULT)):
        return model
    try:
        ledger = open_ledger(db, create=False)
    except NoLedgerError:
        return model
    runs = list_runs(ledger)
    ledger.dispose()
    for run in reversed(runs):
        if (folder := shipped_bundle(run.model_hash)) and resumes(run, read_manifest(folder)):
            if folder.name != DEFAULT:
                log.info("run %s goes on with the model that it began with, %s", run.name, folder.name)
            return folder
    return model


def _round(item: Post | Round, place: int) -> Round:
    try:
        if isinstance(item, Post):
            item = Round(item.subject, uuid4().hex if item.id is None else item.id, (item,))
        if not isinstance(item, Round):
            raise InputError(f"expected a Post or a Round, not {type(item).__name__}")
        item.check()
    except InputError as error:
        raise InputError(f"post {place}: {error}") from None
    return item


def feed_all(monitor: Monitor, rounds: Iterable[Round], advance: Callable[[int], None]) -> None:
    """A flaky model may be slow too, so its batches are cut to a few seconds. A stop loses no more."""
    flaky = is_flaky(monitor.bundle.model)
    size = 1 if flaky else MAX_ROUNDS
    for batch in batches(rounds):
        while batch:
            part, batch, started = batch[:size], batch[size:], time.monotonic()
            assessed = len(monitor.feed(part))
            advance(sum(len(round.posts) for round in part))
            if flaky:  # repeats say nothing of the model's pace
                fitting = assessed * FLAKY_SECONDS / (time.monotonic() - started) if assessed else SMALL_BATCH
                size = max(1, min(int(fitting), 2 * size, MAX_ROUNDS))
