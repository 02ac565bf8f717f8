"""A finished run in a terminal: its first alerts, its metrics and its counts."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from earlyrisk.cli.metrics_table import print_metrics
from earlyrisk.cli.output import print_table
from earlyrisk.records import Alert

SHOWN = 20
_VERDICTS = {1: "at risk", 0: "control", None: None}
_NOTES = {
    "unjudged": "posts were empty or in a language that the model cannot judge",
    "late": "posts were older than the one before",
    "rejected": "posts were rejected: see the ledger's table `rejections`",
}


def print_run(summary: Mapping[str, Any], alerts: Iterable[Alert], labels: Mapping[str, int]) -> None:
    rows = [
        (alert.subject, alert.k, alert.score, _evidence(alert), _VERDICTS[labels.get(alert.subject)])
        for alert in islice(alerts, SHOWN)
    ]
    if rows:
        more = (
            f" (the first {SHOWN}; `earlyrisk export alerts` gives all)" if summary["alerts"] > SHOWN else ""
        )
        print_table(f"Alerts{more}", ["subject", "k", "score", "evidence in rounds", "gold label"], rows)
    if summary["metrics"]:
        print_metrics({"this run": summary["metrics"], **summary["baselines"]})
    print("Run {run}: {subjects:,} subjects, {posts:,} posts, {alerts:,} alerts.".format_map(summary))
    for key, note in _NOTES.items():
        if summary.get(key):
            print(f"{summary[key]:,} {note}.")
    if not summary["metrics"]:
        print("There are no gold labels, so no metrics: give --gold.")
    elif summary["unlabelled"]:
        print(f"{summary['unlabelled']:,} subjects have no label, and are left out of the metrics.")


def _evidence(alert: Alert) -> str:
    return ", ".join(str(evidence.k) for evidence in alert.evidence)
