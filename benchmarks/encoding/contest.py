"""Times contenders in turn on one workload, and prints a Markdown table."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from benchmarks.encoding.workloads import Workload

LEAST_COSINE = 0.99

Contender = Callable[[Workload], np.ndarray | None]  # returns each segment's vector, if that is its result


@dataclass
class Result:
    rates: list[float] = field(default_factory=list)  # posts a second, in each round
    vectors: np.ndarray | None = None

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)


def race(contenders: Mapping[str, Contender], workload: Workload, rounds: int) -> dict[str, Result]:
    """Warm each contender up, then interleave them, so that a slow minute is shared."""
    results = {name: Result() for name in contenders}
    for contender in contenders.values():
        contender(
            Workload("", workload.posts[:2], workload.texts[:2], workload.pieces[:2], workload.lengths[:2])
        )
    for _ in range(rounds):
        for name, contender in contenders.items():
            time.sleep(0.05)  # the last contender's threads stop spinning
            start = time.perf_counter()
            results[name].vectors = contender(workload)
            results[name].rates.append(len(workload.posts) / (time.perf_counter() - start))
    return results


def cosines(vectors: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return (vectors * reference).sum(1) / np.linalg.norm(vectors, axis=1) / np.linalg.norm(reference, axis=1)


def print_results(workload: Workload, results: Mapping[str, Result], reference: np.ndarray) -> None:
    """The last result is ours. `reference` holds the float32 vectors of the first segments, or of all."""
    posts, tokens = len(workload.posts), sum(workload.lengths)
    ours = list(results.values())[-1].rate
    print(f"\n{workload.name}: {posts:,} posts, {tokens / posts:.0f} tokens a post\n")
    print("| | posts/s (slowest to fastest) | ours is | cosine, mean | worst |\n|---|---|---|---|---|")
    for name, result in results.items():
        fidelity = " | "
        if result.vectors is not None:
            values = cosines(result.vectors[: len(reference)], reference)
            verdict = "" if values.min() >= LEAST_COSINE else " (fails)"
            fidelity = f"{values.mean():.5f} | {values.min():.5f}{verdict}"
        spread = f"{min(result.rates):,.1f} to {max(result.rates):,.1f}"
        print(
            f"| {name} | {result.rate:,.1f} ({spread}) | {ours / result.rate:.2f}x | {fidelity} |", flush=True
        )
