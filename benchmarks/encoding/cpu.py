"""Race the CPU path against its peers, on the same encoder, cores and posts.

python -m benchmarks.encoding.cpu tweets=PATH reddit=PATH long=PATH [--encoder NAME]
"""

import argparse
import tempfile
from pathlib import Path

import torch

from benchmarks.encoding import workloads
from benchmarks.encoding.contest import print_results, race
from benchmarks.encoding.exported_peers import onnx_peers, openvino_peers
from benchmarks.encoding.ours import ToAlerts
from benchmarks.encoding.torch_peers import sentence_transformers, stock
from earlyrisk.models.encoder import load_encoder
from earlyrisk.models.encoder.checkpoint import find_checkpoint
from earlyrisk.models.encoder.cpu import thread_count

STOCK = "transformers, once a post"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    workloads.add_arguments(parser, tokens=100_000)
    arguments = parser.parse_args()
    torch.set_num_threads(thread_count())
    encoder = load_encoder(workloads.encoder_spec(arguments), "cpu")
    folder = find_checkpoint(encoder.spec).folder

    with tempfile.TemporaryDirectory() as scratch:
        contenders = {
            STOCK: stock(folder),
            "sentence-transformers, defaults": sentence_transformers(folder, "cpu", torch.float32),
        }
        if torch.cpu._is_avx512_bf16_supported():  # elsewhere it is emulated, and far slower than float32
            for batch in (8, 32):
                peer = sentence_transformers(folder, "cpu", torch.bfloat16, batch)
                contenders[f"sentence-transformers, bfloat16, batches of {batch}"] = peer
        contenders |= onnx_peers(folder, Path(scratch), seven_bits=not torch.cpu._is_vnni_supported())
        contenders |= openvino_peers(folder, Path(scratch))
        contenders["earlyrisk, to embeddings"] = lambda workload: encoder.embed(workload.texts).vectors
        own = f"earlyrisk {arguments.model}, to committed alerts"
        contenders[own] = to_alerts = ToAlerts(arguments.model, encoder, Path(scratch))
        if not arguments.encoder:
            contenders["earlyrisk default, to committed alerts"] = ToAlerts("default", encoder, Path(scratch))

        print(f"{encoder.spec.name} on {thread_count()} threads")
        for argument in arguments.posts:
            workload = workloads.sample(argument, encoder, arguments.tokens, to_alerts.encodes)
            results = race(contenders, workload, arguments.rounds)
            print_results(workload, results, results[STOCK].vectors)


if __name__ == "__main__":
    main()
