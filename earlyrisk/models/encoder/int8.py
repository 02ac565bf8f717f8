"""Projections in int8. Each token has its own scale, so no result depends on the rest of the batch."""

from collections.abc import Iterable, Sequence
from math import ceil

import numpy as np

from earlyrisk.models.encoder.graph import CONTRIB, Graph
from earlyrisk.models.encoder.weights import Affine, round_weights, steady_product

# Invented text, which shows where an encoder's activations are large. It sets no limit: nothing is clipped.
SAMPLE_TEXTS = (
    "Honestly, I don't know what to do anymore. My sister called last night (around 11:30) and we talked "
    "for two hours about work, money and Mom's health; it didn't help much. Has anyone else felt like this?",
    "The committee published its report in March 2019, noting that prices had risen by 4.5% across the "
    "region. You should install the update, restart the server, and check the logs before Friday.",
    "we went hiking with the dog cooked pasta and watched a terrible movie... but now im tired sad and "
    "scared of tomorrows exam",
    "lol that's amazing!! thanks @user :)",
    *("", "ok", "Yes.", "why", "Thank you!", "same here", "what?", "help me", "no way haha", "好的 😀 да"),
)

_OUTLIER_SHARE = 1 / 48  # of the encoder's width: so many input channels of each projection stay in float32
_SMOOTHING = 0.6  # the share of the other channels' imbalance that moves into the weights
_GELU_MINIMUM = -0.171
_GELU_ZERO = 20  # GELU is barely negative, so nearly all of a byte's range goes to its positive side


class Int8:
    gelu = "tanh"  # faster, and its error is far below one step of int8

    def __init__(self, samples: Iterable[np.ndarray]) -> None:
        """Take each projection's inputs [tokens, channels] on `SAMPLE_TEXTS`, in the order of the calls."""
        self._samples = iter(samples)

    def project(self, graph: Graph, source: str, affines: Sequence[Affine], after_gelu: bool) -> list[str]:
        samples = next(self._samples)
        outliers, gains = _balance(samples, affines, smooth=not after_gelu)
        inverse = np.divide(1, gains, out=np.zeros_like(gains), where=gains > 0)
        mean = samples.mean(0) * gains

        rows, scales, zero = _quantise(graph, graph.add("Mul", source, gains), after_gelu)
        kept = graph.add("Gather", source, outliers, axis=2)
        kept_and_one = graph.add("Pad", kept, np.array([0, 0, 0, 0, 0, 1]), np.array(1, np.float32))
        outputs = []  # each is the int8 product, plus a float32 one for the outliers and the bias
        for weight, bias in affines:
            ideal = np.multiply(weight.T, inverse[:, None], order="C")
            rounded, steps = round_weights(ideal)
            drift = steady_product(mean, ideal - rounded * steps)  # what rounding takes from a mean token
            rest = graph.add("MatMul", kept_and_one, np.vstack([weight.T[outliers], bias + drift]))
            bulk = graph.add("MatMulIntegerToFloat", rows, rounded, scales, steps, zero, domain=CONTRIB)
            outputs.append(graph.add("Add", bulk, rest))
        return outputs


def _balance(samples: np.ndarray, affines: Sequence[Affine], smooth: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the outlier channels, and a gain for each channel that evens the rest out (0 for an outlier).

    The first idea is from LLM.int8 (Dettmers et al. 2022), the second from SmoothQuant (Xiao et al. 2023).
    """
    peaks = np.abs(samples).max(0)
    sizes = np.abs(np.concatenate([affine.weight for affine in affines]))
    outliers = np.sort(np.argsort(-peaks * sizes.max(0))[: ceil(min(sizes.shape) * _OUTLIER_SHARE)])
    gains = np.ones_like(peaks)
    if smooth:
        gains = ((sizes.mean(0) + 1e-6) / (peaks.clip(np.quantile(peaks, 0.1)) + 1e-6)) ** _SMOOTHING
    gains[outliers] = 0
    return outliers, gains.astype(np.float32)


def _quantise(graph: Graph, source: str, after_gelu: bool) -> tuple[str, str, np.ndarray]:
    """Return each token's channels as bytes, its scale, and the byte that stands for zero."""
    zero, least = (_GELU_ZERO, -_GELU_MINIMUM / _GELU_ZERO) if after_gelu else (128, 1e-12)
    peaks = graph.add("ReduceMax", source if after_gelu else graph.add("Abs", source), np.array([2]))
    scales = graph.add("Div", peaks, np.array(255 - zero, np.float32))
    scales = graph.add("Max", scales, np.array(least, np.float32))
    flat = graph.add("Reshape", scales, np.array([-1]))
    zeros = graph.add("Expand", np.array(zero, np.uint8), graph.add("Shape", flat))
    rows = graph.add("QuantizeLinear", graph.add("Flatten", source, axis=2), flat, zeros, axis=0)
    return graph.add("Reshape", rows, graph.add("Shape", source)), scales, np.array(zero, np.uint8)
