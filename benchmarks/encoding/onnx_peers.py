"""The exported model on ONNX Runtime, with every help that we know.

sentence-transformers' own ONNX backend needs transformers 4. These peers export, optimise and quantise as it
does, and then get our scheduling too: no padding, and one single-threaded call for each core.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModel, AutoTokenizer

from benchmarks.encoding.contest import Contender
from benchmarks.encoding.workloads import Workload
from earlyrisk.models.encoder.cpu import BATCH_TOKENS, thread_count


class _MeanPooled(torch.nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(folder, attn_implementation="eager")

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=ids).last_hidden_state.mean(1)


def onnx_peers(folder: Path, scratch: Path, seven_bits: bool) -> dict[str, Contender]:
    """`seven_bits` is for CPUs without VNNI, on which ONNX Runtime's 8-bit weights saturate."""
    exported = _export(folder, scratch / "float32.onnx")
    fragile = [
        node.name
        for node in onnx.load(exported).graph.node
        if node.name.endswith("output/dense/MatMul") and "attention" not in node.name
    ]
    peers = {"ONNX float32": _runner(folder, exported, BATCH_TOKENS)}
    for name, kept in {"ONNX int8": [], "ONNX int8, feed-forward outputs in float32": fragile}.items():
        quantize_dynamic(
            exported,
            scratch / "int8.onnx",
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=seven_bits,
            nodes_to_exclude=kept,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )
        # It takes one scale for a whole call, so only segments that run alone are independent of the batch.
        peers[name] = _runner(folder, scratch / "int8.onnx", batch_tokens=1)
    return peers


def _export(folder: Path, path: Path) -> Path:
    example = (torch.ones(2, 9, dtype=torch.long),)
    model = _MeanPooled(folder).eval()
    torch.onnx.export(model, example, path, dynamo=False, input_names=["ids"], dynamic_axes={"ids": [0, 1]})
    options = FusionOptions("bert")
    options.enable_gelu_approximation = True
    options.enable_skip_layer_norm = False  # slower than its parts
    optimize_model(str(path), optimization_options=options, opt_level=0).save_model_to_file(str(path))
    return path


def _runner(folder: Path, path: Path, batch_tokens: int) -> Contender:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    pool = ThreadPoolExecutor(thread_count())

    def embed(workload: Workload) -> np.ndarray:
        ids = tokenizer(workload.segments)["input_ids"]
        order = sorted(range(len(ids)), key=lambda index: -len(ids[index]))
        batches = []
        for length, equal in groupby([ids[index] for index in order], len):
            rows, size = np.array(list(equal)), max(1, batch_tokens // length)
            batches += np.split(rows, range(size, len(rows), size))
        vectors = pool.map(lambda batch: session.run(None, {"ids": batch})[0], batches)
        return np.concatenate(list(vectors))[np.argsort(order)]

    return embed
