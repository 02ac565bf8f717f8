"""How much a measure owes to the choice of subjects or posts: a seeded percentile bootstrap."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earlyrisk.metrics.decisions import COUNTS, Alerts, Gold, evaluate, measure, tally

RESAMPLES = 2000
_RESAMPLES_AT_ONCE = 100

Interval = tuple[float, float]
Tally = Mapping[tuple[int, ...], int]


class Difference(NamedTuple):
    """One system's measure minus another's, its 95% interval, and the two-sided p-value of no difference."""

    difference: float
    low: float
    high: float
    p: float


def intervals(alerts: Alerts, gold: Gold, *, seed: int = 0) -> dict[str, Interval]:
    """Return the 95% interval of each measure that is defined."""
    return tally_intervals(tally(gold, alerts), seed=seed)


def tally_intervals(cells: Tally, *, seed: int = 0) -> dict[str, Interval]:
    """Return `intervals` from the number of subjects of each (label, alert round)."""
    defined = {key: values[0][~np.isnan(values[0])] for key, values in _resample(cells, seed).items()}
    return {key: interval(values) for key, values in defined.items() if values.size}


def paired_test(first: Alerts, second: Alerts, gold: Gold, *, seed: int = 0) -> dict[str, Difference]:
    """Compare `first` with `second` on the same resampled subjects, in each measure that both define."""
    ours, theirs = evaluate(first, gold), evaluate(second, gold)
    result = {}
    for key, values in _resample(tally(gold, first, second), seed).items():
        gaps = values[0] - values[1]
        gaps = gaps[~np.isnan(gaps)].round(12)  # the order of a sum must not decide a sign
        if gaps.size:
            rarer_side = min(np.count_nonzero(gaps <= 0), np.count_nonzero(gaps >= 0))
            p = min(1.0, 2 * (int(rarer_side) + 1) / (gaps.size + 1))
            result[key] = Difference(ours[key] - theirs[key], *interval(gaps), p)
    return result


def _resample(cells: Tally, seed: int) -> dict[str, NDArray]:
    """Return each measure as [system, resample]."""
    filled = sorted(cell for cell, size in cells.items() if size)
    if not filled:
        return {}
    labels, *systems = np.array(filled, dtype=np.int64).T
    sizes = np.array([cells[cell] for cell in filled])
    parts = [[measure(labels, rounds, counts) for rounds in systems] for counts in draws(sizes, seed)]
    return {
        key: np.hstack([[scored[key] for scored in part] for part in parts])
        for key in parts[0][0]
        if key not in COUNTS
    }


def draws(sizes: NDArray, seed: int) -> Iterator[NDArray]:
    """Yield resampled sizes of a table's cells as [resample, cell], a few resamples at a time.

    Those in one cell are interchangeable, so drawing the cells' sizes is drawing them with replacement,
    at a cost that does not grow with their number.
    """
    random = np.random.default_rng(seed)
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        yield random.multinomial(sizes.sum(), sizes / sizes.sum(), _RESAMPLES_AT_ONCE)


def interval(values: NDArray) -> Interval:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)
