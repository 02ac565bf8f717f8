from typing import Annotated

from typer import Option

from earlyrisk.cli.options import DEFAULT_DB, Db


def command(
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
    from earlyrisk.web.access import guard
    from earlyrisk.web.server import application, serve

    checks = guard(host, token, allow_host or ())
    engine = open_ledger(db, create=False)
    serve(application(engine, checks, [find_run(engine, name).name for name in run or ()]), host, port)
