"""Which signal each table of labelled posts trains."""

from typing import get_args

from earlyrisk.errors import InputError
from earlyrisk.training.job import Job
from earlyrisk.training.posts.trial import PostSettings, Signal
from earlyrisk.training.sources import by_split, named_role
from earlyrisk.training.splits import Task, load_tasks

SIGNALS: tuple[str, ...] = get_args(Signal)


def load_signals(job: Job, settings: PostSettings, source: str | None) -> tuple[dict[str, Task], Task | None]:
    """Return each signal's task, and that of the role `source`, which is trained on first."""
    if job.gold:
        raise InputError(
            f"--gold labels people, and recipe {job.recipe.name} learns from a label on each post: "
            "for histories, use a recipe such as screening or self-harm-tfidf"
        )
    others = [source] if source else []
    if settings.signals:
        tasks = load_tasks(job.files(*settings.signals, *others), settings.data)
    else:
        tasks = _load_one(job, settings)
    first = tasks.pop(source) if source else None
    for signal, task in tasks.items():
        if signal != "severity" and len(task.levels) > 2:
            raise InputError(
                f"{signal} takes 2 labels, and its data has {len(task.levels)}: use the role severity"
            )
    return tasks, first


def _load_one(job: Job, settings: PostSettings) -> dict[str, Task]:
    """The signal is the role given, in --data or `data.of`. Else the labels or a file's name tell."""
    given = sorted(
        {source.role for source in job.sources if source.role} or settings.data.of.keys() & set(SIGNALS)
    )
    if len(given) > 1 or not set(given) <= set(SIGNALS):
        raise InputError(f"--data: this recipe trains one of {', '.join(SIGNALS)}, not {' and '.join(given)}")
    named = {named_role(source.path, SIGNALS) for source in job.sources} - {None}
    if not given and len(named) > 1:
        raise InputError("--data: the files seem to label different things; to pool them, write ROLE=PATH")
    signal = given[0] if given else next(iter(named), None) or "risk"
    task = load_tasks({signal: by_split(job.sources)}, settings.data)[signal]
    return {signal if given or len(task.levels) == 2 else "severity": task}
