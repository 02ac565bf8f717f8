from typing import Annotated

from typer import Option

from earlyrisk.cli.input_options import CollectionPath, Columns, Gold, parse_columns
from earlyrisk.cli.options import Json, Kafka, OptionalDb, Partitions, RunName, Stream
from earlyrisk.errors import InputError
from earlyrisk.stream import PARTITIONS


def command(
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
    from earlyrisk.cli.logs import start_logging
    from earlyrisk.cli.output import print_facts
    from earlyrisk.cli.skipped import report_skipped
    from earlyrisk.collections import read
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import store_labels, stream_of
    from earlyrisk.progress import progress
    from earlyrisk.stream.replay import replay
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
