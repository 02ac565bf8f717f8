"""Commands that run the stream: `worker`, `replay`, `alerts`, `status`, `forget`, `stack` and more."""

from __future__ import annotations

import errno
import logging
import math
import os
import select
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from earlyrisk.cli.assess import Shadow, TakeOver
from earlyrisk.cli.inputs import CollectionPath, Columns, Gold, parse_columns
from earlyrisk.cli.options import (
    DEFAULT_DB,
    Db,
    Device,
    Json,
    Kafka,
    KeepText,
    ModelName,
    OptionalDb,
    OptionalKafka,
    OptionalRedis,
    OptionalRun,
    Partitions,
    PolicyText,
    Redis,
    RunName,
    Stream,
)
from earlyrisk.cli.output import cell, print_facts, print_json, report_skipped, start_logging
from earlyrisk.cli.results import briefly
from earlyrisk.errors import InputError
from earlyrisk.stream import DAY, PARTITIONS, SESSION_TIMEOUT, STALL_TIMEOUT

if TYPE_CHECKING:
    from earlyrisk.records import Alert

commands = Typer()

_STDOUT = 1
_READER_MS = 100  # for a reader such as `head` to leave


@commands.command("worker")
def worker_command(
    run: RunName,
    kafka: Kafka,
    redis: Redis,
    db: Db,
    model: ModelName = None,
    policy: PolicyText = None,
    stream: Stream = None,
    shadow: Shadow = False,
    take_over: TakeOver = False,
    keep_text: KeepText = False,
    keep_posts: Annotated[
        str | None,
        Option(
            metavar="DAYS|forever",
            help="How long posts stay once every run has read them. The stream remembers it; at first 30.",
        ),
    ] = None,
    retry_rejected: Annotated[
        bool, Option("--retry-rejected", help="First try again the messages that this run has rejected.")
    ] = False,
    new_ledger: Annotated[
        bool,
        Option("--new-ledger", help="The stream's ledger is lost: start afresh, and alert everyone again."),
    ] = False,
    device: Device = None,
    partitions: Partitions = PARTITIONS,
    health: Annotated[str | None, Option(metavar="[HOST:]PORT", help="Serve /health and /metrics.")] = None,
    session_timeout: Annotated[
        float, Option(min=1, max=300, help="Seconds before a silent worker's partitions go to the others.")
    ] = SESSION_TIMEOUT,
    stall_timeout: Annotated[
        float, Option(min=0.2, help="Seconds without progress on unread posts before /health fails.")
    ] = STALL_TIMEOUT,
) -> None:
    """Assess a stream from Kafka and publish its alerts, until stopped. Start more of these to scale."""
    from earlyrisk.stream.retry import Patience

    start_logging(structured=True)
    patience = Patience().stop_on_signals()

    from earlyrisk.engine.monitor import Monitor
    from earlyrisk.stream.worker import Settings, work

    monitor = partial(
        Monitor, model, policy, db=db, run=run, stream=stream, keep_text=keep_text, device=device,
        shadow=shadow, take_over=take_over, driver="worker",
    )  # fmt: skip
    settings = Settings(
        kafka, redis, db, run, stream, partitions, session_timeout, stall_timeout, health,
        _seconds(keep_posts), new_ledger, retry_rejected,
    )  # fmt: skip
    work(monitor, settings, patience)


def _seconds(days: str | None) -> float | None:
    if days is None:
        return None
    with suppress(ValueError):
        if (number := math.inf if days == "forever" else float(days)) > 0:
            return number * DAY
    raise InputError("--keep-posts needs a number of days above 0, or forever")


