from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from earlyrisk.cli.input_options import Columns, parse_columns
from earlyrisk.cli.options import Device, Json


def _list_recipes(wanted: bool) -> None:
    if not wanted:
        return
    from earlyrisk.cli.output import print_table
    from earlyrisk.training.recipe import load_recipe, shipped_recipes

    rows = [(name, load_recipe(path).about) for name, path in shipped_recipes().items()]
    print_table("Recipes", ("name", "trains"), rows)
    raise Exit


def command(
    recipe: Annotated[str, Argument(help="A TOML file, or a shipped recipe's name.")],
    data: Annotated[
        list[str],
        Option(metavar="[ROLE=]PATH...", help="Such as posts.csv, test=held-out.csv or stress=dreaddit/."),
    ],
    out: Annotated[Path, Option(help="The bundle's folder. Repeat the command to resume after a kill.")],
    more_data: Annotated[list[str] | None, Argument(metavar="PATH...", help="The rest of --data.")] = None,
    encoder: Annotated[str | None, Option(help="A hub name or a folder, in place of the recipe's.")] = None,
    gold: Annotated[list[Path] | None, Option(help="Labels of a collection; repeat for several.")] = None,
    columns: Columns = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting, such as schedule.epochs=3."),
    ] = None,
    device: Device = None,
    as_json: Json = False,
    list_recipes: Annotated[
        bool, Option("--list", callback=_list_recipes, is_eager=True, help="List the shipped recipes.")
    ] = False,
) -> None:
    """Train a bundle from a recipe, and write its model card."""
    from earlyrisk.cli.output import print_facts
    from earlyrisk.training.job import train
    from earlyrisk.training.recipe import load_recipe

    loaded = load_recipe(recipe, changes or (), encoder)
    loaded = loaded.changed({f"data.columns.{role}": name for role, name in parse_columns(columns).items()})
    summary = train(loaded, [*data, *(more_data or ())], out, device, gold or ())
    print_facts({"bundle": str(out), **summary}, as_json)
