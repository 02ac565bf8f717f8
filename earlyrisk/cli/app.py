"""The `earlyrisk` program: gathers the commands and turns errors into messages."""

import gc
import os
import sys
from typing import Annotated

import typer

from earlyrisk.cli import assess, compete, evaluate, inputs, operate, pages, results, train
from earlyrisk.errors import InputError, ServiceError
from earlyrisk.extras import missing_extra

app = typer.Typer(
    help="Watch streams of posts for early signs of risk, and score the alerts as eRisk does.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # its tracebacks can show local variables, and so post text
)
for group in (assess, results, evaluate, pages, operate, inputs, train, compete):
    app.add_typer(group.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("earlyrisk"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    gc.set_threshold(10_000)  # at Python's usual pace, collecting garbage takes a tenth of a short command
    try:
        app(prog_name="earlyrisk")
    except Exception as error:
        status, message = _explain(error)
        print(f"error: {message}", file=sys.stderr)
        sys.exit(status)


def _explain(error: Exception) -> tuple[int, str]:
    """Return the exit status and message of an expected error; raise any other again."""
    if isinstance(error, InputError):
        return 2, str(error)
    if remedy := missing_extra(error):
        return 2, remedy
    if isinstance(error, OSError) and error.filename:
        return 2, f"{error.filename}: {error.strerror}"
    if isinstance(error, ServiceError):
        return 1, str(error)

    from sqlalchemy.exc import DBAPIError, OperationalError

    if isinstance(error, DBAPIError):
        cause = str(error.orig).strip().splitlines()[0]
        return (1 if isinstance(error, OperationalError) else 2), f"the database (--db) says: {cause}"
    raise error
