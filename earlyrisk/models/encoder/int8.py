"""Projections in int8. A token's bytes follow from that token alone, whatever else is in the batch."""

from collections.abc import Iterable, Sequence
from functools import cache
from math import isqrt
from typing import NamedTuple

import numpy as np
from openvino import Model
from openvino import opset13 as ops

from earlyrisk.models.encoder.graph import LANES, Node, Source, compile_graph, constant, reshape
from earlyrisk.models.encoder.weights import Affine, steady_product

# Invented text, which shows where an encoder's activations are large.
SAMPLE_TEXTS = (
    "Honestly, I don't know what to do anymore. My sister called last night (around 11:30) and we talked "
    "for two hours about work, money and Mom's health; it didn't help much. Has anyone else felt like this?",
    "The committee published its report in March 2019, noting that prices had risen by 4.5% across the "
    "region. You should install the update, restart the server, and check the logs before Friday.",
    "we went hiking with the dog cooked pasta and watched a terrible movie... but now im tired sad and "
    "scared of tomorrows exam",
    '"You never listen," she said, and he left without a word. They had been married for 12 years... '
    "Why do people stay? I can't sleep, I hate my job, and nobody would notice if I wasn't there.",
    "EDIT: OMG you guys are the BEST #blessed - GPA 3.8/4.0, $20k a year [see table] *sigh* => x_y = f(2); "
    "the GP prescribed 50mg of sertraline in São Paulo, lmao idk",
    "Students who apply early are usually admitted, but it depends on the school and on your essays. Good "
    "luck! If it doesn't work out, there will be other chances, and your friends still love you.",
    *("lol that's amazing!! thanks @user :)", "no " * 12, "hahaha!!!!!!!! ...", "nie wiem, je ne sais pas"),
    *("", "ok", "Yes.", "why", "Thank you!", "same here", "what?", "help me", "no way haha", "好的 😀 да"),
)

_SPREADS = 5  # a fixed range reaches so many typical standard deviations to each side,
_MARGIN = 1.3  # or so much further than the channel's samples do
_GELU_MINIMUM = -0.171
_GELU_ZERO = 26  # GELU is barely negative, so nearly all of a byte's range goes to its positive side
_GELU_LOUD = 5  # a channel whose samples go higher is turned down to this
_COPIES = 24  # one more input for so many channels
_LIMIT = 126  # of a weight, and of two neighbours' sum, before rounding adds up to 2


class _Bytes(NamedTuple):
    """A channel's value is `rows * steps * scales + offsets`."""

    rows: Node
    steps: np.ndarray  # by channel
    offsets: np.ndarray
    scales: Node | None  # by token


