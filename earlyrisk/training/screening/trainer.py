"""The `screening` system: networks by fold, then all that is fitted on their held-out logits."""

from dataclasses import replace
from typing import Any

import numpy as np
from safetensors.numpy import save

from earlyrisk.models.bundle import load_bundle
from earlyrisk.models.encoder import load_encoder
from earlyrisk.models.screening.heads import AUTHOR, FOCUS, STATEMENTS
from earlyrisk.models.screening.language import can_judge, common_languages
from earlyrisk.models.screening.model import WEIGHTS, Config
from earlyrisk.monitor.policies import parse_policy
from earlyrisk.text.clean import CLEANING
from earlyrisk.text.normalise import PLAIN
from earlyrisk.training.embedding_cache import with_cache
from earlyrisk.training.job import Job
from earlyrisk.training.screening.calibration import calibrate, level_weights
from earlyrisk.training.screening.card import report
from earlyrisk.training.screening.corpus import build_corpus
from earlyrisk.training.screening.data import load_data
from earlyrisk.training.screening.history import fit_history
from earlyrisk.training.screening.network import Fits
from earlyrisk.training.screening.settings import Settings


def train(job: Job) -> dict[str, Any]:
    settings, seed = job.recipe.settings(Settings), job.recipe.seed
    data = load_data(job, settings)
    corpus = build_corpus(data.people, data.tables, settings, seed)
    posts = [example.text for example in corpus if example.role == AUTHOR]
    languages = common_languages(posts)
    heads = dict.fromkeys((AUTHOR, *STATEMENTS, FOCUS) if settings.statements else (AUTHOR,), 1)
    heads |= {signal: len(task.levels) if len(task.levels) > 2 else 1 for signal, task in data.tasks.items()}

    encoder = load_encoder(settings.encoder, job.device)
    fits = Fits(corpus, heads, encoder, settings.network, settings.schedule, seed)
    logits, weights = fits.held_out_logits(), fits.fit()
    del fits  # it holds every vector

    signals = {
        signal: calibrate(signal, corpus, logits[signal], settings.ngram_bits) for signal in data.tasks
    }
    for calibrated in signals.values():
        weights |= calibrated.weights
    judged = [can_judge(text, languages) for text in posts]
    rule, policy, scores = fit_history(data.people, logits, judged, parse_policy(job.recipe.policy), settings)
    severity = level_weights(signals["severity"]) if "severity" in signals else []
    (job.out / WEIGHTS).write_bytes(save({name: np.ascontiguousarray(own) for name, own in weights.items()}))
    job.seal(
        "screening",
        Config(encoder.spec, list(heads), rule, languages, severity, (CLEANING, PLAIN)),
        str(policy),
    )

    bundle = load_bundle(job.out, job.device)
    bundle = replace(bundle, model=with_cache(bundle.model))
    design = {
        "Encoder": f"{encoder.spec.name} at {encoder.spec.revision}",
        "Languages judged": ", ".join(languages) or "all",
    }
    return report(job, settings, data, bundle, scores, design, list(signals))
