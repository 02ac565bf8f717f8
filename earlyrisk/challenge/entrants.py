"""The team's runs. The ledger holds all that they know, so they can be built again at any time."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from earlyrisk.challenge.protocols import Answer, Protocol
from earlyrisk.engine.monitor import Monitor, bundle_for
from earlyrisk.errors import InputError
from earlyrisk.ledger.queries import run_outcomes, run_summary
from earlyrisk.ledger.runs import set_unfinished, store_labels
from earlyrisk.models.sharing import Sharing
from earlyrisk.monitor.policies import parse_policy
from earlyrisk.records import Round

System = tuple[str | Path | None, str | None]  # a model and a policy; None is the default one

_NOT_YET = Answer(0, 0.0)


def pair_up(
    models: Sequence[str], policies: Sequence[str], runs: int | None, protocol: Protocol
) -> list[System]:
    """Give each run its model and policy. One that is given once holds for all."""
    most = max(len(models), len(policies))
    runs = protocol.count_runs(most if runs is None and most > 1 else runs)
    if not {len(models), len(policies)} <= {0, 1, runs}:
        raise InputError(f"for {runs} runs, give --model and --policy once each, or once for every run")
    each = (given if len(given) > 1 else [next(iter(given), None)] * runs for given in (models, policies))
    return list(zip(*each, strict=True))


class Entrant:
    """One run, and its answer for every subject so far, those with nothing more to read included."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        stored = [row for row in run_outcomes(monitor.ledger, monitor.run) if row["rounds"]]
        self.answers = {row["subject"]: Answer(int(row["k"] is not None), row["score"]) for row in stored}
        self.seen = max((row["rounds"] for row in stored), default=0)

    def check_place(self, k: int) -> None:
        """Refuse round k unless it is the next one, or the last one again."""
        if self.seen not in (k - 1, k):
            advice = (
                "give the --db and --run that it began with" if self.seen < k else "give a new --run name"
            )
            raise InputError(
                f"the server is at its round {k}, counted from 1, but the ledger's run "
                f"{self.monitor.run.name} has seen {self.seen}: {advice}"
            )

    def assess(self, k: int, rounds: Sequence[Round]) -> None:
        """Commit round k. If it is in the ledger already, the answers stay as they were."""
        for round in rounds:
            self.answers.setdefault(round.subject, _NOT_YET)
        for assessment in self.monitor.feed(rounds) if self.seen < k else ():
            decision = 1 if assessment.alert else self.answers[assessment.subject].decision
            self.answers[assessment.subject] = Answer(decision, assessment.score)
        self.seen = k


class Team:
    """Runs `<name>-0`, `<name>-1` and so on, one for each pair of a model and a policy."""

    def __init__(
        self,
        name: str,
        systems: Sequence[System],
        db: str | None,
        *,
        keep_text: bool = False,
        device: str | None = None,
    ) -> None:
        policies = [parse_policy(policy) if policy else None for _, policy in systems]
        self._sharing, self._begun = Sharing(), False
        first_runs = {model: f"{name}-{run}" for run, (model, _) in reversed(list(enumerate(systems)))}
        bundles = {
            model: self._sharing.share(bundle_for(model, device, db, run))
            for model, run in first_runs.items()
        }
        self.entrants = [
            Entrant(
                Monitor(
                    bundles[model],
                    policy,
                    db=db,
                    run=f"{name}-{run}",
                    keep_text=keep_text,
                    driver="challenge",
                )
            )
            for run, ((model, _), policy) in enumerate(zip(systems, policies, strict=True))
        ]

    def has_assessed(self, k: int) -> bool:
        return all(entrant.seen >= k for entrant in self.entrants)

    def assess(self, k: int, rounds: Sequence[Round]) -> None:
        for entrant in self.entrants:
            entrant.check_place(k)
        if not self._begun:
            self.mark(unfinished=True)
            self._begun = True
        for entrant in self.entrants:
            entrant.assess(k, rounds)
        self._sharing.clear()

    def mark(self, *, unfinished: bool) -> None:
        for entrant in self.entrants:
            set_unfinished(entrant.monitor.ledger, entrant.monitor.run, unfinished)

    def store_labels(self, labels: Mapping[str, int]) -> None:
        for entrant in self.entrants:
            store_labels(entrant.monitor.ledger, entrant.monitor.run.stream, labels)

    def results(self) -> dict[str, Any]:
        runs = [run_summary(entrant.monitor.ledger, entrant.monitor.run) for entrant in self.entrants]
        totals = {"subjects": runs[0]["subjects"], "rounds": self.entrants[0].seen}
        return {**totals, "runs": runs, "baselines": runs[0]["baselines"]}

    def close(self) -> None:
        for entrant in self.entrants:
            entrant.monitor.close()
