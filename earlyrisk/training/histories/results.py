"""Training on labelled people, then replaying the test people through the bundle, for its card."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from earlyrisk.metrics.decisions import baselines, evaluate
from earlyrisk.metrics.intervals import intervals
from earlyrisk.metrics.names import HEADINGS
from earlyrisk.models.bundle import load_bundle
from earlyrisk.models.histories.counted import Counted
from earlyrisk.monitor.model import Model
from earlyrisk.monitor.policies import Policy, Threshold, parse_policy
from earlyrisk.progress import progress
from earlyrisk.training import card
from earlyrisk.training.estimators import fit_baseline
from earlyrisk.training.job import Job
from earlyrisk.training.people import Person, labels_of, load_people
from earlyrisk.training.replay import fold_all, read_people
from earlyrisk.training.splits import DataSettings
from earlyrisk.training.tuning.fitted import fingerprint, write_fitted


def train_histories(job: Job, data: DataSettings, fit: Callable[[Sequence[Person]], str]) -> dict[str, Any]:
    """`fit` seals the bundle, and returns what the card should say of its search."""
    columns = data.layout("risk").columns
    people, tested = load_people(job.files("risk")["risk"], job.gold, data.test, data.seed, columns)
    search = fit(people)
    bundle = load_bundle(job.out, job.device)
    write_fitted(job.out, bundle.hash, (fingerprint(person.subject, person.rounds[0]) for person in people))
    rows = [
        [name, len(group), int(labels_of(group).sum()), sum(len(person.posts) for person in group)]
        for name, group in (("Train", people), ("Test", tested))
    ]
    sections = {"Data": card.table(["Split", "Subjects", "Positive", "Posts"], rows), "Search": search}
    figures = _measure(job, bundle.model, people, tested) if tested else {}
    card.write_card(job, sections | {"Test": _section(job, figures) if figures else ""}, figures)
    return {key: figures["This bundle"]["measures"][key] for key in card.DECISION_MEASURES if figures}


def _first_alerts(model: Model, policy: Policy, people: Sequence[Person]) -> dict[str, int | None]:
    alerts = {}
    with progress("replaying", len(people)) as advance:
        for person in people:
            (scores,) = fold_all(model, read_people(model, [person]))
            alerts[person.subject] = policy.first_alert(scores)
            advance(1)
    return alerts


def _measure(job: Job, model: Model, people: Sequence[Person], tested: Sequence[Person]) -> dict[str, Any]:
    gold = {person.subject: person.label for person in tested}
    cheap = Counted(*fit_baseline(["\n".join(person.posts) for person in people], labels_of(people)))
    systems = {
        "This bundle": _first_alerts(model, parse_policy(job.recipe.policy), tested),
        "TF-IDF baseline": _first_alerts(cheap, Threshold(), tested),
    }
    figures = {
        name: {"measures": evaluate(alerts, gold), "intervals": intervals(alerts, gold)}
        for name, alerts in systems.items()
    }
    return figures | {
        name: {"measures": measures, "intervals": {}} for name, measures in baselines(gold).items()
    }


def _section(job: Job, figures: Mapping[str, Any]) -> str:
    rows = [
        [
            name,
            *(
                card.with_interval(found["measures"][key], found["intervals"].get(key))
                for key in card.DECISION_MEASURES
            ),
        ]
        for name, found in figures.items()
    ]
    own = figures["This bundle"]["measures"]
    parts = [
        f"The bundle alerts by the policy `{job.recipe.policy}`, and the baseline at 0.5.",
        card.table(["System (95% interval)", *(HEADINGS[key] for key in card.DECISION_MEASURES)], rows),
        card.confusion_table(["control", "at risk"], [[own["tn"], own["fp"]], [own["fn"], own["tp"]]]),
    ]
    return "\n\n".join(parts)