@commands.command("replay")
def replay_command(
    path: CollectionPath,
    run: RunName,
    kafka: Kafka,
    db: OptionalDb = None,
    gold: Gold = None,
    rate: Annotated[
        float | None, Option(min=0.001, help="Posts a second. Default: as fast as it can.")
    ] = None,
    stream: Stream = None,
    partitions: Partitions = PARTITIONS,
    columns: Columns = None,
    as_json: Json = False,
) -> None:
    """Send a collection to Kafka, subjects interleaved, and its labels to the ledger."""
    from earlyrisk.collections import read
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import store_labels
    from earlyrisk.progress import progress
    from earlyrisk.stream.operations import replay
    from earlyrisk.stream.register import check_ledger
    from earlyrisk.stream.topics import Topics

    start_logging()
    collection = read(path, gold, parse_columns(columns))
    report_skipped(collection)
    if db:
        stream, _ = check_ledger(db, kafka, run, stream)
        store_labels(open_ledger(db), stream, collection.labels)
    elif collection.labels:
        raise InputError("the collection's labels go to the ledger: give --db or set EARLYRISK_DB")
    with (
        Topics(kafka, stream or run, partitions) as topics,
        progress("posts", collection.post_count) as advance,
    ):
        posts = replay(collection.rounds(), topics, rate, advance)
    counts = {"posts": posts, "subjects": collection.subject_count, "labels": len(collection.labels)}
    print_facts({"topic": topics.names["posts"], **counts}, as_json)


@commands.command("alerts")
def alerts_command(
    run: RunName,
    kafka: Kafka,
    db: OptionalDb = None,
    stream: Stream = None,
    webhook: Annotated[
        str | None,
        Option(
            envvar="EARLYRISK_WEBHOOK", help="Post each alert here, signed with EARLYRISK_WEBHOOK_SECRET."
        ),
    ] = None,
    name: Annotated[str | None, Option(help="Followers with different names each get every alert.")] = None,
    from_start: Annotated[bool, Option("--from-start", help="Ignore where this follower stopped.")] = False,
    once: Annotated[bool, Option("--once", help="Exit at the topic's present end.")] = False,
) -> None:
    """Print each new alert and follow-up as a line of JSON. It resumes where it last stopped."""
    from earlyrisk.ledger.database import NoLedgerError, open_ledger
    from earlyrisk.ledger.runs import stream_of
    from earlyrisk.stream.following import Follower, LedgerLink
    from earlyrisk.stream.retry import Patience, StoppedError, outages
    from earlyrisk.stream.topics import Topics
    from earlyrisk.stream.webhook import Webhook

    start_logging()
    log, patience = logging.getLogger(__name__), Patience().stop_on_signals()
    secret = os.environ.get("EARLYRISK_WEBHOOK_SECRET")
    receiver = Webhook(webhook, secret) if webhook else None
    if receiver:
        log.info("in `earlyrisk status` this webhook is %s", name or receiver.name)
        if not secret:
            log.warning("EARLYRISK_WEBHOOK_SECRET is not set, so alerts go unsigned")
        if not db:
            log.warning("without --db, `earlyrisk status` cannot show what this webhook has not accepted")
    with suppress(StoppedError):
        if db and not stream:
            with suppress(NoLedgerError):
                stream = stream_of(patience(outages()(partial(open_ledger, db, create=False))), run, None)
        with Topics(kafka, stream or run) as topics:
            follower = Follower(topics, name, receiver, Stdout(), LedgerLink(db), patience)
            follower.follow(from_start=from_start, once=once)


@commands.command("status")
def status_command(
    run: OptionalRun = None,
    db: Db = DEFAULT_DB,
    kafka: OptionalKafka = None,
    stream: Stream = None,
    as_json: Json = False,
) -> None:
    """Show a run's progress: posts, alerts, rejections, and what is left to read and to publish."""
    from earlyrisk.ledger.runs import find_run, stream_of
    from earlyrisk.stream.status import status

    start_logging()
    with briefly(db) as ledger:
        name = run or find_run(ledger, None).name
        facts = status(ledger, name, stream_of(ledger, name, stream), kafka)
        driver = facts["role"] and find_run(ledger, name).driver
    if as_json:
        print_json(facts)
        return
    webhooks, warnings = facts.pop("webhooks"), facts.pop("warnings")
    if driver == "run" and facts["lag"] is None:
        del facts["unpublished"]  # it has no topics
    days = facts.pop("keep_posts_days")
    if driver == "worker":
        facts["keep_posts_days"] = "forever" if days is None else f"{days:g}"
    print_facts(facts, as_json)
    for each in webhooks:
        oldest = (
            f", the oldest for {each.oldest_seconds:,.0f} s ({each.oldest_ids[0]})"
            if each.undelivered
            else ""
        )
        print(f"{cell(each.name)}: {each.undelivered:,} undelivered{oldest}")
    for warning in warnings:
        print(f"warning: {cell(warning)}")


