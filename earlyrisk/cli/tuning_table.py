"""What `tune` found, for people."""

from collections.abc import Mapping
from typing import Any

from earlyrisk.cli.metrics_table import print_metrics
from earlyrisk.training.tuning.budget import Budget

_COLUMNS = {"before": "run's policy", "tuned": "tuned", "held_out": "tuned, held out"}


def print_tuning(result: Mapping[str, Any]) -> None:
    columns = {title: result[key] for key, title in _COLUMNS.items() if result[key]}
    if result["controls"] < result["subjects"]:
        print_metrics(columns)
    rates = ", ".join(f"{found['false_alarm_rate']:.1%} ({title})" for title, found in columns.items())
    print(f"Of {result['controls']:,} controls, ever alerted: {rates}.")
    if not result["held_out"]:
        print("There are too few subjects to check the policy on held-out ones.")
    if result["fitted_on"] is None:
        print("This holds only if the bundle was not fitted on these subjects, which could not be checked.")
        print("--model FOLDER checks it for a bundle that was trained on histories.")
    elif result["fitted_on"]:
        print(f"Left out {result['fitted_on']:,} subjects that the bundle was fitted on.")
    if isinstance(budget := result["goal"], Budget):
        surely = (
            "on average" if budget.confidence is None else f"with {budget.confidence * 100:g}% confidence"
        )
        lengths = "{fewest:,} to {most:,} rounds, median {median:,}".format_map(result["control_rounds"])
        print(f"At most {budget.rate * 100:g}% of new controls are ever alerted, {surely},")
        print(f"if they are like these and their histories are no longer ({lengths}).")
    print(f"\nUse it with: --policy {result['policy']}")
