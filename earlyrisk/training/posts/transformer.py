"""Fine-tuning an encoder network, perhaps on another data set first."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any

import torch
from msgspec import Meta, Struct
from msgspec.structs import replace
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from earlyrisk.errors import InputError
from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.models.encoder.checkpoint import find_checkpoint
from earlyrisk.models.networks.encoder_network import EncoderDesign
from earlyrisk.models.posts.neural import Neural
from earlyrisk.models.posts.transformer import ENCODER, Config, assemble
from earlyrisk.training.job import Job
from earlyrisk.training.posts.neural import NeuralSettings, fit_neural
from earlyrisk.training.posts.search import train_posts
from earlyrisk.training.posts.trial import Trial
from earlyrisk.training.splits import Task


class Transfer(Struct, frozen=True, forbid_unknown_fields=True):
    role: str = "source"
    learning_rate: Annotated[float, Meta(gt=0)] | None = None  # the schedule's, unless given


class Settings(NeuralSettings, frozen=True, kw_only=True):
    encoder: str
    layers: Annotated[int, Meta(ge=1)] | None = None  # keep only the first so many
    network: EncoderDesign = EncoderDesign()
    encoder_rate: Annotated[float, Meta(ge=0)] = 1.0  # the shared encoder's share of the rate; 0 freezes it
    penalty: Annotated[float, Meta(ge=0)] = 0.0  # L1 and L2, on the dense layer after a BiGRU
    transfer: Transfer | None = None


def train(job: Job) -> dict[str, Any]:
    settings = job.recipe.settings(Settings)
    if settings.transfer and (len(settings.signals) != 1 or settings.transfer.role in settings.signals):
        raise InputError("transfer needs exactly one entry in signals, other than transfer.role")
    return train_posts(job, Settings, fit, settings.transfer.role if settings.transfer else None)


def fit(settings: Settings, trial: Trial) -> Config:
    logging.set_verbosity_error()  # it lists the pretraining heads that go unused
    logging.disable_progress_bar()
    torch.manual_seed(trial.seed)
    checkpoint = find_checkpoint(EncoderSpec(settings.encoder))
    shape = AutoConfig.from_pretrained(checkpoint.folder)
    shape.num_hidden_layers = min(shape.num_hidden_layers, settings.layers or shape.num_hidden_layers)
    pretrained = AutoModel.from_pretrained(checkpoint.folder, config=shape, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder)
    if tokenizer.cls_token_id is None or not hasattr(pretrained, "embeddings"):
        raise InputError(f"{settings.encoder} is not an encoder of BERT's kind")
    pretrained.config.name_or_path = tokenizer.name_or_path = ""
    pretrained.config.save_pretrained(trial.folder / ENCODER)
    tokenizer.save_pretrained(trial.folder / ENCODER)

    origin = f"{Path(settings.encoder).name}@{checkpoint.revision}"
    config = Config(trial.classes, origin, settings.window, settings.network)
    neural = assemble(config, lambda: deepcopy(pretrained), tokenizer, trial.device)
    if settings.transfer and trial.source:
        ((signal, classes),) = trial.classes.items()
        if len(trial.source.levels) != classes:
            raise InputError(
                f"{settings.transfer.role} has {len(trial.source.levels)} levels, and {signal} {classes}: "
                f"""merge labels as in --set 'data.of.{settings.transfer.role}.levels=[0,[1,2],3]'"""
            )
        rate = settings.transfer.learning_rate or settings.schedule.learning_rate
        first = replace(settings, schedule=replace(settings.schedule, learning_rate=rate))
        _tune(neural, {signal: trial.source}, first, trial, "transfer")
    _tune(neural, trial.tasks, settings, trial, "fine-tuning")
    neural.save(trial.folder)
    return config


def _tune(neural: Neural, tasks: Mapping[str, Task], settings: Settings, trial: Trial, title: str) -> None:
    named = dict(neural.network.named_parameters())
    shared = [named.pop(name) for name in list(named) if name.startswith("encoder.")]
    for parameter in shared:
        parameter.requires_grad = settings.encoder_rate > 0
    rate = settings.schedule.learning_rate * settings.encoder_rate
    groups: list[dict[str, Any]] = [{"params": shared, "lr": rate}, {"params": list(named.values())}]
    dense = [named[name] for signal in tasks if (name := f"branches.{signal}.dense.weight") in named]

    def penalty() -> torch.Tensor:
        return (
            settings.penalty * torch.stack([(weight.abs() + weight.square()).sum() for weight in dense]).sum()
        )

    fit_neural(neural, tasks, settings, trial, title, groups, penalty if settings.penalty and dense else None)
