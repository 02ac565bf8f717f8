import numpy as np
import pytest
from onnx import TensorProto

from earlyrisk.models.encoder import EncoderSpec, load_encoder
from earlyrisk.models.encoder.graph import INPUT, Graph
from earlyrisk.models.encoder.int8 import Int8
from earlyrisk.models.encoder.weights import Affine, round_weights


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def error(samples, inputs, after_gelu=False):
    """Return the size of each token's error through one int8 projection."""
    affine, graph = Affine(normal(0, 96, 96), normal(1, 96)), Graph()
    outputs = Int8([samples]).project(graph, INPUT, [affine], after_gelu)
    (result,) = graph.session(outputs, threads=1).run(None, {INPUT: inputs[None]})
    difference = result[0] - (inputs @ affine.weight.T + affine.bias)
    return np.linalg.norm(difference, axis=1)


@pytest.mark.parametrize("inputs", [2, 97, 384])
def test_the_largest_bytes_saturate_nothing_on_this_cpu(inputs):
    rounded, _ = round_weights(
        np.hstack([normal(0, inputs, 64), np.ones((inputs, 1)), -np.ones((inputs, 1))])
    )
    wide = rounded.astype(int)
    assert np.abs(wide[:-1:2] + wide[1::2]).max() * 255 < 2**15
    graph = Graph()
    product = graph.add("MatMulInteger", graph.add("Cast", INPUT, to=TensorProto.UINT8), rounded)
    session = graph.session([graph.add("Cast", product, to=TensorProto.FLOAT)], threads=1)
    for rows in (1, 7):
        (result,) = session.run(None, {INPUT: np.full((1, rows, inputs), 255, np.float32)})
        assert (result == 255 * wide.sum(0)).all()


def test_an_outlier_channel_costs_the_others_nothing():
    loud = np.where(np.arange(96) == 5, 300, 1).astype(np.float32)
    plain = error(normal(2, 50, 96), normal(3, 20, 96)).mean()
    assert error(normal(2, 50, 96) * loud, normal(3, 20, 96) * loud).mean() < 1.2 * plain


@pytest.mark.parametrize("after_gelu", [False, True])
@pytest.mark.parametrize("size", [0, 1, 1000])
def test_inputs_far_from_the_samples_are_not_clipped(size, after_gelu):
    inputs = (normal(3, 20, 96) * size).clip(min=-0.17 if after_gelu else None)
    assert error(normal(2, 50, 96), inputs, after_gelu).max() < 0.1 + 2 * size


def test_a_real_encoder_stays_close_to_float32():
    """Trained weights have outliers that random ones lack, and the shortest posts feel them most."""
    texts = ["", "no", "...", "good night", "আমি ভালো নেই", "I missed the bus again, so I walked home. " * 30]
    name = "sentence-transformers/all-MiniLM-L6-v2"
    fast, exact = (
        load_encoder(EncoderSpec(name, exact=e), "cpu").embed(texts).vectors for e in (False, True)
    )
    cosines = (fast * exact).sum(1) / np.linalg.norm(fast, axis=1) / np.linalg.norm(exact, axis=1)
    assert cosines.min() > 0.997
