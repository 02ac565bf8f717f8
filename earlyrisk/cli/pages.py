"""Commands that show the page: `report` and `dashboard`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from earlyrisk.cli.options import DEFAULT_DB, Db, Json
from earlyrisk.cli.output import print_facts

commands = Typer()


@commands.command("report")
def report_command(
    db: Db = DEFAULT_DB,
    run: Annotated[list[str] | None, Option(help="A run to show; repeat it for more. Default: all.")] = None,
    output: Annotated[
        Path, Option("--output", "-o", help="The page (.html), or the table of results (.csv, .tex).")
    ] = Path("report.html"),
    text: Annotated[bool, Option(help="Include the excerpts that --keep-text stored.")] = True,
    as_json: Json = False,
) -> None:
    """Write the results as one HTML file that works offline."""
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import find_run, list_runs
    from earlyrisk.web.report import write_report

    engine = open_ledger(db, create=False)
    runs = [find_run(engine, name) for name in dict.fromkeys(run)] if run else list_runs(engine)
    write_report(engine, runs, output, with_text=text)
    print_facts({"report": str(output.resolve())}, as_json)


@commands.command("dashboard")
def dashboard_command(
    db: Db = DEFAULT_DB,
    run: Annotated[list[str] | None, Option(help="A run to show; repeat it for more. Default: all.")] = None,
    host: Annotated[str, Option(help="The address to bind. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8050,
    token: Annotated[
        str | None, Option(envvar="EARLYRISK_DASHBOARD_TOKEN", help="The page's password.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(help="Another name by which browsers reach the page. Needs a token.")
    ] = None,
) -> None:
    """Serve a live, read-only page of a ledger."""
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import find_run
    from earlyrisk.web.server import application, guard, serve

    checks = guard(host, token, allow_host or ())
    engine = open_ledger(db, create=False)
    serve(application(engine, checks, [find_run(engine, name).name for name in run or ()]), host, port)
