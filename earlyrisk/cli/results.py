"""Commands for a run's results: `export`, `review`, `label` and `reader`."""

from __future__ import annotations

import atexit
import gc
import getpass
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from typer import Argument, Option, Typer

from earlyrisk.cli.options import DEFAULT_DB, Db, Json, OptionalRun
from earlyrisk.cli.output import print_facts, print_json, print_metrics, start_logging
from earlyrisk.errors import InputError
from earlyrisk.files import csv_lines, private_file

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from earlyrisk.collections.labels.decision_files import Decision
    from earlyrisk.ledger.runs import Run

commands = Typer()

_ALERT_COLUMNS = ("subject", "k", "score", "post", "time", "id", "run", "stream", "sign")


@commands.command("export")
def export_command(
    what: Annotated[
        Literal["alerts", "followups", "reviews", "rejections", "scores", "decisions", "chunks"],
        Argument(help="decisions: eRisk's <subject> <0|1> <delay> file. chunks: its ten chunk files."),
    ],
    db: Db = DEFAULT_DB,
    run: OptionalRun = None,
    format: Annotated[
        Literal["jsonl", "csv"] | None,
        Option(help="Not for decisions or chunks. Default: csv if the output's name ends so, else jsonl."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A file, or a folder for chunks. Default: stdout.")
    ] = None,
    team: Annotated[str | None, Option(help="The chunk files' prefix. Default: the run's name.")] = None,
    unfinished: Annotated[
        bool, Option("--unfinished", help="Write decisions or chunks of an unfinished run.")
    ] = False,
) -> None:
    """Write a run's alerts, follow-ups, reviews, rejections, scores or decisions."""
    from earlyrisk.ledger.database import check_output
    from earlyrisk.ledger.runs import check_name, find_run

    for_erisk = what in ("decisions", "chunks")
    if format and for_erisk:
        raise InputError(f"{what} have eRisk's own format; --format is for alerts and scores")
    suffix = output.suffix.lower() if output else ""
    if suffix in (".xlsx", ".xls", ".ods", ".tsv") or (suffix == ".csv" and what == "decisions"):
        raise InputError(
            f"{what} are not written as {suffix}; for a spreadsheet, export alerts or scores to NAME.csv"
        )
    start_logging()
    with briefly(db) as ledger:
        found = find_run(ledger, run)
        if found.unfinished and for_erisk and not unfinished:  # eRisk's files have no place for a mark
            raise InputError(f"{_unfinished(found)}, or give --unfinished")
        _note_unfinished(found)
        if what == "chunks":
            from earlyrisk.collections.labels.decision_files import write_chunks

            if output is None:
                raise InputError("chunks are ten files: name a folder with -o")
            write_chunks(output, check_name(team or found.name), decisions(ledger, found))
            return
        as_csv = format == "csv" if format else suffix == ".csv"
        lines = exported(ledger, found, what, as_csv)
        if output is None:
            sys.stdout.buffer.writelines(lines)
            sys.stdout.buffer.flush()
        else:
            check_output(ledger, output)
            with private_file(output) as file:
                file.writelines(lines)


@commands.command("review")
def review_command(
    subject: Annotated[str, Argument(help="The person's id, exactly as their posts give it.")],
    verdict: Annotated[
        Literal["confirmed", "false-alarm", "unsure"], Option(help="On their alert and follow-ups so far.")
    ],
    db: Db = DEFAULT_DB,
    run: OptionalRun = None,
    by: Annotated[str | None, Option(help="The reviewer. Default: the login name.")] = None,
    note: Annotated[str | None, Option(help="Kept with the review, and erased by `forget`.")] = None,
    as_json: Json = False,
) -> None:
    """Record a verdict on a person's alert, which takes them out of the review queue."""
    from earlyrisk.ledger.reviews import add_review
    from earlyrisk.ledger.runs import find_run

    if by is None:
        with suppress(KeyError, OSError):  # a container's user may have no name
            by = getpass.getuser()
    with briefly(db) as ledger:
        review = add_review(ledger, find_run(ledger, run), subject, verdict, by, note)
    facts = _dated(review)
    if not as_json:
        del facts["reviewed_at"]
        facts["time"] = f"{facts['time']:%Y-%m-%d %H:%M:%S} UTC"
    print_facts(facts, as_json)


@commands.command("label")
def label_command(
    gold: Annotated[Path, Argument(help="Lines of <subject> <0|1>, or a table with those columns.")],
    db: Db = DEFAULT_DB,
    run: OptionalRun = None,
    replace: Annotated[bool, Option("--replace", help="Remove the labels that the file lacks.")] = False,
    as_json: Json = False,
) -> None:
    """Add or correct the labels of a run's stream, and show the metrics that follow."""
    from earlyrisk.collections.labels.gold import read_gold
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.queries import run_summary
    from earlyrisk.ledger.runs import find_run, keep_labels_of, store_labels

    labels = read_gold(gold)
    engine = open_ledger(db, create=False)
    found = find_run(engine, run)
    store_labels(engine, found.stream, labels)
    if replace:
        keep_labels_of(engine, found, labels)
    _note_unfinished(found)
    summary = run_summary(engine, found)
    if as_json:
        print_json(summary)
        return
    counts = {key: summary[key] for key in ("labelled", "positives", "unlabelled")}
    unseen = summary["labelled"] - (summary["subjects"] - summary["unlabelled"])
    print_facts(counts | {"labelled, with no posts": unseen}, as_json=False)
    if summary["positives"] and unseen < summary["labelled"]:
        print_metrics({found.name: summary["metrics"], **summary["baselines"]})


@commands.command("reader")
def reader_command(
    password: Annotated[
        str,
        Option(envvar="EARLYRISK_READER_PASSWORD", prompt=True, hide_input=True, help="The role's password."),
    ],
    role: Annotated[str, Argument(help="The role's name.")] = "earlyrisk_reader",
    db: Db = DEFAULT_DB,
) -> None:
    """Create a Postgres role that can read the results, but no post's text."""
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.reader_role import grant_reader

    grant_reader(open_ledger(db), role, password)
    print(f"{role} can read the views")


@contextmanager
def briefly(db: str) -> Iterator[Engine]:
    """Open the ledger for a short command that leaves nothing else to close."""
    from earlyrisk.ledger.database import open_ledger

    ledger = open_ledger(db, create=False)
    atexit.register(gc.freeze)  # or Python would spend a third of the command taking its libraries apart
    try:
        yield ledger
    finally:
        ledger.dispose()


def decisions(ledger: Engine, run: Run) -> list[Decision]:
    from earlyrisk.collections.labels.decision_files import Decision
    from earlyrisk.ledger.queries import run_outcomes

    return [Decision(row["subject"], row["k"], row["rounds"]) for row in run_outcomes(ledger, run)]


def exported(ledger: Engine, run: Run, what: str, as_csv: bool) -> Iterable[bytes]:
    from earlyrisk.ledger import outbox, queries, reviews

    if what == "decisions":
        from earlyrisk.collections.labels.decision_files import decision_lines

        return [line.encode() for line in decision_lines(decisions(ledger, run))]

    def dated_reviews(*_: Any) -> Iterable[Mapping[str, Any]]:
        with queries.reading(ledger) as connection:
            return map(_dated, reviews.reviews_of(connection, run))

    kinds: dict[str, tuple[Sequence[str], Callable[[Engine, Run], Iterable[Any]]]] = {
        "alerts": (_ALERT_COLUMNS, queries.run_alerts),
        "followups": ((*_ALERT_COLUMNS, "follows"), queries.run_followups),
        "reviews": ((*reviews.REVIEW_COLUMNS, "note", "time"), dated_reviews),
        "rejections": (("subject", "reason", "partition", "offset", "id"), outbox.run_rejections),
        "scores": (queries.SCORE_COLUMNS, queries.run_scores),
    }
    columns, rows_of = kinds[what]
    if as_csv:
        return csv_lines(columns, map(msgspec.to_builtins, rows_of(ledger, run)))
    encode = msgspec.json.Encoder().encode
    return (encode(row) + b"\n" for row in rows_of(ledger, run))


def _dated(review: Mapping[str, Any]) -> dict[str, Any]:
    return {**review, "time": datetime.fromtimestamp(review["reviewed_at"], UTC)}


def _unfinished(run: Run) -> str:
    advice = (
        "finish the run that it was made from, then `decide` again with a new --into name"
        if run.driver == "decide"
        else "it was stopped, or it rejected some. Repeat its command to finish it"
    )
    return f"run {run.name} is unfinished, so posts are missing from it: {advice}"


def _note_unfinished(run: Run) -> None:
    if run.unfinished:
        print(_unfinished(run), file=sys.stderr)
