"""`hf:` classifiers, and encoders with no fast path, against transformers."""

import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from earlyrisk import InputError
from earlyrisk.models.bundle import load_bundle
from earlyrisk.models.checks import check_model
from earlyrisk.models.encoder import EncoderSpec, load_encoder

SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 200}
ENDS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}
CONFIGS = {
    "modernbert": {**SHAPE, **ENDS, "intermediate_size": 64, "max_position_embeddings": 64},
    "gpt2": {**SHAPE, "n_positions": 64, "bos_token_id": 2, "eos_token_id": 3},
    "t5": {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2, "vocab_size": 200},
}
FAST = {
    family: {**SHAPE, "intermediate_size": 64, "max_position_embeddings": 64}
    for family in ("bert", "roberta", "xlm-roberta", "camembert", "mpnet")
} | {"distilbert": {**SHAPE, "hidden_dim": 64, "max_position_embeddings": 64}}
TEXTS = ["the gloom today", "happy work day and calm and calm"]


@pytest.fixture
def checkpoint(tiny_encoder, tmp_path):
    def make(family, kind=AutoModel, **settings):
        folder = shutil.copytree(tiny_encoder, tmp_path / "checkpoint", dirs_exist_ok=True)
        torch.manual_seed(0)
        config = AutoConfig.for_model(family, initializer_range=0.3, **(CONFIGS | FAST)[family], **settings)
        model = kind.from_config(config).eval()
        model.save_pretrained(folder)
        return folder, model

    transformers.logging.disable_progress_bar()
    return make


def ids(folder, text):
    return AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")["input_ids"]


def write_posts(folder):
    rows = [
        f"{word} {number},{label}" for number in range(20) for label, word in enumerate(["calm", "gloom"])
    ]
    (folder / "posts.csv").write_text("\n".join(["text,label", *rows]))


@pytest.mark.parametrize("family", CONFIGS)
def test_any_encoder_gives_the_vectors_of_transformers(checkpoint, tiny_encoder, family):
    folder, model = checkpoint(family)
    model = model.get_encoder() if family == "t5" else model
    encoder = load_encoder(EncoderSpec(str(folder), window=64), "cpu")
    expected = [model(input_ids=ids(tiny_encoder, text))[0][0].mean(0).detach().numpy() for text in TEXTS]
    assert encoder.embed(TEXTS).vectors == pytest.approx(np.array(expected), abs=1e-4)
    assert encoder.embed(["gloom " * 200]).spans[-1, 1] == 1200


@pytest.mark.parametrize(
    ("family", "recipe", "changes"),
    [
        ("modernbert", "finetuned", ["schedule.epochs=1", "layers=1", "grid={}"]),
        ("t5", "finetuned", ["schedule.epochs=1"]),
        ("modernbert", "ngrams-embeddings", []),
    ],
)
def test_an_encoder_with_no_fast_path_trains(cli, checkpoint, tmp_path, family, recipe, changes):
    write_posts(tmp_path)
    options = ["--encoder", checkpoint(family)[0], *(f"--set={change}" for change in changes)]
    assert cli("train", recipe, "--data", "posts.csv", "--out", "model", *options, "--json").json
    assert check_model("model") is None


def test_an_encoder_whose_tokenizer_exists_only_in_python_is_fine_tuned(cli, checkpoint, tmp_path):
    folder, _ = checkpoint("roberta")
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertweetTokenizer"}')
    (folder / "vocab.txt").write_text("".join(f"{letter}@@ 1\n{letter} 1\n" for letter in "acglmo"))
    (folder / "bpe.codes").write_text("x y 1\n")
    write_posts(tmp_path)
    changes = ["--set=schedule.learning_rate=5e-3", "--set=schedule.batch_size=4"]
    assert cli(
        "train", "finetuned", "--data=posts.csv", "--out=model", "--encoder", folder, *changes, "--json"
    ).json
    calm, dark = load_bundle("model").model.read(["calm 7", "gloom 7"])
    assert calm.weight < 0.5 < dark.weight
    with pytest.raises(InputError, match=r"has no tokenizer\.json"):
        load_encoder(EncoderSpec(str(folder)))


