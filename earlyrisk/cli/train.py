"""Commands that fit a model or a policy: `train` and `tune`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

from earlyrisk.cli.inputs import Columns, parse_columns
from earlyrisk.cli.options import DEFAULT_DB, Db, Device, Json, OptionalRun
from earlyrisk.cli.output import print_facts, print_json, print_metrics, print_table, start_logging
from earlyrisk.errors import InputError

commands = Typer()

_COLUMNS = {"before": "policy in use", "tuned": "tuned", "held_out": "tuned, held out"}


def _list_recipes(wanted: bool) -> None:
    if not wanted:
        return
    from earlyrisk.training.recipe import load_recipe, shipped_recipes

    rows = [(name, load_recipe(path).about.partition("\n")[0]) for name, path in shipped_recipes().items()]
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

    start_logging()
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
        Option(help="What to optimise. Default: f_latency or, with --verdicts, to lose nobody confirmed."),
    ] = None,
    false_alarm_rate: Annotated[
        float | None,
        Option(help="Instead, keep the share of controls ever alerted under this, such as 0.05."),
    ] = None,
    confidence: Annotated[
        float | None, Option(help="How surely that rate holds, such as 0.95. Default: on average.")
    ] = None,
    alerts_per_day: Annotated[
        float | None, Option(help="Instead, keep to a workload, such as 20. It needs no labels.")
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
    verdicts: Annotated[
        bool,
        Option("--verdicts", help="Use reviewers' verdicts as labels. They show false alarms, not misses."),
    ] = False,
    out_of_fold: Annotated[
        bool,
        Option("--out-of-fold", help="Use the training people's scores in --model, in place of a run's."),
    ] = False,
    model: Annotated[
        str | None, Option(help="The run's bundle, if it is your own: those it was fitted on are left out.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fit a policy to stored scores, for a measure, a false-alarm rate or a workload."""
    from earlyrisk.collections.labels.gold import read_gold
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import find_run
    from earlyrisk.tuning.stored import tune_out_of_fold, tune_run, tune_workload
    from earlyrisk.tuning.thresholds import Budget

    if sum(given is not None for given in (measure, false_alarm_rate, alerts_per_day)) > 1:
        raise InputError("choose either --measure, --false-alarm-rate or --alerts-per-day")
    if confidence is not None and false_alarm_rate is None:
        raise InputError("--confidence needs --false-alarm-rate")
    labelling = gold or verdicts or all_controls
    if alerts_per_day is not None and (labelling or out_of_fold):
        raise InputError("--alerts-per-day counts a run's alerts, and takes no labels or --out-of-fold")
    if out_of_fold and (labelling or run):
        raise InputError("--out-of-fold takes its scores and labels from --model, not from a run")
    goal = (measure or "f_latency") if false_alarm_rate is None else Budget(false_alarm_rate, confidence)
    policies = policy or []
    if out_of_fold:
        result = {"run": None, "unfinished": False} | tune_out_of_fold(model or "default", policies, goal)
    else:
        ledger = open_ledger(db, create=False)
        found = find_run(ledger, run)
        result = {"run": found.name, "unfinished": found.unfinished}
        if alerts_per_day is None:
            labels = read_gold(gold) if gold else {}
            result |= tune_run(
                ledger,
                found,
                policies,
                "keep_confirmed" if verdicts and measure is None and false_alarm_rate is None else goal,
                gold=labels,
                verdicts=verdicts,
                all_controls=all_controls,
                model=model,
            )
        else:
            result |= tune_workload(ledger, found, policies, alerts_per_day)
    if as_json:
        print_json(result)
        return
    (print_tuning if alerts_per_day is None else print_workload)(result)
    if result["unfinished"]:
        print(f"Run {result['run']} is unfinished, so these figures cover only a part of its posts.")
    print(f"\nUse it with: --policy {result['policy']}")


def print_workload(result: Mapping[str, Any]) -> None:
    rows = [[title, *result[key].values()] for key, title in _COLUMNS.items() if key in result]
    title = "{subjects:,} subjects over {days:,.1f} days".format_map(result)
    print_table(title, ["", "Alerts", "A day", "Busiest day"], rows)
    if result["already_within"]:
        print("The policy is already within this workload, so its threshold stays.")
        print(
            "To use the spare capacity, give the lowest threshold you accept, such as --policy threshold:0.3."
        )
    print("Follow-ups come on top of these. A workload says nothing of who is missed.")


def print_verdicts(result: Mapping[str, Any]) -> None:
    rows = [[title, result[key]["tp"], result[key]["fp"]] for key, title in _COLUMNS.items() if result[key]]
    print_table("People alerted", ["", "Confirmed", "False alarms"], rows)
    before, tuned = result["before"], result["tuned"]
    print(f"This policy would have lost {before['tp'] - tuned['tp']:,} of the {before['tp']:,} confirmed.")
    if tuned["fp"] < before["fp"] and result["goal"] == "keep_confirmed":
        print(
            f"On average it may lose up to 1 in {before['tp'] + 1:,} of those who would be confirmed later."
        )
    print("Verdicts show false alarms, not misses: nobody reviewed the people who have no alert.")
    print("So the threshold can only rise.")


def print_tuning(result: Mapping[str, Any]) -> None:
    from earlyrisk.tuning.thresholds import Budget

    if len(result["candidates"]) > 1:
        goal = result["goal"]
        rows = [
            [each["policy"], each["tuned"][goal], each["held_out"] and each["held_out"][goal]]
            for each in result["candidates"]
        ]
        print_table(f"Candidates by {goal}", ["Policy", "tuned", "tuned, held out"], rows)
    columns = {title: result[key] for key, title in _COLUMNS.items() if result[key]}
    if result["controls"] < result["subjects"] and result["goal"] != "keep_confirmed":
        print_metrics(columns)
    if result["verdicts"]:
        print_verdicts(result)
    else:
        rates = ", ".join(f"{found['false_alarm_rate']:.1%} ({title})" for title, found in columns.items())
        print(f"Controls: {result['controls']:,}. Ever alerted: {rates}.")
    if not result["held_out"]:
        print("There are too few subjects to check the policy on held-out ones.")
    if result["fitted_on"] is None:
        print("This holds only if the model was not fitted on these subjects, which could not be checked.")
        print("If it is a bundle that earlyrisk trained on histories, --model FOLDER checks it.")
    elif result["fitted_on"]:
        print(f"Left out {result['fitted_on']:,} subjects that the bundle was fitted on.")
    if isinstance(budget := result["goal"], Budget):
        surely = (
            "on average" if budget.confidence is None else f"with {budget.confidence * 100:g}% confidence"
        )
        lengths = "{fewest:,} to {most:,} rounds, median {median:,}".format_map(result["control_rounds"])
        print(f"At most {budget.rate * 100:g}% of new controls are ever alerted, {surely},")
        print(f"if they are like these and their histories are no longer ({lengths}).")
