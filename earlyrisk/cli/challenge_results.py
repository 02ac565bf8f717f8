"""The tables at the end of a challenge or a rehearsal."""

from collections.abc import Mapping
from typing import Any

from earlyrisk.cli.metrics_table import print_metrics
from earlyrisk.cli.output import print_json, print_table

_RANKING = {"rounds": "Rounds", "p_at_10": "P@10", "ndcg_at_10": "NDCG@10", "ndcg_at_100": "NDCG@100"}


def print_results(results: Mapping[str, Any], as_json: bool) -> None:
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
    if ranked := [[name, *map(row.get, _RANKING)] for name, run in runs.items() for row in run["rankings"]]:
        print_table("Rankings", ["", *_RANKING.values()], ranked)
