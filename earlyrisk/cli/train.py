"""Commands that fit a model or a policy: `train` and `tune`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

from earlyrisk.cli.inputs import Columns, parse_columns
from earlyrisk.cli.options import DEFAULT_DB, Db, Device, Json, OptionalRun
from earlyrisk.cli.output import print_facts, print_json, print_metrics, print_table
from earlyrisk.errors import InputError

commands = Typer()

_COLUMNS = {"before": "run's policy", "tuned": "tuned", "held_out": "tuned, held out"}


def _list_recipes(wanted: bool) -> None:
    if not wanted:
        return
    from earlyrisk.training.recipe import load_recipe, shipped_recipes

    rows = [(name, load_recipe(path).about) for name, path in shipped_recipes().items()]
    print_table("Recipes", ("name", "trains"), rows)
    raise Exit


@commands.command("train")
def train_command(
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
    from earlyrisk.training.job import train
    from earlyrisk.training.recipe import load_recipe

    loaded = load_recipe(recipe, changes or (), encoder)
    loaded = loaded.changed({f"data.columns.{role}": name for role, name in parse_columns(columns).items()})
    summary = train(loaded, [*data, *(more_data or ())], out, device, gold or ())
    print_facts({"bundle": str(out), **summary}, as_json)


@commands.command("tune")
def tune_command(
    db: Db = DEFAULT_DB,
    run: OptionalRun = None,
    measure: Annotated[
        Literal["f_latency", "f1", "erde_5", "erde_30", "erde_50"] | None,
        Option(help="What to optimise. Default: f_latency."),
    ] = None,
    false_alarm_rate: Annotated[
        float | None,
        Option(help="Instead, keep the share of controls ever alerted under this, such as 0.05."),
    ] = None,
    confidence: Annotated[
        float | None, Option(help="How surely that rate holds, such as 0.95. Default: on average.")
    ] = None,
    policy: Annotated[
        list[str] | None,
        Option(help="The policy whose threshold is set; repeat to try several. Default: the run's."),
    ] = None,
    gold: Annotated[
        Path | None, Option(help="Lines of <subject> <0|1>, over the labels in the ledger.")
    ] = None,
    all_controls: Annotated[
        bool, Option("--all-controls", help="Count unlabelled subjects as controls.")
    ] = False,
    model: Annotated[
        str | None, Option(help="The run's bundle, if it is your own: those it was fitted on are left out.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fit a policy to a run's stored scores, for a measure or a false-alarm rate."""
    from earlyrisk.collections.labels.gold import read_gold
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.queries import score_histories
    from earlyrisk.ledger.runs import find_run
    from earlyrisk.monitor.policies import built_in_policy, parse_policy
    from earlyrisk.tuning.thresholds import Budget
    from earlyrisk.tuning.training_subjects import read_fitted
    from earlyrisk.tuning.validation import measures, tune

    if measure and false_alarm_rate is not None:
        raise InputError("choose either --measure or --false-alarm-rate")
    if confidence is not None and false_alarm_rate is None:
        raise InputError("--confidence needs --false-alarm-rate")
    goal = (measure or "f_latency") if false_alarm_rate is None else Budget(false_alarm_rate, confidence)
    ledger = open_ledger(db, create=False)
    found = find_run(ledger, run)
    shapes = [parse_policy(text) for text in policy] if policy else [built_in_policy(found.policy)]
    given, fitted = read_gold(gold) if gold else {}, read_fitted(found.model_hash, model)

    scores, labels, seen = {}, {}, 0
    for subject, stored, first_round, history, *_ in score_histories(ledger, found):
        label = given.get(subject, stored)
        if fitted and first_round in fitted:
            seen += 1
        elif label is not None or all_controls:
            scores[subject], labels[subject] = history, label or 0
    if seen and not labels:
        raise InputError(f"the bundle was fitted on all {seen} labelled subjects of this run: run others")
    if not labels:
        raise InputError(f"run {found.name!r} has no labelled subjects: add --gold FILE or --all-controls")
    result = {"run": found.name, "goal": goal, **tune(scores, labels, shapes, goal)}
    result["fitted_on"] = None if fitted is None else seen
    result["before"] = measures(built_in_policy(found.policy), scores, labels)
    (print_json if as_json else print_tuning)(result)


def print_tuning(result: Mapping[str, Any]) -> None:
    from earlyrisk.tuning.thresholds import Budget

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
