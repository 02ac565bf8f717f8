"""Commands that show the page: `report` and `dashboard`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from earlyrisk.cli.options import DEFAULT_DB, Db, Json
from earlyrisk.cli.output import print_facts, start_logging

commands = Typer()

Runs = Annotated[list[str] | None, Option(help="A run to show; repeat it for more. Default: all.")]
PostUrl = Annotated[
    str | None,
    Option(envvar="EARLYRISK_POST_URL", help="Links to posts, as in https://forum.example/{subject}/{post}."),
]


@commands.command("report")
def report_command(
    db: Db = DEFAULT_DB,
    run: Runs = None,
    output: Annotated[
        Path, Option("--output", "-o", help="The page (.html), or the table of results (.csv, .tex).")
    ] = Path("report.html"),
    text: Annotated[
        bool, Option(help="Include the text that --keep-text stored, and reviews' notes.")
    ] = True,
    post_url: PostUrl = None,
    as_json: Json = False,
) -> None:
    """Write the results as one HTML file that works offline."""
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import find_run, list_runs
    from earlyrisk.web.page import check_post_url
    from earlyrisk.web.report import write_report

    start_logging()
    engine = open_ledger(db, create=False)
    runs = [find_run(engine, name) for name in dict.fromkeys(run)] if run else list_runs(engine)
    write_report(engine, runs, output, with_text=text, post_url=check_post_url(post_url))
    print_facts({"report": str(output.resolve())}, as_json)


@commands.command("dashboard")
def dashboard_command(
    db: Db = DEFAULT_DB,
    run: Runs = None,
    host: Annotated[str, Option(help="The address to bind.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8050,
    token: Annotated[
        str | None,
        Option(
            envvar="EARLYRISK_DASHBOARD_TOKEN", help="The page's password. Default: a random one, printed."
        ),
    ] = None,
    reviewer: Annotated[
        list[str] | None,
        Option(
            envvar="EARLYRISK_REVIEWERS",
            metavar="NAME[=TOKEN]",
            help="A reviewer with a token of their own; repeat it for more. Then only they can review.",
        ),
    ] = None,
    read_only: Annotated[bool, Option("--read-only", help="Take no reviews.")] = False,
    post_url: PostUrl = None,
    allow_host: Annotated[
        list[str] | None, Option(help="Another name by which browsers reach the page.")
    ] = None,
) -> None:
    """Serve a live page of a ledger, where people review its alerts."""
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import find_run
    from earlyrisk.web.access import Access
    from earlyrisk.web.page import check_post_url
    from earlyrisk.web.server import application, serve

    access, post_url = Access(host, token, allow_host or (), reviewer or ()), check_post_url(post_url)
    engine = open_ledger(db, create=False)
    only = [find_run(engine, name).name for name in run or ()]
    serve(application(engine, access, only, post_url=post_url, read_only=read_only), access, host, port)
