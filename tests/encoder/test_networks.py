"""Each way of running the encoder, held against stock transformers."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.models.encoder import EncoderSpec, load_encoder
from earlyrisk.models.encoder.checkpoint import find_checkpoint
from earlyrisk.models.encoder.cuda import CudaNetwork
from earlyrisk.models.encoder.embedding import load_network
from earlyrisk.models.encoder.weights import FAMILIES, arrange, name_tensors

TEXTS = ["today i feel calm", "", "sad", "the work and the day. " * 60, "day", "zq 42!", "x" * 190]


def random_model(family, folder, tokenizer_from):
    """Save a model with a head, as the hub has them, and with no weight left at a neutral 0 or 1."""
    shutil.copytree(tokenizer_from, folder, dirs_exist_ok=True)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 160}
    shape["hidden_dim" if family == "distilbert" else "intermediate_size"] = 64
    config = transformers.AutoConfig.for_model(family, max_position_embeddings=160, **shape)
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter += torch.randn_like(parameter) * 0.15
    model.save_pretrained(folder)
    return model.base_model


def stock(model, encoder, layers=-1):
    segments = encoder.segmenter.split(TEXTS)
    states = [
        model(torch.tensor([s.ids]), output_hidden_states=True).hidden_states[layers][0] for s in segments
    ]
    return np.stack([rows[0] if encoder.spec.pooling == "cls" else rows.mean(0) for rows in states])


def gpu_network(spec, exact):
    checkpoint = find_checkpoint(spec)
    weights = arrange(checkpoint.config(), name_tensors(checkpoint.tensors(), {}), spec.window, spec.layers)
    return CudaNetwork(weights, spec.pooling, "cpu", exact)


def groups(encoder):
    ids = [segment.ids for segment in encoder.segmenter.split(TEXTS)]
    return [ids[:4], ids[4:]]


def worst_error(vectors, reference):
    return (np.linalg.norm(vectors - reference, axis=1) / np.linalg.norm(reference, axis=1)).max()


@pytest.mark.parametrize(("family", "pooling"), [*[(family, "mean") for family in FAMILIES], ("bert", "cls")])
def test_every_path_matches_transformers(family, pooling, tiny_encoder, tmp_path):
    model = random_model(family, tmp_path, tiny_encoder)
    exact = load_encoder(EncoderSpec(str(tmp_path), window=10_000, pooling=pooling, exact=True), "cpu")
    fast = load_encoder(EncoderSpec(str(tmp_path), window=10_000, pooling=pooling), "cpu")
    expected = stock(model, exact)
    assert exact.spec.window == (160 if family in ("bert", "distilbert") else 158)
    assert worst_error(exact.embed(TEXTS).vectors, expected) < 1e-5
    assert 1e-5 < worst_error(fast.embed(TEXTS).vectors, expected) < 0.03
    assert worst_error(gpu_network(exact.spec, True).run(groups(exact)), expected) < 1e-5
    assert worst_error(gpu_network(exact.spec, False).run(groups(exact)), expected) < 0.005


@pytest.mark.parametrize("family", ["bert", "roberta", "mpnet", "distilbert"])
def test_one_encoder_reads_the_token_states_of_another(family, tiny_encoder, tmp_path):
    model = random_model(family, tmp_path, tiny_encoder)
    checkpoint = find_checkpoint(EncoderSpec(str(tmp_path)))
    weights = arrange(checkpoint.config(), name_tensors(checkpoint.tensors(), {}), 128, None)
    segments = [[2, *range(10, 10 + length), 3] for length in (3, 40, 0, 3, 17)]
    first = [model(torch.tensor([ids]))[0] for ids in segments]
    second = [model(inputs_embeds=states)[0][0, 0] for states in first]
    states = [each[0].numpy() for each in first]
    for network in (load_network, CudaNetwork):
        lower, upper = (network(weights, pooling, "cpu", exact=True) for pooling in ("none", "cls"))
        assert worst_error(lower.run([segments[:4], segments[4:]]), np.concatenate(states)) < 1e-5
        assert worst_error(upper.run([states[:4], states[4:]]), np.stack(second)) < 1e-5


def test_deltas_and_fewer_layers_match_transformers(tiny_encoder, tmp_path):
    model = random_model("bert", tmp_path, tiny_encoder)
    name = "encoder.layer.0.attention.self.value.weight"
    delta = torch.randn(32, 32) * 0.1
    model.state_dict()[name] += delta
    spec = EncoderSpec(str(tmp_path), layers=1, exact=True)
    encoder = load_encoder(spec, "cpu", {name: delta.numpy()})
    assert worst_error(encoder.embed(TEXTS).vectors, stock(model, encoder, layers=1)) < 1e-5
    assert encoder.identity != load_encoder(spec, "cpu").identity


@pytest.fixture(scope="module")
def encoder(tiny_encoder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "3")
        return load_encoder(EncoderSpec(str(tiny_encoder)), "cpu")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.text("abc .", max_size=8) | st.text("abc .", min_size=50, max_size=200), max_size=12))
def test_a_vector_is_the_same_to_the_bit_in_any_batch(encoder, texts):
    together = encoder.embed(texts)
    assert together.vectors.shape == (len(together.owners), 32)
    assert together.vectors.dtype == np.float32
    assert set(together.owners) == set(range(len(texts)))
    for owner, text in enumerate(texts):
        alone = encoder.embed([text])
        assert np.array_equal(together.vectors[together.owners == owner], alone.vectors)
        assert np.array_equal(together.spans[together.owners == owner], alone.spans)


def test_vectors_keep_their_order_across_groups(encoder, monkeypatch):
    expected = encoder.embed(TEXTS).vectors
    monkeypatch.setattr("earlyrisk.text.segment.GROUP_CHARACTERS", 10)
    assert np.array_equal(encoder.embed(TEXTS).vectors, expected)


def test_batches_shrink_when_the_gpu_runs_out_of_memory(encoder, monkeypatch):
    network = gpu_network(encoder.spec, exact=True)
    expected, forward, room = network.run(groups(encoder)), network._forward, 100

    def cramped(segments, lengths):
        if lengths.sum() > room:
            raise torch.OutOfMemoryError
        return forward(segments, lengths)

    monkeypatch.setattr(network, "_forward", cramped)
    assert worst_error(network.run(groups(encoder)), expected) < 1e-5
    room = 10
    with pytest.raises(torch.OutOfMemoryError):
        network.run(groups(encoder))
