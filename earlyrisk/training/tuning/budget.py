"""The policy that keeps false alarms under a rate: a conformal bound on each control's highest score."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from msgspec import Struct
from scipy.stats import binom

from earlyrisk.errors import InputError
from earlyrisk.monitor.policies import Policy
from earlyrisk.training.tuning.reach import between, reaches, with_threshold

MARGIN = 1e-3  # the most that a threshold stands above the control that sets it


class Budget(Struct, frozen=True):
    """A new control is ever alerted with probability `rate` at most.

    That holds on average over samples of controls or, with `confidence`, for that share of samples.
    """

    rate: float
    confidence: float | None = None

    def __post_init__(self) -> None:
        for name, value in (("--false-alarm-rate", self.rate), ("--confidence", self.confidence)):
            if value is not None and not 0 < value < 1:
                raise InputError(f"{name} is {value:g}; it must lie between 0 and 1, as 0.05 does for 5%")

    @property
    def fewest_controls(self) -> int:
        if self.confidence is None:
            return math.ceil(1 / Fraction(str(self.rate))) - 1
        return math.ceil(math.log1p(-self.confidence) / math.log1p(-self.rate))

    def allowed(self, controls: int) -> int:
        """Return how many of the controls may stay above the threshold."""
        if self.confidence is None:
            return math.floor(Fraction(str(self.rate)) * (controls + 1)) - 1
        return int((binom.cdf(np.arange(controls), controls, self.rate) <= 1 - self.confidence).sum()) - 1

    def policy(self, shape: Policy, controls: Sequence[np.ndarray]) -> Policy:
        allowed = self.allowed(len(controls))
        if allowed < 0:
            raise InputError(
                f"too few controls: this false-alarm rate needs {self.fewest_controls} that the model "
                f"was not fitted on, and there are {len(controls)}"
            )
        highest = np.sort([reach.max(initial=-np.inf) for reach in reaches(shape, controls)])
        level = max(0.0, float(highest[-1 - allowed]))
        if level >= 1:
            raise InputError(
                f"no threshold keeps this rate: {(highest >= 1).sum()} of {len(controls)} controls alert "
                f"even at 1 under {shape}. Choose another --policy or a higher rate"
            )
        above = float(highest[highest > level].min(initial=1))
        return with_threshold(shape, between(level, min(above, level + MARGIN)))
