"""Check a GPU's results against the CPU's, then race it against sentence-transformers in float16.

python -m benchmarks.encoding.cuda tweets=PATH reddit=PATH long=PATH [--encoder NAME]

It exits with status 1 if a check fails.
"""

import argparse
import sys

import numpy as np
import torch
from msgspec.structs import replace

from benchmarks.encoding import workloads
from benchmarks.encoding.contest import cosines, print_results, race
from benchmarks.encoding.torch_peers import sentence_transformers
from earlyrisk.models.encoder import Encoder, load_encoder
from earlyrisk.models.encoder.checkpoint import find_checkpoint

CHECKED_POSTS = 100
LEAST_COSINE = 0.999
SPARE_BYTES = 96 * 2**20


def check(encoder: Encoder, texts: list[str], reference: np.ndarray) -> bool:
    """Print how close each way of running on the GPU comes to float32 on the CPU."""
    ways = {
        "float16": encoder.embed(texts).vectors,
        "float16, one post at a time": np.concatenate([encoder.embed([text]).vectors for text in texts]),
        "float32": load_encoder(replace(encoder.spec, exact=True), encoder.device).embed(texts).vectors,
        "float16, short of memory": _short_of_memory(load_encoder(encoder.spec, encoder.device), texts),
    }
    worst = {way: cosines(vectors, reference).min() for way, vectors in ways.items()}
    for way, cosine in worst.items():
        print(f"{way}: worst cosine {cosine:.6f}")
    return all(cosine >= LEAST_COSINE for cosine in worst.values())


def _short_of_memory(encoder: Encoder, texts: list[str]) -> np.ndarray:
    """Embed many copies under a cap on memory that a full batch passes, and return the first copy."""
    count, before = len(encoder.embed(texts).vectors), encoder.network.batch_tokens
    torch.cuda.empty_cache()
    total = torch.cuda.mem_get_info()[1]
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + SPARE_BYTES) / total)
    vectors = encoder.embed(texts * 50).vectors
    torch.cuda.set_per_process_memory_fraction(1.0)
    print(f"short of memory, batches went from {before:,} to {encoder.network.batch_tokens:,} tokens")
    if encoder.network.batch_tokens == before:
        sys.exit("the GPU never ran out of memory, so that path was not checked")
    return vectors[:count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    workloads.add_arguments(parser, tokens=300_000)
    arguments = parser.parse_args()
    # cuDNN's attention builds a plan for each new shape, which would slow the peer on posts of any length.
    torch.backends.cuda.enable_cudnn_sdp(False)
    encoder = load_encoder(workloads.encoder_spec(arguments), "cuda")
    on_cpu = load_encoder(replace(encoder.spec, exact=True), "cpu")
    folder = find_checkpoint(encoder.spec).folder
    contenders = {
        f"sentence-transformers, float16, batches of {batch}": sentence_transformers(
            folder, "cuda", torch.float16, batch
        )
        for batch in (32, 256, 1024)
    }
    contenders["earlyrisk, to embeddings"] = lambda workload: encoder.embed(workload.texts).vectors

    print(f"{encoder.spec.name} on {torch.cuda.get_device_name()}, torch {torch.__version__}")
    passed = True
    for argument in arguments.posts:
        workload = workloads.sample(argument, encoder, arguments.tokens)
        texts = workload.texts[:CHECKED_POSTS]
        reference = on_cpu.embed(texts).vectors
        print_results(workload, race(contenders, workload, arguments.rounds), reference)
        print()
        passed &= check(encoder, texts, reference)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
