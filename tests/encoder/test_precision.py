import os
import subprocess
import sys

import numpy as np
import pytest

from earlyrisk.models.encoder import EncoderSpec, load_encoder
from earlyrisk.models.encoder.graph import LANES, Model, compile_graph, ops
from earlyrisk.models.encoder.int8 import Int8, round_weights
from earlyrisk.models.encoder.weights import Affine

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ODD_TEXTS = ["", "no", "...", "good night", "আমি ভালো নেই", "die " * 100, "x" * 190, "1234567890 " * 20]


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def error(samples, inputs, source):
    """Return the size of each token's error through one int8 projection."""
    affine, rows = Affine(normal(0, 96, 96), normal(1, 96)), ops.parameter([1, -1, 96], np.float32)
    graph = Model(Int8([samples]).project(rows, [affine], source), [rows])
    result = compile_graph(graph, 1, halves=False)([inputs[None]])[0]
    return np.linalg.norm(result[0] - affine.project(inputs), axis=1)


@pytest.mark.parametrize("inputs", [2, 97, 384])
def test_the_largest_bytes_saturate_no_pair_of_weights(inputs):
    weight = np.vstack([normal(0, 64, inputs), np.ones((1, inputs)), -np.ones((1, inputs))])
    for nudge in (-0.49, 0, 0.49):
        wide = round_weights(weight, np.full(inputs, nudge))[0].astype(int)
        assert np.abs(wide[:, :-1:2] + wide[:, 1::2]).max() * 255 < 2**15


def test_a_loud_channel_costs_the_others_little():
    samples, inputs = normal(2, 50, 96) / 3, normal(3, 2 * LANES, 96) / 3
    plain = error(samples, inputs, "norm").mean()
    samples[0, 5] = inputs[0, 5] = 9
    assert error(samples, inputs, "norm").mean() < 1.2 * plain


@pytest.mark.parametrize("source", ["attention", "gelu"])
@pytest.mark.parametrize("size", [0, 1, 1000])
def test_unbounded_inputs_far_from_the_samples_are_not_clipped(size, source):
    inputs = (normal(3, 2 * LANES, 96) * size).clip(min=-0.17 if source == "gelu" else None)
    assert error(normal(2, 50, 96), inputs, source).max() < 0.2 + 2 * size


def test_a_real_encoder_stays_close_to_float32_and_does_run_in_int8():
    """Trained weights have outliers that random ones lack, and the shortest posts feel them most."""
    fast, exact = (load_encoder(EncoderSpec(MINILM, exact=flag), "cpu") for flag in (False, True))
    ours, theirs = (encoder.embed(ODD_TEXTS).vectors for encoder in (fast, exact))
    assert (
        (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    ).min() > 0.995
    # OpenVINO falls back to float32 without a word if it does not recognise the graph.
    nodes = [node.get_rt_info() for node in fast.network._cores.compiled.get_runtime_model().get_ops()]
    products = [node for node in nodes if node["layerType"].astype(str) in ("FullyConnected", "Convolution")]
    assert {node["runtimePrecision"].astype(str) for node in products} <= {"u8", "i8"}
    assert len(products) == 36


def test_an_encoder_that_int8_spoils_runs_in_floating_point(tiny_encoder, monkeypatch, caplog):
    exact = load_encoder(EncoderSpec(str(tiny_encoder), exact=True), "cpu").embed(["a calm day"]).vectors

    def spoiled(weight, nudges):
        rounded, sizes = round_weights(weight, nudges)
        return rounded, sizes * 300

    monkeypatch.setattr("earlyrisk.models.encoder.int8.round_weights", spoiled)
    fallen = load_encoder(EncoderSpec(str(tiny_encoder)), "cpu").embed(["a calm day"]).vectors
    assert "runs in floating point" in caplog.text
    assert np.allclose(fallen, exact, atol=0.02)


@pytest.mark.parametrize("pooling", ["mean", "cls"])
@pytest.mark.parametrize("int8", [False, True])
def test_a_real_vector_is_the_same_to_the_bit_in_any_batch_and_on_any_threads(pooling, int8, monkeypatch):
    texts = [*ODD_TEXTS, *("I walked home. " * count for count in range(1, 60, 6))]
    found = []
    for threads, parts in (("2", [texts]), ("1", [[text] for text in texts])):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        encoder = load_encoder(EncoderSpec(MINILM, pooling=pooling), "cpu", int8=int8)
        found.append(np.concatenate([encoder.embed(part).vectors for part in parts]))
    assert np.array_equal(*found)


def test_without_vnni_the_vectors_are_as_close_and_as_steady():
    script = f"""
import numpy as np
from earlyrisk.models.encoder import EncoderSpec, load_encoder
fast, exact = (load_encoder(EncoderSpec({MINILM!r}, exact=flag), "cpu") for flag in (False, True))
texts = {ODD_TEXTS!r}
ours, theirs = fast.embed(texts).vectors, exact.embed(texts).vectors
assert (np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)).max() < 0.1
assert np.array_equal(ours, np.concatenate([fast.embed([text]).vectors for text in texts]))
"""
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}, check=True
    )
