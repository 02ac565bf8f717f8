"""Write the tables of docs/published-systems.md from figures.jsonl.

python benchmarks/published/table.py
"""

import json
import re
from fnmatch import fnmatch
from pathlib import Path
from statistics import fmean, stdev

from rows import FIGURES, Plan, read_plan
from scipy.stats import ttest_ind

from earlyrisk.training.card import cell
from earlyrisk.training.recipe import load_recipe

PAGE = Path(__file__).parents[2] / "docs" / "published-systems.md"
JOINT = ("double-encoders", "attention-fusion")


def table(header: list, rows: list[list]) -> str:
    lines = [map(cell, header), ["---"] * len(header), *(map(cell, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def with_interval(value: float, interval: list[float]) -> str:
    return f"{cell(value)} ({cell(interval[0])} to {cell(interval[1])})"


def encoder_of(plan: Plan, name: str) -> str | None:
    row = plan.rows[name]
    recipe = load_recipe(row.recipe, encoder=row.encoder)
    if recipe.system == "ensemble":
        return "its members'"
    encoder = recipe.values.get("encoder")
    return encoder and (encoder["name"] if isinstance(encoder, dict) else encoder).rpartition("/")[2]


def mean_of(runs: list[dict], signal: str, measure: str = "f1") -> str:
    values = [run[signal]["measures"][measure] for run in runs]
    return f"{fmean(values):.3f} ± {stdev(values):.3f} ({len(values)})" if len(values) > 1 else "-"


def results(plan: Plan, figures: dict, name: str) -> list[list]:
    """Return each signal's name, F1 with its interval, mean over seeds, other measure and baseline."""
    if name not in figures:
        return [[next(iter(plan.rows[name].paper), None), "not run", None, None, None]]
    found = figures[name]
    if "test" not in found:
        own, cheap = found["This bundle"], found["TF-IDF baseline"]["measures"]
        other = f"ERDE5 {own['measures']['erde_5']:.3f}, F-latency {own['measures']['f_latency']:.3f}"
        return [
            ["risk", with_interval(own["measures"]["f1"], own["intervals"]["f1"]), None, other, cheap["f1"]]
        ]
    lines = []
    for signal, report in found["test"][0].items():
        other = "macro_f1" if signal == "severity" else "accuracy"
        lines.append(
            [
                signal,
                with_interval(report["measures"]["f1"], report["intervals"]["f1"]),
                mean_of(found["test"], signal),
                f"{other.replace('_f1', ' F1')} {report['measures'][other]:.3f}",
                found["baseline"][signal]["measures"]["f1"],
            ]
        )
    return lines


def reproduction(plan: Plan, figures: dict) -> str:
    lines = []
    for name, row in plan.rows.items():
        if fnmatch(name, "try-*") or name.endswith("-sweep"):
            continue
        changes = ", ".join(filter(None, [row.shorter, *row.set])) or None
        for signal, *measured in results(plan, figures, name):
            label = f"{name}: {signal}" if row.data == "pirina-dreaddit" else name
            lines.append([label, row.data, encoder_of(plan, name), changes, row.paper.get(signal), *measured])
    header = [
        "Row",
        "Data",
        "Encoder",
        "Changed",
        "Paper F1",
        "Our F1",
        "Mean ± SD (seeds)",
        "Also",
        "TF-IDF F1",
    ]
    return table(header, lines)


def multitask(plan: Plan, figures: dict) -> str:
    lines = []
    for signal, other in (("depression", "stress"), ("stress", "depression")):
        names = [f"stacked-{signal}", *JOINT, f"transfer-{other}-to-{signal}"]
        scores = {name: [run[signal]["measures"]["f1"] for run in figures[name]["test"]] for name in names}
        alone = scores.pop(names[0])
        for name, values in scores.items():
            test = ttest_ind(values, alone, equal_var=False)
            gain = with_interval(fmean(values) - fmean(alone), test.confidence_interval())
            lines.append([signal, name, gain, float(test.pvalue)])
    return table(["Task", "System", "F1 gain over the task alone (95% interval)", "p"], lines)


def shorter(plan: Plan, figures: dict) -> str:
    return table(
        ["Changed", "Settings"], [[key, ", ".join(changes)] for key, changes in plan.shorter.items()]
    )


def main() -> None:
    plan = read_plan()
    figures = {line["row"]: line["figures"] for line in map(json.loads, FIGURES.read_text().splitlines())}
    page = PAGE.read_text(encoding="utf-8")
    for write in (reproduction, multitask, shorter):
        start, end = f"<!-- {write.__name__} -->", "<!-- end -->"
        old = re.search(f"{start}.*?{end}", page, re.DOTALL)[0]
        page = page.replace(old, f"{start}\n{write(plan, figures)}\n{end}")
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
