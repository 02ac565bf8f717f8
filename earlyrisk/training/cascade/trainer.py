"""The `cascade` system: a reader, its gates and a history rule, around a screening bundle's network."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct
from safetensors.numpy import save

from earlyrisk.collections.reading import read_texts
from earlyrisk.errors import InputError
from earlyrisk.models import cascade
from earlyrisk.models.bundle import Bundle, find_bundle, read_manifest
from earlyrisk.models.cascade import CLASSES, GATES, READER, SIGN, Cascade, Config, Context, Gates
from earlyrisk.models.encoder import EncoderSpec, load_encoder
from earlyrisk.models.screening import model as screening
from earlyrisk.models.screening.heads import CURRENT, FOCUS, OWN, SIGNALS
from earlyrisk.models.screening.history import HistoryRule, judged_terms
from earlyrisk.monitor.policies import built_in_policy
from earlyrisk.text.own_words import OWN_WORDS
from earlyrisk.training.cascade.bars import POLICY, fit_rule
from earlyrisk.training.cascade.gates import fit_gates
from earlyrisk.training.cascade.labelled_passages import invented_passages, mined_passages, read_passages
from earlyrisk.training.cascade.lessons import Passage, lessons
from earlyrisk.training.embedding_cache import with_cache
from earlyrisk.training.evaluation import read_people
from earlyrisk.training.job import Job
from earlyrisk.training.long_histories import CRISIS, LONG, load_long
from earlyrisk.training.people import Person, labels_of
from earlyrisk.training.schedule import Schedule, Share
from earlyrisk.training.screening.card import report
from earlyrisk.training.screening.data import load_data
from earlyrisk.training.screening.network import Fits
from earlyrisk.training.screening.settings import NetworkSettings, PeopleSettings
from earlyrisk.training.sources import Files
from earlyrisk.tuning.thresholds import Budget
from earlyrisk.tuning.training_subjects import fingerprint, read_fitted

_HISTORY_HEADS = ("depression", "stress", FOCUS, OWN, CURRENT)


class Stage(Struct, frozen=True, forbid_unknown_fields=True):
    learning_rate: Annotated[float, Meta(gt=0)]
    replay: Share = 0.5  # of the earlier stages' passages


class Settings(PeopleSettings, frozen=True, kw_only=True):
    base: str  # a screening bundle
    encoder: EncoderSpec  # the reader
    network: NetworkSettings
    schedule: Schedule
    stages: Annotated[list[Stage], Meta(min_length=1)]
    invented: str = ""
    mined: str = ""
    gates: Gates = Gates()
    context: Context = Context()
    horizon: Annotated[int, Meta(ge=2)] = 50  # about how many posts a score remembers
    first_bar: float = 0.0  # the logit at which a first post alerts
    false_alarm_rate: Annotated[float, Meta(gt=0, lt=1)] = 0.04  # among long histories


def train(job: Job) -> dict[str, Any]:
    settings, seed = job.recipe.settings(Settings), job.recipe.seed
    if built_in_policy(job.recipe.policy) != POLICY:
        raise InputError(
            f"policy = {job.recipe.policy}: a cascade's bars are fitted to {POLICY}. Set first_bar or "
            "false_alarm_rate to move them, or give --policy when you run the bundle"
        )
    base = _copy_base(settings.base, job)
    files = job.files("passages", "risk", LONG, optional=(*SIGNALS, CRISIS, "everyday", "forums"))
    data = load_data(job, settings, files)
    controls = load_long(files, job.gold, settings.data, test=False).controls
    if not controls:
        raise InputError(f"--data {LONG}= holds no control to set the bar on: every subject is labelled 1")
    everyday = _texts(files, "everyday")
    everyday += [post for person in data.people if not person.label for post in person.posts]
    labelled = read_passages(files["passages"].train, settings.data.layout("passages").columns)
    if settings.invented:
        labelled += invented_passages(settings.invented)
    if settings.mined:
        labelled += mined_passages(settings.mined, [*everyday, *_texts(files, "forums")])

    reader = _train_reader(labelled, settings, job)
    small = with_cache(screening.load(job.out, base, job.device))
    tables = {signal: table for signal, table in data.tables.items() if signal in small.config.heads}
    gates = fit_gates(labelled, everyday, tables, small.encoder, settings.ngram_bits, settings.presumed, seed)
    (job.out / GATES).write_bytes(save(gates))

    heads = [head for head in _HISTORY_HEADS if head in (*small.config.heads, OWN, CURRENT)]
    rule = HistoryRule(heads, settings.horizon, [0.0] * (1 + 2 * len(heads)), waits=True)
    config = Config(base, reader, settings.gates, settings.context, rule, OWN_WORDS)
    model = with_cache(cascade.load(job.out, msgspec.to_builtins(config), job.device))

    def sums(people: Sequence[Person]) -> list[np.ndarray]:
        return [rule.sums(b"", judged_terms(rounds)) for rounds in read_people(model, people)]

    rule, scores = fit_rule(
        rule,
        sums(data.people),
        labels_of(data.people),
        sums(controls),
        settings.first_bar,
        Budget(settings.false_alarm_rate),
        settings.measure,
        settings.folds,
        seed,
    )
    model = replace(model, config=msgspec.structs.replace(config, history=rule))
    job.seal("cascade", model.config, str(POLICY))

    # The bars were set on the controls, and the base was trained on people of its own.
    fitted = {*data.fingerprints, *(fingerprint(person.subject, person.rounds[0]) for person in controls)}
    fitted |= read_fitted(read_manifest(find_bundle(settings.base)).hash, settings.base) or set()
    design = {
        "Small network": f"that of the bundle {settings.base}, on {small.config.encoder.name}",
        "Reader": f"{reader.name} at {reader.revision}, trained on {len(labelled):,} passages",
        "Languages judged": ", ".join(small.config.languages) or "all",
        **_lost_to_gates(model, data.long.crises.take(np.flatnonzero(data.long.crises.labels)).texts),
    }
    bundle = Bundle(job.recipe.name, read_manifest(job.out).hash, str(POLICY), model)
    return report(
        job, settings, data._replace(fingerprints=list(fitted)), bundle, scores, design, list(tables)
    )


def _copy_base(name: str, job: Job) -> dict[str, Any]:
    """Return the base's config. The new bundle holds a copy of its weights, and so stands alone."""
    folder = find_bundle(name)
    if (manifest := read_manifest(folder)).kind != "screening":
        raise InputError(f"base = {name}: name a bundle that the recipe screening or compact trained")
    shutil.copy(folder / screening.WEIGHTS, job.out)
    return manifest.config