@pytest.mark.parametrize("family", ["modernbert", "gpt2", *FAST])
def test_a_classifier_gives_its_labels_probability_and_reads_a_long_post_whole(
    checkpoint, tiny_encoder, family, monkeypatch
):
    monkeypatch.setenv("EARLYRISK_EXACT", "1")
    labels = {0: "at risk", 1: "control"}
    folder, model = checkpoint(family, AutoModelForSequenceClassification, id2label=labels)
    chances = [model(input_ids=ids(tiny_encoder, text)).logits.softmax(-1)[0, 0].item() for text in TEXTS]
    plain, named = load_bundle(f"hf:{folder}"), load_bundle(f"hf:{folder}:CONTROL")
    assert (plain.name, plain.hash != named.hash) == (f"hf:{folder}:at risk", True)
    empty, *readings = plain.model.read([" ", *TEXTS])
    assert not empty.judged
    assert [reading.weight for reading in readings] == pytest.approx(chances, abs=1e-4)
    assert named.model.read(TEXTS)[0].weight == pytest.approx(1 - chances[0], abs=1e-4)

    parts = [f"{word} " * 55 + "." for word in ("calm", "gloom", "work")]
    risks = [reading.weight for reading in plain.model.read(parts)]
    post = " ".join(parts)
    (whole,) = plain.model.read([post])
    assert whole.weight == pytest.approx(max(risks), abs=1e-4)
    assert post[slice(*whole.span)].strip() == parts[np.argmax(risks)]
    assert check_model(plain) is None


@pytest.mark.parametrize(
    "settings",
    [
        {"num_labels": 1},
        {"num_labels": 3, "problem_type": "multi_label_classification"},
        {"num_labels": 1, "is_decoder": True},
        {"num_labels": 1, "hidden_act": "relu"},
    ],
)
def test_independent_labels_and_unusual_berts_agree_with_transformers(
    checkpoint, tiny_encoder, settings, monkeypatch
):
    monkeypatch.setenv("EARLYRISK_EXACT", "1")
    folder, model = checkpoint("bert", AutoModelForSequenceClassification, **settings)
    chances = [model(input_ids=ids(tiny_encoder, text)).logits.sigmoid()[0, 0].item() for text in TEXTS]
    readings = load_bundle(f"hf:{folder}:LABEL_0").model.read(TEXTS)
    assert [reading.weight for reading in readings] == pytest.approx(chances, abs=1e-4)


def test_a_classifier_runs_without_torch_and_has_one_hash_at_any_precision(checkpoint, monkeypatch):
    folder, _ = checkpoint("bert", AutoModelForSequenceClassification)
    script = f"""
import sys
from earlyrisk.models.bundle import load_bundle
bundle = load_bundle(sys.argv[1], "cpu")
print(bundle.hash, bundle.model.read({TEXTS})[0].weight)
assert "torch" not in sys.modules and "transformers" not in sys.modules
"""
    hash, risk = subprocess.check_output([sys.executable, "-c", script, f"hf:{folder}"], text=True).split()
    monkeypatch.setenv("EARLYRISK_EXACT", "1")
    exact = load_bundle(f"hf:{folder}", "cpu")
    assert hash == exact.hash
    assert float(risk) == pytest.approx(exact.model.read(TEXTS)[0].weight, abs=0.05)


def test_a_checkpoint_with_no_head_or_no_plain_label_is_refused(checkpoint, tiny_encoder):
    with pytest.raises(InputError, match=r"lacks classifier\.weight"):
        load_bundle(f"hf:{tiny_encoder}")
    with pytest.raises(InputError, match="is a BertForTokenClassification"):
        load_bundle(f"hf:{checkpoint('bert', transformers.AutoModelForTokenClassification)[0]}")
    with pytest.raises(InputError, match=r"lacks score\.weight"):
        load_bundle(f"hf:{checkpoint('gpt2')[0]}")
    folder, _ = checkpoint("gpt2", AutoModelForSequenceClassification, id2label={0: "joy", 1: "fear"})
    for label in ("", ":anger"):
        with pytest.raises(InputError, match="it has: joy, fear"):
            load_bundle(f"hf:{folder}{label}")


@pytest.mark.parametrize(
    ("family", "renamed", "cause"),
    [
        ("bert", {"tokenizer.json": "vocab.txt"}, "has no tokenizer.json, so this needs transformers"),
        ("bert", {"model.safetensors": "pytorch_model.bin"}, "are not safetensors, so this needs torch"),
        ("gpt2", {}, "no code of its own for the architecture of .*, so this needs torch"),
    ],
)
def test_the_plain_install_says_why_it_needs_an_extra_before_it_reads_weights(
    checkpoint, monkeypatch, family, renamed, cause
):
    folder, _ = checkpoint(family, AutoModelForSequenceClassification)
    (folder / "model.safetensors").write_text("unreadable")
    for old, new in renamed.items():
        (folder / old).rename(folder / new)
    monkeypatch.delitem(sys.modules, "earlyrisk.models.encoder.auto", raising=False)
    for library in ("torch", "transformers"):
        monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=cause):
        load_bundle(f"hf:{folder}", "cpu")


def test_a_download_is_announced_once_by_name(checkpoint, monkeypatch, caplog):
    folder, _ = checkpoint("bert", AutoModelForSequenceClassification)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: folder)
    load_bundle("hf:some/classifier", "cpu")
    assert caplog.messages == ["downloading the encoder some/classifier from the Hugging Face hub"]
