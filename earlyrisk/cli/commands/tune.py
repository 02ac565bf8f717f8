from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from earlyrisk.cli.options import DEFAULT_DB, Db, Json, OptionalRun


def command(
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
    from earlyrisk.cli.output import print_json
    from earlyrisk.cli.tuning_table import print_tuning
    from earlyrisk.collections.gold import read_gold
    from earlyrisk.errors import InputError
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.ledger.runs import find_run
    from earlyrisk.ledger.score_histories import score_histories
    from earlyrisk.monitor.policies import parse_policy
    from earlyrisk.training.tuning.budget import Budget
    from earlyrisk.training.tuning.fitted import read_fitted
    from earlyrisk.training.tuning.report import measures, tune

    if measure and false_alarm_rate is not None:
        raise InputError("choose either --measure or --false-alarm-rate")
    if confidence is not None and false_alarm_rate is None:
        raise InputError("--confidence needs --false-alarm-rate")
    goal = (measure or "f_latency") if false_alarm_rate is None else Budget(false_alarm_rate, confidence)
    ledger = open_ledger(db, create=False)
    found = find_run(ledger, run)
    shapes = [parse_policy(text) for text in policy or [found.policy]]
    given, fitted = read_gold(gold) if gold else {}, read_fitted(found.model_hash, model)

    scores, labels, seen = {}, {}, 0
    for subject, stored, first_round, history in score_histories(ledger, found):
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
    result["before"] = measures(parse_policy(found.policy), scores, labels)
    (print_json if as_json else print_tuning)(result)
