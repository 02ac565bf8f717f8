"""Commands for a shared task: `challenge` and `rehearse`."""

import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from earlyrisk.cli.inputs import CollectionPath, Columns, Gold, parse_columns
from earlyrisk.cli.options import DEFAULT_DB, Db, Device, Json, KeepText
from earlyrisk.cli.output import print_json, print_metrics, print_table, report_skipped, start_logging

commands = Typer()

_PROTOCOLS = "writings, discussions, or mentalriskes-2023, -2024 or -2025 (add -trial for a trial server)."
Token = Annotated[
    str, Option(envvar="EARLYRISK_TOKEN", help="The team's token. The variable keeps it out of `ps`.")
]


@commands.command("challenge")
def challenge_command(
    url: Annotated[str, Argument(help="The server's base, up to but without /getwritings.")],
    token: Token = "",
    protocol: Annotated[str, Option(help=_PROTOCOLS)] = "writings",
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
    label: Annotated[
        str | None, Option(help="For MentalRiskES 2024, an alert's word, such as depression.")
    ] = None,
    also: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=VALUE", help="For MentalRiskES, a further key of each answer, such as contexts=none."
        ),
    ] = None,
    patience: Annotated[float, Option(min=0, help="Seconds to keep trying a server that fails.")] = 900,
    keep_text: KeepText = False,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Answer an eRisk or MentalRiskES server with up to five runs. Repeat the command to resume."""
    from earlyrisk.challenge.client import take_part
    from earlyrisk.challenge.connection import Connection
    from earlyrisk.challenge.entrants import Team, pair_up
    from earlyrisk.challenge.protocols import find_protocol
    from earlyrisk.collections.labels.gold import read_gold
    from earlyrisk.records import digest

    start_logging()
    labels = read_gold(gold) if gold else {}
    spoken = find_protocol(protocol).answering(label, also or ())
    systems = pair_up(model or [], policy or [], runs, spoken)
    token = token.strip()
    name = run or f"challenge-{digest(url.rstrip('/'), token, protocol)[:8]}"
    with (
        closing(Connection(url, token, spoken, patience)) as connection,
        closing(Team(name, systems, db, keep_text=keep_text, device=device)) as team,
    ):
        team.store_labels(labels)
        take_part(connection, team, save, emissions)
        print_results(team.results(), as_json)


@commands.command("rehearse")
def rehearse_command(
    path: CollectionPath,
    gold: Gold = None,
    columns: Columns = None,
    protocol: Annotated[
        str | None, Option(help=f"{_PROTOCOLS} Default: discussions for threads, else writings.")
    ] = None,
    runs: Annotated[int | None, Option(help="Default: 1, or MentalRiskES's 3.")] = None,
    token: Token = "rehearsal",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8642,
    drops: Annotated[float, Option(min=0, help="The share of requests whose connection is dropped.")] = 0,
    errors: Annotated[float, Option(min=0, help="The share of requests that get a server error.")] = 0,
    seed: Annotated[int, Option(help="Decides which requests fail.")] = 0,
    as_json: Json = False,
) -> None:
    """Serve a collection on 127.0.0.1 as a challenge server would, then print the results."""
    from earlyrisk.challenge.contest import Contest
    from earlyrisk.challenge.protocols import find_protocol
    from earlyrisk.challenge.rehearsal import Faults, Rehearsal
    from earlyrisk.collections import read

    collection = read(path, gold, parse_columns(columns))
    report_skipped(collection)
    spoken = find_protocol(protocol or ("discussions" if collection.threaded else "writings"))
    contest = Contest(collection, spoken, spoken.count_runs(runs))
    server = Rehearsal(contest, token, port, Faults(drops, errors, seed))
    url = f"{server.url}/task1" if spoken.subtask else server.url
    client = f"earlyrisk challenge {url} --protocol {spoken.name} --runs {len(contest.records)}"
    client += " --label depression" * spoken.name.startswith("mentalriskes-2024")
    print(f"Ready for: {client}{' --token rehearsal' * (token == 'rehearsal')}", file=sys.stderr, flush=True)
    server.serve_to_the_end()
    print_results(contest.results(), as_json)


def print_results(results: Mapping[str, Any], as_json: bool) -> None:
    from earlyrisk.metrics.ranking import RANKING_HEADINGS

    ranking = {"rounds": "Rounds", **RANKING_HEADINGS}
    if as_json:
        print_json(results)
        return
    runs = {f"run {number}": run for number, run in enumerate(results["runs"])}
    header = [key for key in ("run", "model", "policy", "alerts") if key in results["runs"][0]]
    rows = ([name, *(run[key] for key in header)] for name, run in runs.items())
    print(f"{results['subjects']} subjects, {results['rounds']} rounds\n")
    print_table("Runs", ["", *header], rows)
    if results["baselines"]:
        print_metrics({name: run["metrics"] for name, run in runs.items()} | results["baselines"])
    if ranked := [[name, *map(row.get, ranking)] for name, run in runs.items() for row in run["rankings"]]:
        print_table("Rankings", ["", *ranking.values()], ranked)
