"""Rounds a projection's weights to int8, in a way that is safe on every CPU."""

import numpy as np

LIMIT = 127


def round_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the int8 form of `weight` [inputs, outputs], and the size of each output's step.

    Without VNNI, x86 multiplies the weights of two neighbouring inputs by bytes of up to 255, and adds the
    products in 16 bits that saturate. Keeping each such pair's sum within 128 prevents that, and keeps most
    of the bit that the usual remedy, 7-bit weights, would lose.
    """
    pairs = weight[:-1:2] + weight[1::2]
    largest = np.maximum(np.abs(weight).max(0), np.abs(pairs).max(0))
    steps = np.maximum(largest, 1e-12) / LIMIT  # rounding adds at most 1 to a pair
    return np.rint(weight / steps).astype(np.int8), steps


def steady_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return a float32 matrix product whose bits do not follow the number of threads.

    A last bit in a weight tips later roundings to int8, and so moves a score as far as int8 itself does.
    """
    return (left.astype(np.float64) @ right).astype(np.float32)
