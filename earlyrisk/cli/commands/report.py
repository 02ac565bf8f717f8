from pathlib import Path
from typing import Annotated

from typer import Option

from earlyrisk.cli.options import DEFAULT_DB, Db, Json


def command(
    db: Db = DEFAULT_DB,
    run: Annotated[list[str] | None, Option(help="A run to show; repeat it for more. Default: all.")] = None,
    output: Annotated[
        Path, Option("--output", "-o", help="The page (.html), or the table of results (.csv, .tex).")
    ] = Path("report.html"),
    text: Annotated[bool, Option(help="Include the excerpts that --keep-text stored.")] = True,
    as_json: Json = False,
) -> None:
    """Write the results as one HTML file that works offline."""
    from earlyrisk.cli.output import print_facts
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import find_run, list_runs
    from earlyrisk.web.report import write_report

    engine = open_ledger(db, create=False)
    runs = [find_run(engine, name) for name in dict.fromkeys(run)] if run else list_runs(engine)
    write_report(engine, runs, output, with_text=text)
    print_facts({"report": str(output.resolve())}, as_json)
