"""Train rows of the reproduction table, and append their figures to figures.jsonl.

python benchmarks/published/run.py DATA BUNDLES 'bengali-*'
"""

import argparse
import json
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from fnmatch import fnmatch
from pathlib import Path

import msgspec
from rows import FIGURES, read_plan

from earlyrisk.training.card import FIGURES as CARD_FIGURES
from earlyrisk.training.job import train
from earlyrisk.training.recipe import load_recipe


def run(name: str, data: Path, bundles: Path) -> dict:
    plan, started = read_plan(), time.monotonic()
    row = plan.rows[name]
    train(
        load_recipe(row.recipe, plan.changes(row), row.encoder),
        plan.sources(row, data, bundles),
        bundles / name,
    )
    figures = json.loads(
        (bundles / name / CARD_FIGURES).read_text(), parse_float=lambda text: round(float(text), 6)
    )
    print(f"{name}: {time.monotonic() - started:.0f} s", flush=True)
    return {"row": name, "figures": figures}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("bundles", type=Path)
    parser.add_argument("patterns", nargs="+", help="names of rows; train an ensemble after its members")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--figures", type=Path, default=FIGURES)
    parser.add_argument("--print", action="store_true", help="only print each row's command")
    given = parser.parse_args()
    plan = read_plan()
    names = list(
        dict.fromkeys(name for pattern in given.patterns for name in plan.rows if fnmatch(name, pattern))
    )
    if given.print:
        print(*(plan.command(name, given.data, given.bundles) for name in names), sep="\n")
        return
    failed = []
    with ProcessPoolExecutor(given.jobs) as pool:
        running = {pool.submit(run, name, given.data, given.bundles): name for name in names}
        for done in as_completed(running):
            if error := done.exception():
                print(f"{running[done]} failed: {error!r} {error.__cause__}", flush=True)
                failed.append(running[done])
                continue
            with given.figures.open("ab") as file:
                file.write(msgspec.json.encode(done.result()) + b"\n")
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
