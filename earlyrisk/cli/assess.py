"""Commands that assess posts with no servers: `run` and `score`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from msgspec.structs import asdict
from typer import Option, Typer

from earlyrisk.cli.inputs import CollectionPath, Columns, Gold, parse_columns
from earlyrisk.cli.options import DEFAULT_DB, Db, Device, Json, KeepText, ModelName, PolicyText, Stream
from earlyrisk.cli.output import (
    print_json,
    print_lines,
    print_metrics,
    print_table,
    report_skipped,
    start_logging,
)

if TYPE_CHECKING:
    from earlyrisk.ledger.runs import Run
    from earlyrisk.models.bundle import Manifest
    from earlyrisk.monitor.model import Model
    from earlyrisk.records import Alert, Post

commands = Typer()

Shadow = Annotated[
    bool, Option("--shadow", help="Try this run beside the stream's live one. It alerts nobody.")
]
TakeOver = Annotated[
    bool, Option("--take-over", help="Make this run the stream's live one, in place of another.")
]

SHOWN = 20
_VERDICTS = {1: "at risk", 0: "control", None: None}
_NOTES = {
    "unjudged": "posts were empty or in a language that the model cannot judge",
    "followups": "follow-ups were raised for subjects who already had an alert",
    "late": "posts were older than the one before",
    "rejected": "posts were not assessed: `export rejections` says why, and a repeat of `run` retries them",
}


@commands.command("run")
def run_command(
    path: CollectionPath,
    gold: Gold = None,
    model: ModelName = None,
    policy: PolicyText = None,
    db: Db = DEFAULT_DB,
    run: Annotated[
        str | None, Option(help="A name, to add to the run later. Default: from the hashes.")
    ] = None,
    stream: Stream = None,
    shadow: Shadow = False,
    take_over: TakeOver = False,
    columns: Columns = None,
    keep_text: KeepText = False,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Assess a collection, raise alerts and score them. The same command resumes an unfinished run."""
    from earlyrisk.collections import read
    from earlyrisk.engine.monitor import DEFAULT, Monitor, bundle_for, feed_all, resumed_model
    from earlyrisk.ledger.queries import run_alerts, run_summary, unassessed
    from earlyrisk.ledger.runs import set_unfinished, store_labels
    from earlyrisk.monitor.policies import built_in_policy, parse_policy
    from earlyrisk.progress import progress
    from earlyrisk.records import digest

    start_logging()
    collection = read(path, gold, parse_columns(columns))
    report_skipped(collection, columns=True)
    rule = parse_policy(policy) if policy else None

    def derived_name(model_hash: str, policy: object) -> str:
        return f"run-{digest(collection.digest, model_hash, str(policy))[:10]}"

    def begun_by_this_command(known: Run, shipped: Manifest) -> bool:
        began_with = rule or built_in_policy(shipped.policy)
        return known.model == DEFAULT and known.name == derived_name(known.model_hash, began_with)

    chosen = resumed_model(model, db, begun_by_this_command) if run is None else model
    bundle = bundle_for(chosen, device, db, run)
    rule = rule or built_in_policy(bundle.policy)
    name = derived_name(bundle.hash, rule) if run is None else run
    with Monitor(
        bundle,
        rule,
        db=db,
        run=name,
        stream=stream,
        keep_text=keep_text,
        shadow=shadow,
        take_over=take_over,
        driver="run",
    ) as monitor:
        set_unfinished(monitor.ledger, monitor.run, True)
        store_labels(monitor.ledger, monitor.run.stream, collection.labels)
        with progress("posts", collection.post_count) as advance:
            feed_all(monitor, collection.rounds(), advance)
        set_unfinished(monitor.ledger, monitor.run, False)
        summary = run_summary(monitor.ledger, monitor.run)
        with monitor.ledger.connect() as connection:
            summary |= unassessed(connection, monitor.run)
        del summary["created_at"]  # the same input gives the same output
        if as_json:
            print_json(summary)
        else:
            print_run(summary, run_alerts(monitor.ledger, monitor.run), collection.labels)


@commands.command("score")
def score_command(
    path: CollectionPath,
    model: ModelName = None,
    columns: Columns = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Print the signals of each post or table row, in order, as JSON Lines."""
    from earlyrisk.collections.reading import read_texts
    from earlyrisk.models.bundle import load_bundle
    from earlyrisk.progress import progress

    roles = parse_columns(columns)
    # A first pass finds a bad row before any is printed. A pipe can be read only once, so it is kept.
    piped = None if path.is_file() or path.is_dir() else list(read_texts(path, roles))
    total = sum(1 for _ in read_texts(path, roles)) if piped is None else len(piped)
    bundle = load_bundle(model, device)
    kept, unjudged = [], 0
    with progress("posts", total) as advance:
        for lines in scored(bundle.model, read_texts(path, roles) if piped is None else piped):
            unjudged += sum(not line["judged"] for line in lines)
            if as_json:
                kept += lines
            else:
                print_lines(lines)
            advance(len(lines))
    if as_json:
        print_json({"posts": total, "unjudged": unjudged, "signals": kept})
    elif unjudged:
        print(f"{unjudged:,} of {total:,} not judged: no words, or another language", file=sys.stderr)


def print_run(summary: Mapping[str, Any], alerts: Iterable[Alert], labels: Mapping[str, int]) -> None:
    rows = [
        (alert.subject, alert.k, alert.score, _evidence(alert), _VERDICTS[labels.get(alert.subject)])
        for alert in islice(alerts, SHOWN)
    ]
    if rows:
        more = (
            f" (the first {SHOWN}; `earlyrisk export alerts` gives all)" if summary["alerts"] > SHOWN else ""
        )
        print_table(f"Alerts{more}", ["subject", "k", "score", "evidence in rounds", "gold label"], rows)
    if summary["metrics"]:
        print_metrics({"this run": summary["metrics"], **summary["baselines"]})
    print("Run {run}: {subjects:,} subjects, {posts:,} posts, {alerts:,} alerts.".format_map(summary))
    for key, note in _NOTES.items():
        if summary.get(key):
            print(f"{summary[key]:,} {note}.")
    if not summary["metrics"]:
        print("There are no gold labels, so no metrics: give --gold.")
    elif summary["unlabelled"]:
        print(f"{summary['unlabelled']:,} subjects have no label, and are left out of the metrics.")


def _evidence(alert: Alert) -> str:
    return ", ".join(str(evidence.k) for evidence in alert.evidence)


def scored(model: Model, posts: Iterable[Post]) -> Iterator[list[dict[str, Any]]]:
    """Yield a line for each post, a batch at a time. It names the subject where the source does."""
    from earlyrisk.engine.monitor import batches
    from earlyrisk.monitor.model import read_rounds
    from earlyrisk.records import Round

    for rounds in batches(Round(post.subject, "", (post,)) for post in posts):
        batch = [round.posts[0] for round in rounds]
        yield [
            ({"subject": post.subject} if post.subject else {})
            | asdict(reading.signals)
            | {"judged": reading.judged}
            for post, reading in zip(batch, read_rounds(model, rounds), strict=True)
        ]
