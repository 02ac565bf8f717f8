from typing import Annotated

from typer import Option

from earlyrisk.cli.options import Kafka, OptionalDb, RunName, Stream


def command(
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
    import logging
    import os

    from earlyrisk.cli.alert_receiver import AlertReceiver
    from earlyrisk.cli.logs import start_logging
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import stream_of
    from earlyrisk.records import digest
    from earlyrisk.stream.following import Follower
    from earlyrisk.stream.outages import outages
    from earlyrisk.stream.patience import Patience, StoppedError
    from earlyrisk.stream.topics import Topics
    from earlyrisk.stream.webhook import Webhook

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
