"""Worked cases of eRisk's measures, as (name, alerts or scores, gold, expected)."""

import json
from pathlib import Path

_CASES = json.loads(Path(__file__).with_suffix(".json").read_text())


def _decisions(case):
    # `positives` and `controls` count subjects by the round of their alert; 0 is none.
    people = [
        (label, int(k))
        for label, group in ((1, "positives"), (0, "controls"))
        for k, size in case[group].items()
        for _ in range(size)
    ]
    alerts = {f"s{i}": k for i, (_, k) in enumerate(people) if k}
    return case["name"], alerts, {f"s{i}": label for i, (label, _) in enumerate(people)}, case["expected"]


def _ranking(case):
    ids = [f"s{i:03}" for i in range(len(case["scores"]))]
    gold = dict(zip(ids, map(int, case["labels"]), strict=True))
    return case["name"], dict(zip(ids, case["scores"], strict=True)), gold, case["expected"]


DECISIONS = [_decisions(case) for case in _CASES["decisions"]]
RANKINGS = [_ranking(case) for case in _CASES["rankings"]]
