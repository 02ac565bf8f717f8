from typing import Annotated

from typer import Option

from earlyrisk.cli.input_options import CollectionPath, Columns, Gold, parse_columns
from earlyrisk.cli.options import DEFAULT_DB, Db, Device, Json, KeepText, ModelName, PolicyText, Stream


def command(
    path: CollectionPath,
    gold: Gold = None,
    model: ModelName = None,
    policy: PolicyText = None,
    db: Db = DEFAULT_DB,
    run: Annotated[
        str | None, Option(help="A name, to add to the run later. Default: from the hashes.")
    ] = None,
    stream: Stream = None,
    columns: Columns = None,
    keep_text: KeepText = False,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Assess a collection, raise alerts and score them. The same command resumes an unfinished run."""
    from earlyrisk.cli.logs import start_logging
    from earlyrisk.cli.output import print_json
    from earlyrisk.cli.run_table import print_run
    from earlyrisk.cli.skipped import report_skipped
    from earlyrisk.collections import read
    from earlyrisk.engine.batching import feed_all
    from earlyrisk.engine.monitor import Monitor
    from earlyrisk.ledger.counts import unassessed
    from earlyrisk.ledger.results import run_alerts, run_summary
    from earlyrisk.ledger.runs import store_labels
    from earlyrisk.models.bundle import load_bundle
    from earlyrisk.monitor.policies import parse_policy
    from earlyrisk.progress import progress
    from earlyrisk.records import digest

    start_logging()
    collection = read(path, gold, parse_columns(columns))
    report_skipped(collection)
    bundle = load_bundle(model, device)
    rule = parse_policy(policy or bundle.policy)
    name = f"run-{digest(collection.digest, bundle.hash, str(rule))[:10]}" if run is None else run
    with Monitor(bundle, rule, db=db, run=name, stream=stream, keep_text=keep_text) as monitor:
        store_labels(monitor.ledger, monitor.run.stream, collection.labels)
        with progress("posts", collection.post_count) as advance:
            feed_all(monitor, collection.rounds(), advance)
        summary = run_summary(monitor.ledger, monitor.run)
        with monitor.ledger.connect() as connection:
            summary |= unassessed(connection, monitor.run)
        del summary["created_at"]  # the same input gives the same output
        if as_json:
            print_json(summary)
        else:
            print_run(summary, run_alerts(monitor.ledger, monitor.run), collection.labels)
