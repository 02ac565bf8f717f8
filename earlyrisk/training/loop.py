"""The one training loop: seeded, mixed-precision on CUDA, stopped early, and resumed after a kill."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from earlyrisk.errors import InputError
from earlyrisk.progress import progress
from earlyrisk.training.schedule import Schedule

Batch = TypeVar("Batch")


def fit(
    network: torch.nn.Module,
    batches: Callable[[np.random.Generator], Sequence[Batch]],
    loss: Callable[[Batch], torch.Tensor],
    schedule: Schedule,
    *,
    seed: int,
    validate: Callable[[], float] | None = None,
    checkpoint: Path | None = None,
    groups: Sequence[dict[str, Any]] | None = None,
    title: str = "training",
) -> list[float]:
    """Train a network on its own device, and return the validation loss of each epoch.

    `batches` draws one epoch, always of the same length. The network ends in evaluation mode, with the
    weights of the epoch whose `validate()` was lowest. `groups` are the optimiser's parameter groups.
    """
    torch.manual_seed(seed)
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    state = _State(network, groups or [{"params": trained}], schedule, checkpoint)
    rates = [group["lr"] for group in state.optimizer.param_groups]
    state.resume()
    per_epoch = len(batches(np.random.default_rng(seed)))
    with progress(title, schedule.epochs * per_epoch) as advance:
        advance(state.step)
        while state.epoch < schedule.epochs and not _out_of_patience(state.losses, schedule.patience):
            network.train()
            for batch in batches(np.random.default_rng([seed, state.epoch]))[
                state.step - state.epoch * per_epoch :
            ]:
                for group, rate in zip(state.optimizer.param_groups, rates, strict=True):
                    group["lr"] = rate * schedule.rate(state.step, per_epoch)
                with state.autocast():
                    value = loss(batch)
                state.descend(value, trained)
                advance(1)
            network.eval()
            if not torch.stack([parameter.isfinite().all() for parameter in trained]).all():
                raise InputError(f"{title} diverged in epoch {state.epoch + 1}: lower schedule.learning_rate")
            with torch.no_grad(), state.autocast():
                state.end_epoch(validate() if validate else None)
    network.load_state_dict(state.best, strict=False)
    network.eval()
    return state.losses


def _out_of_patience(losses: Sequence[float], patience: int | None) -> bool:
    return bool(losses and patience and len(losses) - 1 - np.argmin(losses) >= patience)


class _State:
    """All that changes while training, so that a resumed run ends with the same weights."""

    def __init__(
        self,
        network: torch.nn.Module,
        groups: Sequence[dict[str, Any]],
        schedule: Schedule,
        path: Path | None,
    ) -> None:
        self.network, self.schedule, self.path = network, schedule, path
        self.device = next(network.parameters()).device
        self.cuda = self.device.type == "cuda"
        # Only float16 has too little range for unscaled gradients.
        self.float16 = self.cuda and not torch.cuda.is_bf16_supported(including_emulation=False)
        if self.cuda:
            torch.backends.cuda.enable_cudnn_sdp(False)  # it builds a new kernel for every batch length
        self.scaler = torch.amp.GradScaler(enabled=self.float16)
        self.optimizer = torch.optim.AdamW(
            groups, lr=schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )
        self.step = self.epoch = 0
        self.losses: list[float] = []
        self.best: dict[str, torch.Tensor] = {}
        self.saved_at = time.monotonic()

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.float16 if self.float16 else torch.bfloat16, self.cuda)

    def descend(self, loss: torch.Tensor, parameters: Sequence[torch.Tensor]) -> None:
        self.scaler.scale(loss).backward()
        if self.schedule.clip:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(parameters, self.schedule.clip)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        self.step += 1
        if self.path and time.monotonic() - self.saved_at >= self.schedule.checkpoint_seconds:
            self._save(self.path)

    def end_epoch(self, loss: float | None) -> None:
        self.epoch += 1
        if loss is None:
            return
        if loss < min(self.losses, default=math.inf):
            self.best = {name: value.detach().clone() for name, value in self._changing().items()}
        self.losses.append(loss)

    def resume(self) -> None:
        if not (self.path and self.path.exists()):
            return
        saved = torch.load(self.path, map_location="cpu", weights_only=True)
        self.network.load_state_dict(saved["network"], strict=False)
        self.optimizer.load_state_dict(saved["optimizer"])
        self.step, self.epoch, self.losses, self.best = saved["progress"]
        torch.set_rng_state(saved["random"])
        if self.cuda and saved["cuda_random"] is not None:
            torch.cuda.set_rng_state(saved["cuda_random"], self.device)
        if saved["scaler"]:
            self.scaler.load_state_dict(saved["scaler"])

    def _changing(self) -> dict[str, torch.Tensor]:
        frozen = {name for name, weight in self.network.named_parameters() if not weight.requires_grad}
        return {name: value for name, value in self.network.state_dict().items() if name not in frozen}

    def _save(self, path: Path) -> None:
        saved = {
            "network": self._changing(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
            "progress": (self.step, self.epoch, self.losses, self.best),
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state(self.device) if self.cuda else None,
        }
        partial = path.with_suffix(".partial")
        torch.save(saved, partial)
        partial.replace(path)
        self.saved_at = time.monotonic()
