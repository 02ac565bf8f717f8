from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from earlyrisk.cli.options import Json


def command(
    action: Annotated[Literal["up", "down"], Argument()],
    folder: Annotated[Path, Option("--dir", help="Where the servers keep their data.")] = Path(".earlyrisk"),
    as_json: Json = False,
) -> None:
    """Start or stop a local Kafka, Redis and Postgres.

    `eval "$(earlyrisk stack up)"` also points the other commands at them. `down` keeps the data.
    """
    from earlyrisk.cli.logs import start_logging
    from earlyrisk.cli.output import print_json
    from earlyrisk.stack.local import Stack

    start_logging()
    stack = Stack(folder, create=action == "up")
    stack.up() if action == "up" else stack.down()
    if as_json:
        print_json(stack.urls if action == "up" else dict.fromkeys(stack.urls))
    elif action == "up":
        for name, url in stack.urls.items():
            print(f"export EARLYRISK_{name.upper()}={url}")
