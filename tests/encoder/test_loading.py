import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import huggingface_hub
import numpy as np
import pytest
import torch
from huggingface_hub.errors import LocalEntryNotFoundError, RepositoryNotFoundError
from safetensors.torch import load_file, save_file
from transformers import AutoModel

from earlyrisk.errors import InputError, ServiceError
from earlyrisk.models.encoder import EncoderSpec, device, load_encoder
from earlyrisk.models.encoder.checkpoint import find_checkpoint

COMMIT = "c0ffee00" * 5
NOT_FOUND = httpx.Response(404, request=httpx.Request("GET", "https://hub.invalid"))


@pytest.fixture
def folder(tiny_encoder, tmp_path):
    return shutil.copytree(tiny_encoder, tmp_path / "encoder")


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    """Where an empty cache of the hub would keep the encoder `some/encoder`."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/models--some--encoder/snapshots" / COMMIT


def pin(spec):
    return find_checkpoint(spec).spec


def vectors(name):
    return load_encoder(EncoderSpec(str(name), exact=True), "cpu").embed(["Today I feel calm"]).vectors


def configure(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def test_a_cached_encoder_loads_with_no_network_telemetry_or_torch(tiny_encoder, snapshot, tmp_path):
    shutil.copytree(tiny_encoder, snapshot)
    script = f"""
import sys
def refuse(event, _):
    assert event not in ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(refuse)
