"""Options that `challenge` and `rehearse` share."""

from typing import Annotated, Literal

from typer import Option

ProtocolName = Literal["writings", "discussions", "mentalriskes", "mentalriskes-trial"]
Token = Annotated[
    str, Option(envvar="EARLYRISK_TOKEN", help="The team's token. The variable keeps it out of `ps`.")
]
