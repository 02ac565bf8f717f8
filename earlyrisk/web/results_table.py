"""The table of results for a paper, as CSV and LaTeX.

A group is the systems that were scored on the same subjects. Each has `run`, `metrics`, `intervals`,
`labelled`, `positives` and `baselines`. It may have `model`, `policy`, `unfinished`, `rankings` and
`against_first`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from earlyrisk.files import csv_lines
from earlyrisk.ledger.queries import Row
from earlyrisk.metrics.decisions import COUNTS, HEADINGS

Group = Sequence[Row]

RANKINGS = {"p_at_10": "P@10", "ndcg_at_10": "NDCG@10", "ndcg_at_100": "NDCG@100"}
_RATES = [key for key in HEADINGS if key not in COUNTS]
_DECISIONS = ("tp", "fp", "fn", "precision", "recall", "f1")
_TESTED = ("precision", "recall", "f1", "erde_5", "erde_50", "f_latency")
_TEST_COLUMNS = {"difference": "difference", "low": "difference_low", "high": "difference_high", "p": "p"}
_SPELLED_OUT = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these two would be read as part of the \\ before it
    "*": "{*}",
}


def as_csv(groups: Sequence[Group]) -> str:
    """Return a row a system. Only rows with the same `group` can be compared."""
    columns = [
        *("system", "labelled", "positives", *COUNTS, *_RATES),
        *(f"{key}_{side}" for key in _RATES for side in ("low", "high")),
        *("group", "unfinished", "model", "policy"),
        *(f"{key}_after_{rounds}" for rounds in _checkpoints(groups) for key in RANKINGS),
        *("against", *(f"{key}_{name}" for key in _RATES for name in _TEST_COLUMNS.values())),
    ]
    rows = (
        _csv_row(system, group, number)
        for number, group in enumerate(groups, 1)
        for system in _systems(group)
    )
    return b"".join(csv_lines(columns, rows)).decode()


def _csv_row(system: Row, group: Group, number: int) -> Row:
    row: Row = defaultdict(lambda: None, system["metrics"], system=system["run"], group=number)
    row |= {key: group[0][key] for key in ("labelled", "positives")}
    row |= {key: system.get(key) for key in ("model", "policy")} | {
        "unfinished": int(system.get("unfinished", 0))
    }
    for key, (low, high) in system["intervals"].items():
        row |= {f"{key}_low": low, f"{key}_high": high}
    for at in system.get("rankings", ()):
        row |= {f"{key}_after_{at['rounds']}": at[key] for key in RANKINGS}
    for key, test in system.get("against_first", {}).items():
        row |= {f"{key}_{name}": test[part] for part, name in _TEST_COLUMNS.items()} | {
            "against": group[0]["run"]
        }
    return row


def _systems(group: Group) -> Iterator[Row]:
    yield from group
    yield from (
        {"run": name, "metrics": each, "intervals": {}} for name, each in group[0]["baselines"].items()
    )


def _checkpoints(groups: Sequence[Group]) -> list[int]:
    return sorted({at["rounds"] for group in groups for system in group for at in system.get("rankings", ())})


def as_latex(groups: Sequence[Group]) -> str:
    """Return tables for the booktabs package, one under another inside a single `tabular`."""
    tables = [table for group in groups for table in _tables(group) if table]
    return "\\begin{tabular}{@{}l@{}}\n" + " \\\\ \\addlinespace[3ex]\n".join(tables) + "\n\\end{tabular}\n"


def _tables(group: Group) -> Iterator[str]:
    """With their intervals, all the measures side by side would be twice as wide as a page."""
    subjects = "{labelled:,} labelled subjects, {positives:,} positive".format_map(group[0])
    yield _results(f"Decisions on {subjects}, with 95\\% intervals", group, _DECISIONS)
    yield _results("Their earliness", group, [key for key in HEADINGS if key not in _DECISIONS])
    yield from (make(group) for make in (_differences, _rankings, _setups))


def _results(title: str, group: Group, keys: Sequence[str]) -> str:
    rows = []
    for system in _systems(group):
        rows.append([_name(system), *(_number(key, system["metrics"][key]) for key in keys)])
        if intervals := system["intervals"]:
            rows.append(["", *(_interval(key, *intervals[key]) if key in intervals else "" for key in keys)])
    return _tabular(title, ["System", *(HEADINGS[key] for key in keys)], rows)


def _differences(group: Group) -> str:
    rows = []
    for system in group:
        if "against_first" in system:
            tests = {key: system["against_first"][key] for key in _TESTED}
            rows += [
                [_name(system), *(f"${test['difference']:+.3f}$" for test in tests.values())],
                ["", *(_interval(key, test["low"], test["high"]) for key, test in tests.items())],
                ["", *(_p_value(test["p"]) for test in tests.values())],
            ]
    title = f"Difference from {_name(group[0])} (paired bootstrap, uncorrected $p$)"
    return _tabular(title, ["System", *(HEADINGS[key] for key in _TESTED)], rows)


def _rankings(group: Group) -> str:
    rows = [
        ["" if place else _name(system), str(at["rounds"]), *(_number(key, at[key]) for key in RANKINGS)]
        for system in group
        for place, at in enumerate(system.get("rankings", ()))
    ]
    return _tabular("Ranking by score", ["System", "After round", *RANKINGS.values()], rows)


def _setups(group: Group) -> str:
    rows = [[_name(each), _text(each["model"]), _text(each["policy"])] for each in group if each.get("model")]
    return _tabular("Models and policies", ["System", "Model", "Policy"], rows, align="l")


def _tabular(title: str, head: list[str], rows: list[list[str]], align: str = "r") -> str:
    if not rows:
        return ""
    headings, *body = (" & ".join(cells) + r" \\" for cells in (head, *rows))
    begin = rf"\begin{{tabular}}{{l{align * (len(head) - 1)}}}"
    lines = [begin, r"\toprule", headings, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([title + r" \\", *lines])


def _name(system: Row) -> str:
    return _text(system["run"]) + (" (unfinished)" if system.get("unfinished") else "")


def _text(words: str) -> str:
    special = r"[\\~^<>|\[*&%$#_{}]"
    return re.sub(special, lambda found: _SPELLED_OUT.get(found[0], "\\" + found[0]), " ".join(words.split()))


def _number(key: str, value: float | None) -> str:
    return "--" if value is None else f"{value:.{0 if key in COUNTS else 1 if key == 'latency_tp' else 3}f}"


def _interval(key: str, low: float, high: float) -> str:
    return rf"{{\scriptsize $[{_number(key, low)}, {_number(key, high)}]$}}"


def _p_value(p: float) -> str:
    relation = "=" if p > 0.001 else r"\le"
    return rf"{{\scriptsize $p {relation} {p:.3f}$}}"