def _texts(files: Mapping[str, Files], role: str) -> list[str]:
    return [post.content for path in chain(*files.get(role, ())) for post in read_texts(path)]


def _train_reader(labelled: Sequence[Passage], settings: Settings, job: Job) -> EncoderSpec:
    """Each stage is cached and checkpointed, so a second start goes on where the first one stopped."""
    encoder, fits = load_encoder(settings.encoder, job.device, int8=False), None
    for number, stage in enumerate(settings.stages, 1):
        corpus = lessons(labelled, number, stage.replay, job.recipe.seed)
        schedule = msgspec.structs.replace(settings.schedule, learning_rate=stage.learning_rate)
        fits = Fits(corpus, {SIGN: len(CLASSES)}, encoder, settings.network, schedule, job.recipe.seed, fits)
        (job.out / READER).write_bytes(save(fits.fit()))
    return encoder.spec


def _lost_to_gates(model: Cascade, crises: Sequence[str]) -> dict[str, str]:
    if not crises:
        return {}
    open_gates = msgspec.structs.replace(model.config.gates, words=-np.inf, both=-np.inf)
    opened = replace(model, config=msgspec.structs.replace(model.config, gates=open_gates))
    every, gated = (np.array([each.weight >= 0.5 for each in own.read(crises)]) for own in (opened, model))
    lost = f"{(every & ~gated).sum()} of the {every.sum()} crisis posts that alert with the gates open"
    return {"Lost to the gates": lost}
