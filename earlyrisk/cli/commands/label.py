from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from earlyrisk.cli.options import DEFAULT_DB, Db, Json, OptionalRun


def command(
    gold: Annotated[Path, Argument(help="Lines of <subject> <0|1>, or a table with those columns.")],
    db: Db = DEFAULT_DB,
    run: OptionalRun = None,
    replace: Annotated[bool, Option("--replace", help="Remove the labels that the file lacks.")] = False,
    as_json: Json = False,
) -> None:
    """Add or correct the labels of a run's stream, and show the metrics that follow."""
    from earlyrisk.cli.metrics_table import print_metrics
    from earlyrisk.cli.output import print_facts, print_json
    from earlyrisk.collections.gold import read_gold
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.relabelling import keep_labels_of
    from earlyrisk.ledger.results import run_summary
    from earlyrisk.ledger.runs import find_run, store_labels

    labels = read_gold(gold)
    engine = open_ledger(db, create=False)
    found = find_run(engine, run)
    store_labels(engine, found.stream, labels)
    if replace:
        keep_labels_of(engine, found, labels)
    summary = run_summary(engine, found)
    if as_json:
        print_json(summary)
        return
    counts = {key: summary[key] for key in ("labelled", "positives", "unlabelled")}
    unseen = summary["labelled"] - (summary["subjects"] - summary["unlabelled"])
    print_facts(counts | {"labelled, with no posts": unseen}, as_json=False)
    if summary["metrics"]:
        print_metrics({found.name: summary["metrics"], **summary["baselines"]})
