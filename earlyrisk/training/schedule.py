"""How long and how fast a network learns. It needs no torch, so every recipe can be read without it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from earlyrisk.records import Count

Share = Annotated[float, Meta(ge=0, le=1)]


class Schedule(Struct, frozen=True, forbid_unknown_fields=True):
    epochs: Count = 10
    batch_size: Count = 32
    learning_rate: Annotated[float, Meta(gt=0)] = 1e-3
    weight_decay: Annotated[float, Meta(ge=0)] = 0.0
    decay: Literal["none", "step", "linear"] = "none"
    step_epochs: Count = 5
    step_factor: Share = 0.1
    warmup: Share = 0.0  # of all steps
    clip: Annotated[float, Meta(gt=0)] | None = None  # the gradient's greatest norm
    patience: Count | None = None  # epochs without a better validation loss
    checkpoint_seconds: Annotated[float, Meta(ge=0)] = 120

    def rate(self, step: int, steps_per_epoch: int) -> float:
        """Return the share of the learning rate that applies at a step, counted from 0."""
        total = self.epochs * steps_per_epoch
        warmup = self.warmup * total
        if step < warmup:
            return min(1.0, (step + 1) / warmup)
        if self.decay == "linear":
            return (total - step) / (total - warmup)
        if self.decay == "step":
            return self.step_factor ** (step // steps_per_epoch // self.step_epochs)
        return 1.0
