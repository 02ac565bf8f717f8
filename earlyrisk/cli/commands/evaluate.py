from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from earlyrisk.cli.options import Json


def command(
    file: Annotated[Path, Argument(help="Lines of <subject> <0|1> <delay>, or a folder of ten chunk files.")],
    gold: Annotated[Path, Option(help="Lines of <subject> <0|1>.")],
    other: Annotated[Path | None, Argument(help="A second system, for a paired test.")] = None,
    counts: Annotated[
        Path | None, Option(help="For chunk files, lines of <subject> <writings>. Default: found nearby.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The bootstrap's seed.")] = 0,
    as_json: Json = False,
) -> None:
    """Score any system's decisions as eRisk does, with intervals, or compare two systems."""
    from earlyrisk.cli.evaluation import evaluation, print_evaluation
    from earlyrisk.cli.output import print_json

    result = evaluation(file, other, gold, counts, seed)
    (print_json if as_json else print_evaluation)(result)
