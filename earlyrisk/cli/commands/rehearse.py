from typing import Annotated

from typer import Option

from earlyrisk.cli.challenge_options import ProtocolName, Token
from earlyrisk.cli.input_options import CollectionPath, Columns, Gold, parse_columns
from earlyrisk.cli.options import Json


def command(
    path: CollectionPath,
    gold: Gold = None,
    columns: Columns = None,
    protocol: Annotated[
        ProtocolName | None, Option(help="Default: discussions for threads, else writings.")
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
    import sys

    from earlyrisk.challenge.protocols import PROTOCOLS
    from earlyrisk.challenge.rehearsal.contest import Contest
    from earlyrisk.challenge.rehearsal.server import Faults, Rehearsal
    from earlyrisk.cli.challenge_results import print_results
    from earlyrisk.cli.skipped import report_skipped
    from earlyrisk.collections import read

    collection = read(path, gold, parse_columns(columns))
    report_skipped(collection)
    spoken = PROTOCOLS[protocol or ("discussions" if collection.threaded else "writings")]
    contest = Contest(collection, spoken, spoken.count_runs(runs))
    server = Rehearsal(contest, token, port, Faults(drops, errors, seed))
    client = f"earlyrisk challenge {server.url} --protocol {spoken.name} --runs {len(contest.records)}"
    print(f"Ready for: {client}{' --token rehearsal' * (token == 'rehearsal')}", file=sys.stderr, flush=True)
    server.serve_to_the_end()
    print_results(contest.results(), as_json)
