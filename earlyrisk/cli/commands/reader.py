from typing import Annotated

from typer import Argument, Option

from earlyrisk.cli.options import DEFAULT_DB, Db


def command(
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
