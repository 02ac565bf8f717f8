"""How fast this CPU multiplies matrices, and how much multiplying a workload needs."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from onnx import TensorProto

from benchmarks.encoding.workloads import Workload
from earlyrisk.models.encoder.cpu import thread_count
from earlyrisk.models.encoder.graph import CONTRIB, INPUT, Graph

ROWS, WIDTH, CALLS = 256, 768, 40


def matrix_peak() -> float:
    """Return the int8 operations a second that ONNX Runtime reaches on all cores, with hot caches."""
    graph = Graph()
    rows = graph.add("Cast", INPUT, to=TensorProto.UINT8)
    weight = np.random.default_rng(0).integers(-64, 64, (WIDTH, WIDTH), np.int8)
    one = np.array(1, np.float32)
    products = [graph.add("MatMulIntegerToFloat", rows, weight, one, one, domain=CONTRIB) for _ in range(4)]
    session = graph.session(products, threads=1)
    inputs = {INPUT: np.ones((1, ROWS, WIDTH), np.float32)}
    calls = CALLS * thread_count()
    seconds = []
    with ThreadPoolExecutor(thread_count()) as pool:
        for _ in range(3):
            start = time.perf_counter()
            list(pool.map(lambda _: len(session.run(None, inputs)), range(calls)))
            seconds.append(time.perf_counter() - start)
    return calls * len(products) * 2 * ROWS * WIDTH**2 / min(seconds)


def operations(config: dict[str, Any], workload: Workload) -> float:
    """Count the multiplications and additions in a BERT's projections. Attention is left out."""
    dim, inner = config["hidden_size"], config["intermediate_size"]
    return 2 * config["num_hidden_layers"] * (4 * dim * dim + 2 * dim * inner) * sum(workload.lengths)
