from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from earlyrisk.cli.options import DEFAULT_DB, Db, OptionalRun


def command(
    what: Annotated[
        Literal["alerts", "scores", "decisions", "chunks"],
        Argument(help="decisions: eRisk's <subject> <0|1> <delay> file. chunks: its ten chunk files."),
    ],
    db: Db = DEFAULT_DB,
    run: OptionalRun = None,
    format: Annotated[
        Literal["jsonl", "csv"] | None,
        Option(help="For alerts and scores. Default: csv if the output's name ends so, else jsonl."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A file, or a folder for chunks. Default: stdout.")
    ] = None,
    team: Annotated[str | None, Option(help="The chunk files' prefix. Default: the run's name.")] = None,
) -> None:
    """Write a run's alerts, scores or decisions."""
    import sys

    from earlyrisk.cli.exporting import decisions, exported
    from earlyrisk.collections.chunks import write_chunks
    from earlyrisk.errors import InputError
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import check_name, find_run

    if format and what in ("decisions", "chunks"):
        raise InputError(f"{what} have eRisk's own format; --format is for alerts and scores")
    suffix = output.suffix.lower() if output else ""
    if suffix in (".xlsx", ".xls", ".ods", ".tsv") or (suffix == ".csv" and what == "decisions"):
        raise InputError(
            f"{what} are not written as {suffix}; for a spreadsheet, export alerts or scores to NAME.csv"
        )
    ledger = open_ledger(db, create=False)
    found = find_run(ledger, run)
    if what == "chunks":
        if output is None:
            raise InputError("chunks are ten files: name a folder with -o")
        write_chunks(output, check_name(team or found.name), decisions(ledger, found))
        return
    as_csv = format == "csv" if format else suffix == ".csv"
    lines = exported(ledger, found, what, as_csv)
    if output is None:
        sys.stdout.buffer.writelines(lines)
        sys.stdout.buffer.flush()
    elif output.exists() and output.resolve() == Path(ledger.url.database or "").resolve():
        raise InputError(f"{output} is the ledger itself: choose another name for -o")
    else:
        with output.open("wb") as file:
            file.writelines(lines)
