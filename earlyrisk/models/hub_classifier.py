"""`--model hf:NAME[:LABEL]`: a sequence-classification checkpoint, from the Hugging Face hub or a folder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import isnan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from earlyrisk.errors import InputError
from earlyrisk.extras import import_extra
from earlyrisk.models.adapters import POLICY, UNJUDGED, risk_class
from earlyrisk.models.bundle import Bundle
from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.models.encoder.checkpoint import Checkpoint, find_checkpoint
from earlyrisk.models.encoder.device import choose_device
from earlyrisk.models.encoder.embedding import load_network
from earlyrisk.models.encoder.weights import affine, arrange, family_name, has_fast_path, name_tensors
from earlyrisk.monitor.model import History, Reading, fold_peak
from earlyrisk.records import Signals, digest
from earlyrisk.text.clean import CLEANING, clean, locate
from earlyrisk.text.segment import Segment, Segmenter

WINDOW = 512

Logits = Callable[[Iterable[Sequence[list[int]]]], np.ndarray]  # groups of segments, to [segment, label]


class _Head(NamedTuple):
    """Two projections of the first token's state, with an activation between them."""

    hidden: str
    activation: Callable[[np.ndarray], np.ndarray]
    output: str


_HEADS = {
    "bert": _Head("pooler.dense", np.tanh, "classifier"),
    "distilbert": _Head("pre_classifier", partial(np.maximum, 0), "classifier"),
    **dict.fromkeys(
        ["roberta", "xlm-roberta", "camembert", "mpnet"],
        _Head("classifier.dense", np.tanh, "classifier.out_proj"),
    ),
}
# Their weights have a text classifier's names and shapes, so they would load and give nonsense.
_OTHER_TASKS = ("ForTokenClassification", "ForMultipleChoice")


@dataclass(frozen=True)
class HubClassifier:
    """A long post is read in segments. The one with the highest probability gives its risk and evidence."""

    segmenter: Segmenter
    logits: Logits
    column: int  # of the label that means risk
    independent: bool  # whether each label has a probability of its own
    holds_text = False

    def read(self, texts: Sequence[str]) -> list[Reading]:
        cleaned = {place: own for place, text in enumerate(texts) if (own := clean(text))}
        places = list(cleaned)
        best: dict[int, tuple[float, Segment]] = {}
        for group in self.segmenter.groups(cleaned.values()):
            logits = self.logits([[segment.ids for segment in group]])
            risks = (expit(logits) if self.independent else softmax(logits, axis=1))[:, self.column]
            for risk, segment in zip(risks.tolist(), group, strict=True):
                place = places[segment.owner]
                if place not in best or risk > best[place][0] or isnan(risk):  # a NaN must fail the post
                    best[place] = risk, segment
        readings = [UNJUDGED] * len(texts)
        for place, (risk, segment) in best.items():
            readings[place] = Reading(Signals(risk), locate(texts[place], segment.start, segment.end), risk)
        return readings

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        return fold_peak(histories)


def load(text: str, device: str | None) -> Bundle:
    """Load what follows `hf:`."""
    name, _, wanted = (text, "", "") if text and Path(text).expanduser().is_dir() else text.partition(":")
    if not name:
        raise InputError("--model hf: needs a checkpoint's name or folder, as in hf:NAME or hf:NAME:LABEL")
    checkpoint = find_checkpoint(EncoderSpec(name))
    config = checkpoint.config()
    for kind in config.get("architectures") or ():
        if kind.endswith(_OTHER_TASKS):
            raise InputError(f"{name} is a {kind}, and hf: takes a classifier of whole texts")
    fast = has_fast_path(config) and family_name(config) in _HEADS
    segmenter, logits = (_fast if fast else _through_transformers)(checkpoint, choose_device(device))
    labels = _labels(config, logits([[segment.ids for segment in segmenter.split(["a"])]]).shape[1])
    column = _find_label(labels, wanted)
    independent = len(labels) == 1 or config.get("problem_type") == "multi_label_classification"
    identity = digest("hf", checkpoint.revision, labels[column], str(CLEANING))
    model = HubClassifier(segmenter, logits, column, independent)
    return Bundle(f"hf:{name}:{labels[column]}", identity, POLICY, model)


def _fast(checkpoint: Checkpoint, device: str) -> tuple[Segmenter, Logits]:
    tokenizer = checkpoint.tokenizer()  # it may need an extra, which is better said before the weights load
    config, tensors = checkpoint.config(), name_tensors(checkpoint.tensors(), {})
    head = _HEADS[family_name(config)]
    try:
        output, hidden = affine(tensors, head.output), affine(tensors, head.hidden)
        weights = arrange(config, tensors, WINDOW, None)
    except KeyError as error:
        raise InputError(
            f"the checkpoint in {checkpoint.folder} is no whole classifier: it lacks {error.args[0]}"
        ) from None
    segmenter = Segmenter(tokenizer, weights.window)
    network = load_network(weights, "cls", device)
    return segmenter, lambda groups: output.project(head.activation(hidden.project(network.run(groups))))


def _through_transformers(checkpoint: Checkpoint, device: str) -> tuple[Segmenter, Logits]:
    cause = f"earlyrisk has no code of its own for the architecture of {checkpoint.spec.name}"
    auto = import_extra("earlyrisk.models.encoder.auto", cause)
    network = auto.AutoClassifier(checkpoint.folder, WINDOW, device)
    return Segmenter(checkpoint.tokenizer(), network.window), network.run


def _labels(config: Mapping[str, Any], count: int) -> list[str]:
    named = config.get("id2label") or {str(place): f"LABEL_{place}" for place in range(count)}
    if named.keys() != set(map(str, range(count))):
        raise InputError(f"the checkpoint has {count} outputs, so its id2label must name 0 to {count - 1}")
    return [str(named[str(place)]) for place in range(count)]


def _find_label(labels: Sequence[str], wanted: str) -> int:
    if wanted:
        named = [place for place, label in enumerate(labels) if wanted.casefold() == label.casefold()]
        found = next(iter(named), None)
    else:
        found = 0 if len(labels) == 1 else risk_class(labels)
    if found is None:
        raise InputError(f"name the label that means risk, as in hf:NAME:LABEL; it has: {', '.join(labels)}")
    return found