@commands.command("promote")
def promote_command(
    run: RunName, db: Db = DEFAULT_DB, kafka: OptionalKafka = None, as_json: Json = False
) -> None:
    """Make a shadow the live run. People whom it found, and the stream has not alerted, are alerted now."""
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import find_run, promote
    from earlyrisk.stream.status import promotion_warnings

    start_logging()
    ledger = open_ledger(db, create=False)
    facts = {"run": run, **promote(ledger, find_run(ledger, run))}
    warnings = promotion_warnings(ledger, find_run(ledger, run), kafka)
    shown = {"warnings": warnings} if as_json else {"retired": ", ".join(facts["retired"]) or None}
    print_facts(facts | shown, as_json)
    sys.stdout.flush()
    for warning in warnings:
        print(f"\nWARNING: {cell(warning)}.", file=sys.stderr)


@commands.command("retire")
def retire_command(
    run: OptionalRun = None,
    db: Db = DEFAULT_DB,
    webhook: Annotated[
        str | None, Option(metavar="NAME", help="Give up this webhook of the run's stream, and not the run.")
    ] = None,
) -> None:
    """Give up a run, so that no posts are kept for it; or a webhook, so that `status` stops counting it."""
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.deliveries import retire_follower
    from earlyrisk.ledger.runs import find_run, retire

    ledger = open_ledger(db, create=False)
    found = find_run(ledger, run)
    retire_follower(ledger, found.stream_id, webhook) if webhook else retire(ledger, found)
    print(f"Retired {cell(webhook or found.name)}.")


@commands.command("forget")
def forget_command(
    subject: Annotated[str, Argument(help="The person's id, exactly as their posts give it.")],
    db: Db = DEFAULT_DB,
    redis: OptionalRedis = None,
    kafka: OptionalKafka = None,
    unknown_too: Annotated[
        bool,
        Option("--even-if-unknown", help="Ignore this id's posts for ever, though nothing is stored of it."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Erase one person from every run, and from the cache. Their posts are ignored from then on."""
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.stream.operations import forget_everywhere

    start_logging()
    report = forget_everywhere(open_ledger(db, create=False), subject, redis, kafka, unknown_too)
    if as_json:
        print_json(report)
        return
    deleted = ", ".join(f"{table} {count:,}" for table, count in report.deleted.items() if count)
    print(f"Erased: {deleted}." if deleted else "Nothing was stored under that id.")
    print("Posts with that id are ignored from now on.", *report.remains, sep="\n")


@commands.command("stack")
def stack_command(
    action: Annotated[Literal["up", "down"], Argument()],
    folder: Annotated[Path, Option("--dir", help="Where the servers keep their data.")] = Path(".earlyrisk"),
    as_json: Json = False,
) -> None:
    """Start or stop a local Kafka, Redis and Postgres.

    `eval "$(earlyrisk stack up)"` also points the other commands at them. `down` keeps the data.
    """
    from earlyrisk.stack.servers import Stack

    start_logging()
    stack = Stack(folder, create=action == "up")
    stack.up() if action == "up" else stack.down()
    if as_json:
        facts = {**stack.urls, "env": stack.environment}
        print_json(facts if action == "up" else dict.fromkeys(facts))
    elif action == "up":
        for name, value in stack.environment.items():
            print(f"export {name}={value}")


@dataclass
class Stdout:
    printed: bool = False

    def print(self, notice: Alert) -> None:
        print_json(notice)
        self.printed = True

    def confirm(self) -> None:
        """A pipe takes lines that its reader never shows, so they count as delivered only if it stays."""
        closed = select.poll()
        closed.register(_STDOUT, select.POLLERR)
        if closed.poll(_READER_MS if self.printed else 0):
            raise BrokenPipeError(errno.EPIPE, "the reader has left")
        self.printed = False
