from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from earlyrisk.cli.challenge_options import ProtocolName, Token
from earlyrisk.cli.options import DEFAULT_DB, Db, Device, Json, KeepText


def command(
    url: Annotated[str, Argument(help="The server's base, up to but without /getwritings.")],
    token: Token = "",
    protocol: Annotated[ProtocolName, Option(help="eRisk spoke writings until 2024.")] = "writings",
    model: Annotated[list[str] | None, Option(help="Once for all runs, or once for each.")] = None,
    policy: Annotated[list[str] | None, Option(help="Once for all runs, or once for each.")] = None,
    runs: Annotated[
        int | None, Option(help="How many the server expects. Default: as many as given.")
    ] = None,
    db: Db = DEFAULT_DB,
    run: Annotated[
        str | None, Option(help="Runs are named NAME-0, NAME-1, ... Default: a hash of URL and token.")
    ] = None,
    gold: Annotated[Path | None, Option(help="Labels to store with the runs, for metrics.")] = None,
    save: Annotated[
        Path | None, Option(help="A folder for the server's replies, post text included.")
    ] = None,
    emissions: Annotated[
        Path | None, Option(help="For MentalRiskES, a CodeCarbon CSV whose last row goes with each answer.")
    ] = None,
    patience: Annotated[float, Option(min=0, help="Seconds to keep trying a server that fails.")] = 900,
    keep_text: KeepText = False,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Answer an eRisk or MentalRiskES server with up to five runs. Repeat the command to resume."""
    from contextlib import closing

    from earlyrisk.challenge.client import take_part
    from earlyrisk.challenge.connection import Connection
    from earlyrisk.challenge.entrants import Team, pair_up
    from earlyrisk.challenge.protocols import PROTOCOLS
    from earlyrisk.cli.challenge_results import print_results
    from earlyrisk.cli.logs import start_logging
    from earlyrisk.collections.gold import read_gold
    from earlyrisk.records import digest

    start_logging()
    labels = read_gold(gold) if gold else {}
    systems = pair_up(model or [], policy or [], runs, PROTOCOLS[protocol])
    token = token.strip()
    name = run or f"challenge-{digest(url.rstrip('/'), token, protocol)[:8]}"
    with (
        closing(Connection(url, token, PROTOCOLS[protocol], patience)) as connection,
        closing(Team(name, systems, db, keep_text=keep_text, device=device)) as team,
    ):
        team.store_labels(labels)
        take_part(connection, team, save, emissions)
        print_results(team.results(), as_json)
