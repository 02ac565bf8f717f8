"""`--model hf:NAME[:LABEL]`: a sequence-classification checkpoint, from the Hugging Face hub or a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from earlyrisk.errors import InputError
from earlyrisk.models.adapters import POLICY, UNJUDGED, risk_class
from earlyrisk.models.bundle import Bundle
from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.models.encoder.auto import fitting_window, load_pretrained, run_padded
from earlyrisk.models.encoder.checkpoint import Checkpoint, find_checkpoint
from earlyrisk.models.encoder.device import choose_device
from earlyrisk.monitor.model import History, Reading, fold_peak
from earlyrisk.records import Signals, digest
from earlyrisk.text.clean import CLEANING, clean, locate
from earlyrisk.text.segment import Segment, Segmenter

WINDOW = 512


class HubClassifier:
    """A long post is read in segments. The one with the highest probability gives its risk and evidence."""

    holds_text = False

    def __init__(self, checkpoint: Checkpoint, label: str, device: str) -> None:
        self._network = load_pretrained(checkpoint.folder, kind=AutoModelForSequenceClassification).to(device)
        config = self._network.config
        labels = [config.id2label[place] for place in range(config.num_labels)]
        self._class = _find_class(labels, label)
        self.label = labels[self._class]
        self._independent = len(labels) == 1 or config.problem_type == "multi_label_classification"
        self._segmenter = Segmenter(checkpoint.tokenizer(), fitting_window(self._network, WINDOW))

    def read(self, texts: Sequence[str]) -> list[Reading]:
        cleaned = {place: own for place, text in enumerate(texts) if (own := clean(text))}
        places = list(cleaned)
        best: dict[int, tuple[float, Segment]] = {}
        # A decoder finds a segment's end by its padding token, so one that has none takes no batches.
        batched = self._network.config.pad_token_id is not None
        for group in self._segmenter.groups(cleaned.values()):
            risks = run_padded(self._network, [segment.ids for segment in group], self._risk, batched)
            for risk, segment in zip(risks.tolist(), group, strict=True):
                place = places[segment.owner]
                if place not in best or risk > best[place][0]:
                    best[place] = risk, segment
        readings = [UNJUDGED] * len(texts)
        for place, (risk, segment) in best.items():
            readings[place] = Reading(Signals(risk), locate(texts[place], segment.start, segment.end), risk)
        return readings

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        return fold_peak(histories)

    def _risk(self, output: Any, mask: torch.Tensor) -> torch.Tensor:
        return (output.logits.sigmoid() if self._independent else output.logits.softmax(-1))[:, self._class]


def load(text: str, device: str | None) -> Bundle:
    """Load what follows `hf:`."""
    name, _, label = (text, "", "") if text and Path(text).expanduser().is_dir() else text.partition(":")
    if not name:
        raise InputError("--model hf: needs a checkpoint's name or folder, as in hf:NAME or hf:NAME:LABEL")
    checkpoint = find_checkpoint(EncoderSpec(name))
    model = HubClassifier(checkpoint, label, choose_device(device))
    identity = digest("hf", checkpoint.revision, model.label, str(CLEANING))
    return Bundle(f"hf:{name}:{model.label}", identity, POLICY, model)


def _find_class(labels: Sequence[str], wanted: str) -> int:
    if wanted:
        named = [place for place, label in enumerate(labels) if wanted.casefold() == label.casefold()]
        found = next(iter(named), None)
    else:
        found = 0 if len(labels) == 1 else risk_class(labels)
    if found is None:
        raise InputError(f"name the label that means risk, as in hf:NAME:LABEL; it has: {', '.join(labels)}")
    return found
