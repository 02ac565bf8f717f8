from earlyrisk.cli.options import DEFAULT_DB, Db, Json, OptionalKafka, OptionalRun, Stream


def command(
    run: OptionalRun = None,
    db: Db = DEFAULT_DB,
    kafka: OptionalKafka = None,
    stream: Stream = None,
    as_json: Json = False,
) -> None:
    """Show a run's progress: posts, alerts, rejections, and what is left to read and to publish."""
    from earlyrisk.cli.logs import start_logging
    from earlyrisk.cli.output import print_facts
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import find_run, stream_of
    from earlyrisk.stream.status import status

    start_logging()
    ledger = open_ledger(db, create=False)
    name = run or find_run(ledger, None).name
    print_facts(status(ledger, name, stream_of(ledger, name, stream), kafka), as_json)
