"""Trains the heads, on cached vectors or together with the encoder, once for each fold and once on all."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from torch import nn
from torch.nn import functional

from earlyrisk.models.encoder import Encoder
from earlyrisk.models.screening.heads import STATEMENTS, layer_sizes, post_logits, segment_logits
from earlyrisk.records import digest
from earlyrisk.training.embedding_cache import cache_folder, embed_cached
from earlyrisk.training.loop import fit
from earlyrisk.training.sampling import shuffled_batches
from earlyrisk.training.schedule import Schedule
from earlyrisk.training.screening.corpus import Example
from earlyrisk.training.screening.low_rank import AdaptedEncoder
from earlyrisk.training.screening.settings import NetworkSettings

VERSION = 2  # part of each cached fit's key: raise it whenever the same inputs would train another network

Arrays = dict[str, np.ndarray]


class _Segments(NamedTuple):
    owners: np.ndarray
    ids: list[list[int]]  # for an encoder that learns
    vectors: np.ndarray  # for one that does not


class _Network(nn.Module):
    def __init__(self, sizes: Mapping[str, tuple[int, int]], encode: Callable, dropout: float) -> None:
        super().__init__()
        self.encode, self.dropout = encode, nn.Dropout(dropout)
        self.weights = nn.ParameterDict()
        for layer, (inputs, outputs) in sizes.items():
            self.weights[f"{layer}/weight"] = torch.randn(inputs, outputs) * inputs**-0.5 / 2
            self.weights[f"{layer}/bias"] = torch.zeros(outputs)

    def forward(self, places: np.ndarray, heads: Sequence[str]) -> list[torch.Tensor]:
        vectors = self.dropout(self.encode(places).float())
        return [segment_logits(vectors, self.weights, head, torch).float() for head in heads]  # type: ignore[arg-type]

    def learned(self) -> dict[str, torch.Tensor]:
        return {**self.weights, **(self.encode.factors() if isinstance(self.encode, AdaptedEncoder) else {})}


class Fits:
    """Each fit is cached on disk under all that decides it, so a second try repeats none."""

    def __init__(
        self,
        corpus: Sequence[Example],
        heads: Mapping[str, int],
        encoder: Encoder,
        design: NetworkSettings,
        schedule: Schedule,
        seed: int,
        after: "Fits | None" = None,
    ) -> None:
        """With `after`, training starts from the weights that those fits end with."""
        self.corpus, self.heads, self.encoder, self.after = corpus, heads, encoder, after
        self.design, self.schedule, self.seed = design, schedule, seed
        self.folds = np.array([example.fold for example in corpus])
        recipe = [VERSION, encoder.identity, design, schedule, seed, heads, after and after.key]
        parts = (msgspec.json.encode(part, order="sorted").decode() for part in (recipe, *corpus))
        self.key: str = digest(*map(digest, parts))

    def held_out_logits(self) -> Arrays:
        """Return each head's logits for every example, from the network that did not train on it."""
        logits = {head: np.empty((len(self.corpus), size), np.float32) for head, size in self.heads.items()}
        for fold in np.unique(self.folds).tolist():
            for head, rows in self.fit(fold).items():
                logits[head][self.folds == fold] = rows
        return logits

    def fit(self, fold: int | None = None) -> Arrays:
        """Return the logits of a fold that is held out or, with none, the weights."""
        path = cache_folder() / f"fit-{self.key}-{'all' if fold is None else fold}.safetensors"
        if not path.exists():
            checkpoint, partial = path.with_suffix(".checkpoint"), path.with_suffix(".unfinished")
            torch.manual_seed(self.seed)
            network = self._network().to(self.encoder.device)
            places = np.flatnonzero(self.folds != fold)
            fit(
                network,
                lambda rng: [places[batch] for batch in self._batches(places, rng)],
                lambda batch: self._loss(network, batch),
                self.schedule,
                seed=self.seed,
                checkpoint=checkpoint,
                title="training" if fold is None else f"without fold {fold + 1}",
            )
            save_file(_weights(network) if fold is None else self._predict(network, fold), partial)
            partial.replace(path)
            checkpoint.unlink(missing_ok=True)
        return load_file(path)

    @cached_property
    def _segments(self) -> _Segments:
        texts = [example.text for example in self.corpus]
        if not self.design.rank:
            vectors, owners, _ = embed_cached(self.encoder, texts)
            return _Segments(owners, [], vectors)
        segments = self.encoder.segmenter.split(texts)
        return _Segments(
            np.array([part.owner for part in segments]), [part.ids for part in segments], np.empty(0)
        )

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.searchsorted(self._segments.owners, np.arange(len(self.corpus) + 1))

    @cached_property
    def _targets(self) -> torch.Tensor:
        """[examples, heads, (label, weight)]"""
        rows = [[example.targets.get(head, (0, 0)) for head in self.heads] for example in self.corpus]
        return torch.tensor(rows, dtype=torch.float32, device=self.encoder.device)

    def _network(self) -> _Network:
        design, encoder = self.design, self.encoder
        encode: Callable
        if design.rank:
            encode = AdaptedEncoder(
                encoder.spec, design.rank, design.frozen, self._segments.ids, encoder.device
            )
        else:
            encode = torch.from_numpy(self._segments.vectors).to(self.encoder.device).__getitem__
        network = _Network(layer_sizes(self.heads, encoder.dim, design.width), encode, design.dropout)
        for name, weight in (self.after.fit() if self.after else {}).items():
            network.learned()[name].data.copy_(torch.from_numpy(weight))
        return network

    def _batches(self, places: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        ids = self._segments.ids
        lengths = [len(ids[start]) for start in self._starts[places]] if ids else None
        return shuffled_batches(len(places), self.schedule.batch_size, rng, lengths)

    def _segments_of(self, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the places of the examples' segments, and each one's owner within the batch."""
        counts = self._starts[batch + 1] - self._starts[batch]
        owners = np.repeat(np.arange(len(batch)), counts)
        return (self._starts[batch] - counts.cumsum() + counts)[owners] + np.arange(len(owners)), owners

    def _loss(self, network: _Network, batch: np.ndarray) -> torch.Tensor:
        places, owners = self._segments_of(batch)
        lengths = torch.from_numpy(np.bincount(owners)).to(self.encoder.device)
        targets = self._targets[batch].unbind(1)
        losses = []
        for head, logits, target in zip(self.heads, network(places, list(self.heads)), targets, strict=True):
            pooling = "max" if head in STATEMENTS else "mean"
            pooled = torch.segment_reduce(logits, pooling, lengths=lengths, unsafe=True)
            labels, weights = target.unbind(1)
            if self.heads[head] == 1:
                loss = functional.binary_cross_entropy_with_logits(pooled[:, 0], labels, reduction="none")
            else:
                loss = functional.cross_entropy(pooled, labels.long(), reduction="none")
            losses.append(loss * weights)
        return torch.stack(losses).sum() / self.schedule.batch_size

    @torch.no_grad()
    def _predict(self, network: _Network, fold: int) -> Arrays:
        places, owners = self._segments_of(np.flatnonzero(self.folds == fold))
        size = self.schedule.batch_size
        parts = [network(places[at : at + size], list(self.heads)) for at in range(0, len(places), size)]
        return {
            head: post_logits(torch.cat(logits).cpu().numpy(), owners, head).astype(np.float32)
            for head, logits in zip(self.heads, zip(*parts, strict=True), strict=True)
        }


def _weights(network: _Network) -> Arrays:
    return {name: value.detach().half().cpu().numpy() for name, value in network.learned().items()}