class Int8:
    def __init__(self, samples: Iterable[np.ndarray]) -> None:
        """Take each projection's inputs [tokens, channels] on `SAMPLE_TEXTS`, in the order of the calls."""
        self._samples = iter(samples)

    def project(self, rows: Node, affines: Sequence[Affine], source: Source) -> list[Node]:
        samples = next(self._samples)
        rows, steps, offsets, scales = (
            _in_fixed_ranges(rows, samples) if source == "norm" else _by_token(rows, samples, source)
        )
        loudness = steps * np.max([np.abs(affine.weight).max(0) for affine in affines], 0)
        channels, shares, nudges = _copies(loudness, 0 if source == "attention" else len(steps) // _COPIES)
        if len(channels) > len(steps):
            rows = ops.concat([rows, ops.gather(rows, channels[len(steps) :], 2)], 2)
        mean = ((samples.mean(0) - offsets) / steps)[channels]
        outputs = []
        for weight, bias in affines:
            ideal = weight.take(channels, 1) * (steps[channels] * shares)
            rounded, sizes = round_weights(ideal, nudges)
            drift = steady_product(ideal - rounded * sizes, mean)  # what rounding takes from a mean token
            product = (_convolve if _lacks_dot_products() else _multiply)(rows, rounded, sizes)
            scaled = product if scales is None else ops.multiply(product, scales)
            outputs.append(ops.add(scaled, bias + drift + steady_product(weight, offsets)))
        return outputs


def round_weights(weight: np.ndarray, nudges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the int8 form of `weight` [outputs, inputs], and the size of each output's step.

    Without VNNI, x86 multiplies the weights of two neighbouring inputs by bytes of up to 255, and adds the
    products in 16 bits that saturate. Keeping each such pair's sum within 128 prevents that, and keeps most
    of the bit that the usual remedy, 7-bit weights, would lose.
    """
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    sizes = np.maximum(np.abs(weight).max(1), np.abs(pairs).max(1)).clip(min=1e-12)[:, None] / _LIMIT
    return np.rint(weight / sizes + nudges).astype(np.int8), sizes


def _multiply(rows: Node, rounded: np.ndarray, sizes: np.ndarray) -> Node:
    return ops.matmul(rows, _restore(rounded, sizes), False, True)


def _convolve(rows: Node, rounded: np.ndarray, sizes: np.ndarray) -> Node:
    """The same product, with each token as a pixel. A kernel reads the weights once for each image."""
    ones, zeros, side = [1, 1], [0, 0], isqrt(LANES)
    # Pooling one pixel changes no value. But OpenVINO then keeps a pixel's channels together, as rows do,
    # so that making the images and taking them apart are plain copies.
    tiles = ops.max_pool(reshape(rows, -1, LANES * rounded.shape[1], 1, 1), ones, ones, zeros, zeros, ones)
    images = ops.depth_to_space(tiles.output(0), "blocks_first", side)
    kernels = _restore(rounded[..., None, None], sizes[..., None, None])
    product = ops.convolution(images, kernels, ones, zeros, zeros, ones)
    return reshape(ops.space_to_depth(product, "blocks_first", side), 1, -1, len(rounded))


def _restore(rounded: np.ndarray, sizes: np.ndarray) -> Node:
    """OpenVINO computes in int8 where it finds weights in this form, and rows that `_round` made."""
    return ops.multiply(ops.convert(constant(rounded), np.float32), sizes)


@cache
def _lacks_dot_products() -> bool:
    """With AVX2 alone, OpenVINO multiplies bytes in a generic kernel, but convolves them twice as fast."""
    rows = ops.parameter([1, 64, 64], np.float32)
    product = _multiply(_round(rows, 0, 255), np.eye(64, dtype=np.int8), np.ones((64, 1), np.float32) / 2)
    nodes = compile_graph(Model([product], [rows]), 1, halves=False).get_runtime_model().get_ops()
    return any(node.get_rt_info()["primitiveType"].astype(str).startswith("jit_gemm") for node in nodes)


def _in_fixed_ranges(rows: Node, samples: np.ndarray) -> _Bytes:
    """Normalised states are all of one length, so each channel can keep one range for every token."""
    middle, least = np.median(samples, 0), _SPREADS * np.median(samples.std(0)) + 1e-6
    length = samples.shape[1] ** 0.5  # which no channel can exceed
    lows = (middle - ((middle - samples.min(0)) * _MARGIN).clip(min=least)).clip(min=-length)
    highs = (middle + ((samples.max(0) - middle) * _MARGIN).clip(min=least)).clip(max=length)
    steps = (highs - lows) / 255
    return _Bytes(_round(ops.multiply(ops.subtract(rows, lows), 1 / steps), 0, 255), steps, lows, None)


def _by_token(rows: Node, samples: np.ndarray, source: Source) -> _Bytes:
    """Other activations have no bound, so each token is divided by its own largest."""
    steps, lowest, least = np.ones_like(samples[0]), -128 / 127, 1e-6
    if source == "gelu":
        steps, lowest = (samples.max(0) / _GELU_LOUD).clip(min=1), -_GELU_ZERO / (255 - _GELU_ZERO)
        rows, least = ops.multiply(rows, 1 / steps), _GELU_MINIMUM / lowest
    peaks = ops.reduce_max(rows if source == "gelu" else ops.abs(rows), np.array([2]), True)
    scales = ops.maximum(peaks, np.float32(least))
    return _Bytes(_round(ops.divide(rows, scales), lowest, 1), steps, np.zeros_like(steps), scales)


def _round(rows: Node, lowest: float, highest: float) -> Node:
    ends = np.float32(lowest), np.float32(highest)
    return ops.fake_quantize(rows, *ends, *ends, 256)


def _copies(loudness: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Share each loud channel's weight among copies of it, so that it does not coarsen the others' weights.

    Return each input's channel, its share of the weight, and a nudge which makes the copies' rounded
    weights add up to the rounded whole. The idea is outlier channel splitting (Zhao et al. 2019).
    """
    channels, earlier, counts = list(range(len(loudness))), [0] * len(loudness), np.ones(len(loudness), int)
    for _ in range(count):
        loudest = int(np.argmax(loudness / counts))
        channels.append(loudest)
        earlier.append(counts[loudest])
        counts[loudest] += 1
    shares = 1 / counts[channels].astype(np.float32)
    return np.array(channels), shares, (np.array(earlier, np.float32) + 0.5) * shares - 0.5
