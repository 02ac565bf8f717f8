"""Commands that assess posts with no servers: `run`, `score` and `decide`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from msgspec.structs import asdict, replace
from typer import Argument, Option, Typer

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
from earlyrisk.errors import InputError, ServiceError

if TYPE_CHECKING:
    from earlyrisk.ledger.runs import Run
    from earlyrisk.models.bundle import Manifest
    from earlyrisk.monitor.model import Model
    from earlyrisk.records import Alert, Round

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
    "unjudged": "Posts that were empty or in a language that the model cannot judge: {:,}.",
    "late": "Posts out of order (older than the one before, or retried): {:,}. They can change delays; "
    "a new run of the whole input reads them in order.",
    "rejected": "Posts not assessed: {:,}. `export rejections` says why. A repeat of `run` adds them "
    "at the end of each history; for exact delays, give a new --run name.",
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
            rounds = collection.rounds(context=getattr(bundle.model, "wants_context", False))
            feed_all(monitor, rounds, advance)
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
    from earlyrisk.collections.reading import read, read_texts
    from earlyrisk.models.bundle import load_bundle
    from earlyrisk.progress import progress
    from earlyrisk.records import Round

    roles = parse_columns(columns)
    bundle = load_bundle(model, device)
    rounds: Iterable[Round]
    if getattr(bundle.model, "wants_context", False):  # only a whole collection knows its threads
        collection = read(path, None, roles)
        total = collection.post_count
        rounds = (replace(round, posts=(post,)) for round in collection.rounds() for post in round.posts)
    else:
        # A first pass finds a bad row before any is printed. A pipe can be read only once, so it is kept.
        piped = None if path.is_file() or path.is_dir() else list(read_texts(path, roles))
        total = sum(1 for _ in read_texts(path, roles)) if piped is None else len(piped)
        posts = read_texts(path, roles) if piped is None else piped
        rounds = (Round(post.subject, "", (post,)) for post in posts)
    kept, unjudged = [], 0
    with progress("posts", total) as advance:
        for lines in scored(bundle.model, rounds):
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


@commands.command("decide")
def decide_command(
    policy: Annotated[
        list[str], Option(help="Such as threshold:0.6 or FILE.py:NAME. Repeat it for more runs.")
    ],
    into: Annotated[
        list[str], Option(help="The new run's name. One name for several policies gets -1, -2...")
    ],
    file: Annotated[Path | None, Argument(help="A table of subject, k and score, in place of --run.")] = None,
    run: Annotated[
        str | None, Option(help="The run whose scores to use; optional if there is only one.")
    ] = None,
    gold: Annotated[
        Path | None, Option(help="Lines of <subject> <0|1>, to add to the stream's labels.")
    ] = None,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Make a new run from stored scores and another policy. Nothing is encoded, and nobody is alerted."""
    from earlyrisk.engine.deciding import decide, decide_scores
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.queries import run_summaries
    from earlyrisk.ledger.runs import find_run, store_labels
    from earlyrisk.monitor.policies import parse_policy

    if file and run:
        raise InputError("give a file of scores or --run, not both")
    names = (
        into if len(into) > 1 or len(policy) == 1 else [f"{into[0]}-{n}" for n in range(1, len(policy) + 1)]
    )
    if not len(policy) == len(names) == len(set(names)):
        raise InputError("give --into once, or a different one for each --policy")
    start_logging()
    policies = dict(zip(names, map(parse_policy, policy), strict=True))
    labels = {}
    if gold:
        from earlyrisk.collections.labels.gold import read_gold

        labels = read_gold(gold)
    if file:
        from earlyrisk.collections.labels.score_tables import read_scores

        scores = read_scores(file)
        made = decide_scores(ledger := open_ledger(db), file.name, scores, policies)
    else:
        made = decide(ledger := open_ledger(db, create=False), find_run(ledger, run), policies)
    store_labels(ledger, made[0].stream, labels)
    summaries = run_summaries(ledger, made)
    if as_json:
        print_json(summaries[0] | {"runs": summaries})
    else:
        print_results(summaries)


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
    print_results([summary])


def print_results(summaries: Sequence[Mapping[str, Any]]) -> None:
    """Print the measures and counts of runs that have read the same posts."""
    first = summaries[0]
    seen = first["subjects"] - first["unlabelled"]
    if seen and first["positives"]:
        print_metrics({each["run"]: each["metrics"] for each in summaries} | first["baselines"])
    for each in summaries:
        counts = "{subjects:,} subjects, {posts:,} posts, {alerts:,} alerts, {followups:,} follow-ups"
        print(f"Run {each['run']}{' (unfinished)' * each['unfinished']}: {counts.format_map(each)}.")
    for key, note in _NOTES.items():
        if first.get(key):
            print(note.format(first[key]))
    if not first["labelled"]:
        print("There are no gold labels, so no metrics: give --gold.")
    elif not seen:
        print("No subject of the run has a gold label, so there are no metrics: check the labels' ids.")
    elif not first["positives"]:
        print("No gold label is positive, so there are no metrics: every labelled alert is a false alarm.")
    elif first["unlabelled"]:
        print(f"{first['unlabelled']:,} subjects have no label, and are left out of the metrics.")


def _evidence(alert: Alert) -> str:
    return ", ".join(str(evidence.k) for evidence in alert.evidence)


def scored(model: Model, singles: Iterable[Round]) -> Iterator[list[dict[str, Any]]]:
    """Yield a line for each round of one post, a batch at a time. It names the subject if the source does."""
    from earlyrisk.engine import scoring

    places = count(1)
    for rounds in scoring.batches(singles):
        lines = []
        for round, reading, place in zip(rounds, scoring.read(model, rounds), places, strict=False):
            if isinstance(reading, str):
                raise ServiceError(f"the model fails on post {place:,} ({reading}), though it takes others")
            named = {"subject": round.subject} if round.subject else {}
            lines.append(named | asdict(reading.signals) | {"judged": reading.judged})
        yield lines