from earlyrisk.models.encoder import EncoderSpec, device, load_encoder
print(load_encoder(EncoderSpec("some/encoder", "{COMMIT}"), "cpu").embed(["calm"]).vectors.shape)
print(sorted(set(sys.modules) & {{"torch", "transformers"}}))
assert float("1e-320") * 2 > 0  # the process's arithmetic is left as it was
"""
    home = tmp_path / "home"
    home.mkdir()
    environment = {"HF_HUB_CACHE": str(snapshot.parents[2]), "HOME": str(home)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"(1, 32)\n[]\n"
    assert not list(home.iterdir())  # OpenVINO's telemetry would leave a client id here


def shard(folder):
    """Save the weights again in several files, and return those."""
    model = AutoModel.from_pretrained(folder)
    (folder / "model.safetensors").rename(folder / "whole")  # the model still maps this file
    model.save_pretrained(folder, max_shard_size="30KB")
    return sorted(folder.glob("*.safetensors"))


def test_a_sharded_checkpoint_gives_the_same_vectors_and_each_shard_counts(folder):
    expected = vectors(folder)
    _, *_, last = shard(folder)
    assert np.array_equal(vectors(folder), expected)
    spec = pin(EncoderSpec(str(folder)))
    last.write_bytes(last.read_bytes()[:-1] + b"x")
    with pytest.raises(InputError, match="not the one that this model was trained with"):
        pin(spec)
    last.unlink()
    with pytest.raises(InputError, match=f"has no {last.name}"):
        vectors(folder)


@pytest.mark.parametrize("sharded", [False, True])
def test_an_interrupted_download_is_finished_and_takes_only_what_is_needed(
    folder, snapshot, monkeypatch, sharded
):
    weights = shard(folder)[-1].name if sharded else "model.safetensors"
    (folder / "pytorch_model.bin").write_text("the same weights, pickled")
    fetched, broken = [], {weights}

    def download(_, revision, allow_patterns):
        if broken.intersection(allow_patterns):
            raise LocalEntryNotFoundError("no connection")
        fetched.extend(allow_patterns)
        snapshot.mkdir(parents=True, exist_ok=True)
        for name in allow_patterns:
            if (folder / name).exists():
                shutil.copy(folder / name, snapshot)
        return snapshot

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(ServiceError, match="cannot download the encoder some/encoder"):
        pin(EncoderSpec("some/encoder", COMMIT))
    broken.clear()
    assert pin(EncoderSpec("some/encoder")).revision == COMMIT
    assert {"config.json", "tokenizer.json", weights} <= set(fetched)
    assert "pytorch_model.bin" not in fetched


def test_an_unknown_name_is_refused(snapshot, monkeypatch):
    def download(*_, **__):
        raise RepositoryNotFoundError("absent", response=NOT_FOUND)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(InputError, match="the hub does not offer it"):
        pin(EncoderSpec("some/encoder"))
    with pytest.raises(InputError, match="neither a folder nor a name on the hub"):
        pin(EncoderSpec("/no/such/folder"))


def test_a_pinned_folder_is_found_from_anywhere_and_may_not_change(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    spec = pin(EncoderSpec(folder.name))
    assert Path(spec.name) == folder.resolve()
    assert pin(spec) == spec
    configure(folder, layer_norm_eps=0.1)
    with pytest.raises(InputError, match="not the one that this model was trained with"):
        load_encoder(spec)


def test_an_old_checkpoint_gives_the_same_vectors(folder):
    expected = vectors(folder)
    tensors = load_file(folder / "model.safetensors")
    old = {
        f"bert.{name}".replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor
        for name, tensor in tensors.items()
    }
    torch.save(old, folder / "pytorch_model.bin")
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    (folder / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
    for name in ("model.safetensors", "tokenizer.json"):
        (folder / name).unlink()
    assert np.array_equal(vectors(folder), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_checkpoints_load(folder, dtype):
    expected, path = vectors(folder), folder / "model.safetensors"
    save_file({name: tensor.to(dtype) for name, tensor in load_file(path).items()}, path)
    assert np.allclose(vectors(folder), expected, atol=0.02)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(InputError, match=name):
        vectors(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"has no {name}"):
        vectors(folder)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "gpt2"}, "no whole GPT2Model"),
        ({"position_embedding_type": "relative_key"}, "is relative_key"),
        ({"num_hidden_layers": 3}, "lacks 'encoder.layer.2"),
    ],
)
def test_a_network_that_would_be_computed_wrongly_is_refused(folder, settings, message):
    configure(folder, **settings)
    with pytest.raises(InputError, match=message):
        vectors(folder)


@pytest.mark.parametrize(
    ("spec", "arguments", "message"),
    [
        ({"layers": 3}, {}, "has 2 layers"),
        ({}, {"deltas": {"absent": np.zeros(1)}}, "no weight absent"),
        ({}, {"deltas": {"embeddings.LayerNorm.bias": np.zeros(1)}}, "of shape"),
        ({}, {"device": "gpu"}, "use cpu, cuda or cuda:N"),
        ({}, {"device": "cuda:99"}, "not available"),
    ],
)
def test_bad_settings_are_refused(tiny_encoder, spec, arguments, message):
    with pytest.raises(InputError, match=message):
        load_encoder(EncoderSpec(str(tiny_encoder), **spec), **arguments)


def test_the_environment_asks_for_float32(tiny_encoder, monkeypatch):
    expected = vectors(tiny_encoder)
    monkeypatch.setenv("EARLYRISK_EXACT", "1")
    encoder = load_encoder(EncoderSpec(str(tiny_encoder)), "cpu")
    assert encoder.precision == "exact"
    assert not encoder.spec.exact  # a trainer seals the spec in its bundle
    assert np.array_equal(encoder.embed(["Today I feel calm"]).vectors, expected)
    monkeypatch.setenv("EARLYRISK_EXACT", "yes")
    with pytest.raises(InputError, match="set it to 1 for float32"):
        load_encoder(EncoderSpec(str(tiny_encoder)))


def test_a_gpu_without_its_extra_is_said_to_be_idle(monkeypatch, caplog):
    monkeypatch.setattr(device, "_has_driver", lambda: True)
    monkeypatch.setattr(device, "find_spec", lambda _: None)
    assert device.choose_device(None) == "cpu"
    assert "GPU is idle" in caplog.text
    assert ".[gpu]" in caplog.text
    with pytest.raises(InputError, match="needs the extra gpu"):
        device.choose_device("cuda")


def test_an_encoder_works_on_after_a_fork_and_lets_the_child_end(tiny_encoder):
    script = f"""
import os, signal, sys
from earlyrisk.models.encoder import EncoderSpec, load_encoder
encoder = load_encoder(EncoderSpec({str(tiny_encoder)!r}), "cpu")
texts = ["a calm day " * count for count in range(30)]
expected = encoder.embed(texts).vectors
if not (child := os.fork()):
    signal.alarm(60)
    sys.exit(int((encoder.embed(texts).vectors != expected).any()))
assert os.waitpid(child, 0)[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"OMP_NUM_THREADS": "2"}, check=True)
