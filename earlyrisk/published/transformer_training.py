"""Fine-tuning an encoder with a branch for each signal (Ilias and Askounis, 2023)."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import torch
from msgspec import Meta, Struct
from msgspec.structs import replace
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer

from earlyrisk.errors import InputError
from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.models.encoder.auto import encoder_of, fitting_window, load_pretrained
from earlyrisk.models.encoder.checkpoint import find_checkpoint
from earlyrisk.models.encoder.device import choose_device
from earlyrisk.models.layers import Bidirectional, mean_pool
from earlyrisk.published.neural import Neural, NeuralSettings, fit_neural
from earlyrisk.published.posts_training import Family, Trial, train_posts
from earlyrisk.published.transformer import ENCODER, Config, EncoderDesign, load_windows
from earlyrisk.training.job import Job
from earlyrisk.training.splits import Task

NewEncoder = Callable[[], Any]


class AttentionFusion(nn.Module):
    """Mix a task's own vector with the shared one, by two learned weights that sum to 1."""

    def __init__(self, width: int, hidden: tuple[int, int] = (768, 128)) -> None:
        super().__init__()
        first, second = hidden
        self.gate = nn.Sequential(
            nn.Linear(2 * width, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), nn.Linear(second, 2)
        )

    def forward(self, task: torch.Tensor, shared: torch.Tensor) -> torch.Tensor:
        weights = self.gate(torch.cat([task, shared], dim=-1)).softmax(dim=-1)
        return weights[..., :1] * task + weights[..., 1:] * shared


class Pooled(nn.Module):
    """A branch turns the shared encoder's states into one vector of its `width`."""

    def __init__(self, design: EncoderDesign, new_encoder: NewEncoder, width: int) -> None:
        super().__init__()
        self.design, self.width = design, width

    def forward(self, shared: torch.Tensor, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.pool(shared, mask)

    def pool(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return states[:, 0] if self.design.pooling == "cls" else mean_pool(states, mask)


class Stacked(Pooled):
    """A second encoder reads the first one's states in place of word embeddings."""

    def __init__(self, design: EncoderDesign, new_encoder: NewEncoder, width: int) -> None:
        super().__init__(design, new_encoder, width)
        self.encoder = new_encoder()
        self.encoder.set_input_embeddings(nn.Embedding(1, width))  # never looked up, so not worth storing

    def forward(self, shared: torch.Tensor, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.pool(self.encoder(inputs_embeds=shared, attention_mask=mask)[0], mask)


class Fused(Pooled):
    """The signal's own encoder reads the post too, and attention weighs the two vectors."""

    def __init__(self, design: EncoderDesign, new_encoder: NewEncoder, width: int) -> None:
        super().__init__(design, new_encoder, width)
        self.encoder = new_encoder()
        self.fusion = AttentionFusion(width)

    def forward(self, shared: torch.Tensor, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        own = self.encoder(input_ids=ids, attention_mask=mask)[0]
        return self.fusion(self.pool(own, mask), self.pool(shared, mask))


class Recurrent(Pooled):
    def __init__(self, design: EncoderDesign, new_encoder: NewEncoder, width: int) -> None:
        super().__init__(design, new_encoder, design.dense)
        self.recurrence = Bidirectional("gru", width, design.hidden)
        self.dense = nn.Linear(2 * design.hidden, design.dense)

    def forward(self, shared: torch.Tensor, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.dense(self.recurrence(shared, mask)[1]).relu()


BRANCHES = {"linear": Pooled, "stacked": Stacked, "fusion": Fused, "bigru": Recurrent}


class EncoderNetwork(nn.Module):
    def __init__(self, design: EncoderDesign, new_encoder: NewEncoder, classes: Mapping[str, int]) -> None:
        super().__init__()
        self.encoder = new_encoder()
        self.dropout = nn.Dropout(design.dropout)
        self.branches, self.heads = nn.ModuleDict(), nn.ModuleDict()
        for signal, count in classes.items():
            branch = BRANCHES[design.branch](design, new_encoder, self.encoder.config.hidden_size)
            self.branches[signal], self.heads[signal] = branch, nn.Linear(branch.width, count)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, signals: Sequence[str]) -> list[torch.Tensor]:
        shared = self.encoder(input_ids=ids, attention_mask=mask)[0]
        return [
            self.heads[signal](self.dropout(self.branches[signal](shared, ids, mask))) for signal in signals
        ]


def assemble(folder: Path, config: Config, new_encoder: NewEncoder, device: str | None) -> Neural:
    network = EncoderNetwork(config.network, lambda: encoder_of(new_encoder()), config.classes)
    network.to(choose_device(device))
    padding = getattr(network.encoder.config, "pad_token_id", None) or 0
    windows = load_windows(folder, fitting_window(network.encoder, config.window), config.network, padding)
    return Neural(network, windows, padding, config.classes)


def restore(folder: Path, config: Config, device: str | None) -> Neural:
    """Load a bundle to run in transformers, in float32."""
    shape = AutoConfig.from_pretrained(folder / ENCODER, trust_remote_code=False)
    new_encoder = partial(AutoModel.from_config, shape, trust_remote_code=False)
    return assemble(folder, config, new_encoder, device).restore(folder)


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
    torch.manual_seed(trial.seed)
    checkpoint = find_checkpoint(EncoderSpec(settings.encoder))
    available = checkpoint.config().get("num_hidden_layers") or checkpoint.config().get("n_layers")
    depth = settings.layers and min(settings.layers, available or settings.layers)
    pretrained = load_pretrained(checkpoint.folder, depth)
    tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder, trust_remote_code=False)
    pretrained.config.name_or_path = tokenizer.name_or_path = ""
    pretrained.config.save_pretrained(trial.folder / ENCODER)
    tokenizer.save_pretrained(trial.folder / ENCODER)

    origin = f"{Path(settings.encoder).name}@{checkpoint.revision}"
    config = Config(trial.classes, origin, settings.window, settings.network)
    neural = assemble(trial.folder, config, lambda: deepcopy(pretrained), trial.device)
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


FAMILY = Family(Settings, fit)
