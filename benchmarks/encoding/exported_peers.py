"""The exported model on ONNX Runtime and on OpenVINO, with every help that we know.

sentence-transformers' own backends for them need transformers 4. These peers export, optimise and quantise as
those do. OpenVINO then runs as it would there, in padded batches on all cores. Each peer also runs with a
schedule made for it: no padding, and one single-threaded call for each core.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from threading import local

import nncf
import numpy as np
import onnx
import onnxruntime
import openvino
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModel, AutoTokenizer

from benchmarks.encoding.contest import Contender
from benchmarks.encoding.workloads import Workload
from earlyrisk.models.encoder.cpu import BATCH_TOKENS, thread_count

_Embed = Callable[[np.ndarray], np.ndarray]  # [segments, length] to [segments, dim]


class _MeanPooled(torch.nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(folder, attn_implementation="eager")

    def forward(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        states = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
        return states.mean(1) if mask is None else (states * mask[..., None]).sum(1)


def onnx_peers(folder: Path, scratch: Path, seven_bits: bool) -> dict[str, Contender]:
    """`seven_bits` is for CPUs without VNNI, on which ONNX Runtime's 8-bit weights saturate."""
    exported, options = str(_export(folder, scratch / "float32.onnx", "ids")), FusionOptions("bert")
    options.enable_gelu_approximation = True
    options.enable_skip_layer_norm = False  # slower than its parts
    optimize_model(exported, optimization_options=options, opt_level=0).save_model_to_file(exported)
    fragile = [
        node.name
        for node in onnx.load(exported).graph.node
        if node.name.endswith("output/dense/MatMul") and "attention" not in node.name
    ]
    peers = {"ONNX float32": _scheduled(folder, _session(exported), BATCH_TOKENS)}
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
        peers[name] = _scheduled(folder, _session(scratch / "int8.onnx"), batch_tokens=1)
    return peers


def _export(folder: Path, path: Path, *inputs: str) -> Path:
    example = tuple(1 - torch.eye(2, 9, dtype=torch.long) for _ in inputs)  # as a mask, it hides something
    model = _MeanPooled(folder).eval()
    axes = {name: [0, 1] for name in inputs}
    torch.onnx.export(model, example, path, dynamo=False, input_names=list(axes), dynamic_axes=axes)
    return path


def openvino_peers(folder: Path, scratch: Path) -> dict[str, Contender]:
    """OpenVINO's defaults compute in bfloat16 where the CPU has it."""
    padded = _export(folder, scratch / "padded.onnx", "ids", "mask")
    plain = openvino.Core().read_model(_export(folder, scratch / "plain.onnx", "ids"))
    compressed = nncf.compress_weights(plain.clone())
    by_groups = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128}
    return {
        "OpenVINO, batches of 32": _padded(folder, openvino.compile_model(padded, "CPU"), 32),
        "OpenVINO, scheduled": _scheduled(folder, _streams(plain, {}), BATCH_TOKENS),
        "OpenVINO int8, scheduled": _scheduled(folder, _streams(compressed, by_groups), BATCH_TOKENS),
    }


def _session(path: Path | str) -> _Embed:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda ids: session.run(None, {"ids": ids})[0]


def _streams(model: openvino.Model, settings: dict[str, object]) -> _Embed:
    threads, own = {"NUM_STREAMS": thread_count(), "INFERENCE_NUM_THREADS": thread_count()}, local()
    compiled = openvino.compile_model(model, "CPU", settings | threads)

    def embed(ids: np.ndarray) -> np.ndarray:
        own.request = getattr(own, "request", None) or compiled.create_infer_request()
        own.request.start_async([ids])
        own.request.wait()
        return own.request.get_output_tensor().data.copy()

    return embed


def _padded(folder: Path, compiled: openvino.CompiledModel, size: int) -> Contender:
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def embed(workload: Workload) -> np.ndarray:
        segments, order, vectors = workload.segments, np.argsort(workload.lengths), []
        for batch in np.split(order, range(size, len(order), size)):
            inputs = tokenizer([segments[place] for place in batch], padding=True, return_tensors="np")
            vectors.append(compiled([inputs["input_ids"], inputs["attention_mask"]])[0])
        return np.concatenate(vectors)[np.argsort(order)]

    return embed


def _scheduled(folder: Path, run: _Embed, batch_tokens: int) -> Contender:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    pool = ThreadPoolExecutor(thread_count())

    def embed(workload: Workload) -> np.ndarray:
        ids = tokenizer(workload.segments)["input_ids"]
        order = sorted(range(len(ids)), key=lambda index: -len(ids[index]))
        batches = []
        for length, equal in groupby([ids[index] for index in order], len):
            rows, size = np.array(list(equal)), max(1, batch_tokens // length)
            batches += np.split(rows, range(size, len(rows), size))
        vectors = pool.map(run, batches)
        return np.concatenate(list(vectors))[np.argsort(order)]

    return embed
