"""Commands that run the stream: `worker`, `replay`, `alerts`, `status`, `forget` and `stack`."""

from __future__ import annotations

import errno
import logging
import os
import select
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
from earlyrisk.cli.output import print_facts, print_json, report_skipped, start_logging
from earlyrisk.errors import InputError
from earlyrisk.stream import PARTITIONS, SESSION_TIMEOUT

if TYPE_CHECKING:
    from earlyrisk.records import Alert
    from earlyrisk.stream.following import Webhook
    from earlyrisk.stream.retry import Patience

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
    device: Device = None,
    partitions: Partitions = PARTITIONS,
    health: Annotated[str | None, Option(metavar="[HOST:]PORT", help="Serve /health and /metrics.")] = None,
    session_timeout: Annotated[
        float, Option(min=1, max=300, help="Seconds before a silent worker's partitions go to the others.")
    ] = SESSION_TIMEOUT,
) -> None:
    """Assess a stream from Kafka and publish its alerts, until stopped. Start more of these to scale."""
    from earlyrisk.stream.retry import Patience

    start_logging(structured=True)
    patience = Patience().stop_on_signals()

    from earlyrisk.engine.monitor import Monitor
    from earlyrisk.stream.worker import Settings, work

    monitor = partial(
        Monitor,
        model,
        policy,
        db=db,
        run=run,
        stream=stream,
        keep_text=keep_text,
        device=device,
        shadow=shadow,
        take_over=take_over,
        driver="worker",
    )
    work(monitor, Settings(kafka, redis, partitions, session_timeout, health), patience)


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
    from earlyrisk.ledger.runs import store_labels, stream_of
    from earlyrisk.progress import progress
    from earlyrisk.stream.operations import replay
    from earlyrisk.stream.topics import Topics

    start_logging()
    collection = read(path, gold, parse_columns(columns))
    report_skipped(collection)
    if db:
        ledger = open_ledger(db)
        stream = stream_of(ledger, run, stream)
        store_labels(ledger, stream, collection.labels)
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
    """Print each new alert as a line of JSON. It resumes where it stopped, and drops repeats."""
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import stream_of
    from earlyrisk.records import digest
    from earlyrisk.stream.following import Follower, Webhook
    from earlyrisk.stream.retry import Patience, StoppedError, outages
    from earlyrisk.stream.topics import Topics

    start_logging()
    patience = Patience().stop_on_signals()
    secret = os.environ.get("EARLYRISK_WEBHOOK_SECRET")
    receiver = AlertReceiver(Webhook(webhook, secret) if webhook else None, patience)
    if webhook and not secret:
        logging.getLogger(__name__).warning("EARLYRISK_WEBHOOK_SECRET is not set, so alerts go unsigned")

    # Each webhook keeps its own place, so that a look from a terminal takes no alert away from it.
    follower = name or (f"webhook-{digest(webhook)[:12]}" if webhook else "terminal")
    try:
        if db and not stream:
            stream = stream_of(patience(outages()(open_ledger), db), run, None)
        with Topics(kafka, stream or run) as topics:
            Follower(topics, follower, receiver, patience).follow(from_start=from_start, once=once)
    except StoppedError:
        return


@commands.command("status")
def status_command(
    run: OptionalRun = None,
    db: Db = DEFAULT_DB,
    kafka: OptionalKafka = None,
    stream: Stream = None,
    as_json: Json = False,
) -> None:
    """Show a run's progress: posts, alerts, rejections, and what is left to read and to publish."""
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import find_run, stream_of
    from earlyrisk.stream.operations import status

    start_logging()
    ledger = open_ledger(db, create=False)
    name = run or find_run(ledger, None).name
    print_facts(status(ledger, name, stream_of(ledger, name, stream), kafka), as_json)


@commands.command("forget")
def forget_command(
    subject: Annotated[str, Argument(help="The person's id, exactly as their posts give it.")],
    db: Db = DEFAULT_DB,
    redis: OptionalRedis = None,
    kafka: OptionalKafka = None,
    unknown_too: Annotated[
        bool, Option("--even-if-unknown", help="Ignore an id that has no posts yet.")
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
        print_json(stack.urls if action == "up" else dict.fromkeys(stack.urls))
    elif action == "up":
        for name, url in stack.urls.items():
            print(f"export EARLYRISK_{name.upper()}={url}")


@dataclass
class AlertReceiver:
    webhook: Webhook | None
    patience: Patience
    printed: bool = False

    def deliver(self, alert: Alert) -> None:
        if self.webhook:
            self.patience(self.webhook.post, alert)
        print_json(alert)
        self.printed = True

    def confirm(self) -> None:
        """A pipe takes lines that its reader never shows, so they count as delivered only if it stays."""
        closed = select.poll()
        closed.register(_STDOUT, select.POLLERR)
        if closed.poll(_READER_MS if self.printed else 0):
            raise BrokenPipeError(errno.EPIPE, "the reader has left")
        self.printed = False
