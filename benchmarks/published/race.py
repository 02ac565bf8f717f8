"""Race fine-tuned classifiers against stock transformers, and compare their probabilities.

python -m benchmarks.published.race POSTS MODEL... [--tokens 100000] [--rounds 3] [--device cpu]

MODEL is hf:NAME[:LABEL], or a bundle of a `transformer` recipe. earlyrisk is timed from raw text to alerts
committed in SQLite. The peer is timed to probabilities: float32, one call a post, on all the same segments.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSequenceClassification

from earlyrisk import Monitor, Post
from earlyrisk.collections.reading import read_texts
from earlyrisk.engine.scoring import MAX_ROUNDS
from earlyrisk.models.bundle import Bundle, load_bundle
from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.models.encoder.checkpoint import find_checkpoint
from earlyrisk.published import transformer, transformer_training
from earlyrisk.published.posts import PostModel
from earlyrisk.text.clean import clean


class Peer(NamedTuple):
    segments: Callable[[str], list[list[int]]]
    risk: Callable[[str], float]


def hub_peer(bundle: Bundle, device: str) -> Peer:
    ours = bundle.model
    folder = find_checkpoint(EncoderSpec(bundle.name.split(":")[1])).folder
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32).to(device)

    def segments(text: str) -> list[list[int]]:
        return [segment.ids for segment in ours.segmenter.split([clean(text)])]

    @torch.inference_mode()
    def risk(text: str) -> float:
        rows = [torch.tensor(ids, device=device) for ids in segments(text)]
        ids = pad_sequence(rows, batch_first=True, padding_value=model.config.pad_token_id or 0)
        mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        logits = model(input_ids=ids, attention_mask=mask).logits
        return (logits.sigmoid() if ours.independent else logits.softmax(-1))[:, ours.column].max().item()

    return Peer(segments, risk)


def bundle_peer(bundle: Bundle, folder: Path, device: str) -> Peer:
    config = bundle.model.config
    neural = transformer_training.restore(
        folder, msgspec.convert(config.classifier, transformer.Config), device
    )
    model = PostModel(neural, config)
    return Peer(lambda text: neural.windows([text])[0], lambda text: model.read([text])[0].weight)


def sample(path: Path, peer: Peer, tokens: int) -> tuple[list[str], int]:
    """Draw seeded posts until they hold so many tokens, or there are no more."""
    texts = sorted({post.content for post in read_texts(path) if clean(post.content)})
    random.Random(0).shuffle(texts)
    total = 0
    for place, text in enumerate(texts, 1):
        total += sum(map(len, peer.segments(text)))
        if total >= tokens:
            return texts[:place], total
    return texts, total


def race(model: str, given: argparse.Namespace, scratch: Path) -> str:
    bundle = load_bundle(model, given.device)
    hub = model.startswith("hf:")
    peer = hub_peer(bundle, given.device) if hub else bundle_peer(bundle, Path(model), given.device)
    texts, tokens = sample(given.posts, peer, given.tokens)
    ledgers = (scratch / f"{number}.db" for number in count())

    def stock(texts: list[str]) -> list[float]:
        return list(map(peer.risk, texts))

    def ours(texts: list[str]) -> list[float]:
        posts = [Post(str(place), text) for place, text in enumerate(texts)]  # so a score is a post's risk
        with Monitor(bundle, db=next(ledgers)) as monitor:
            batches = (posts[start : start + MAX_ROUNDS] for start in range(0, len(posts), MAX_ROUNDS))
            return [assessment.score for batch in batches for assessment in monitor.feed(batch)]

    rates, risks = {stock: [], ours: []}, {}
    for contender in rates:
        contender(texts[:2])
    for _ in range(given.rounds):
        for contender, own in rates.items():
            started = time.perf_counter()
            risks[contender] = np.array(contender(texts))
            own.append(len(texts) / (time.perf_counter() - started))
    slow, fast = map(statistics.median, rates.values())
    gaps = np.abs(risks[ours] - risks[stock])
    changed = np.count_nonzero((risks[ours] >= 0.5) != (risks[stock] >= 0.5))
    quantiles = " | ".join(f"{gap:.4f}" for gap in np.quantile(gaps, [0.5, 0.99, 1]))
    return (
        f"| `{bundle.name}` | {len(texts):,} | {tokens:,} | {slow:,.1f} | {fast:,.1f} | {fast / slow:.2f}x "
        f"| {quantiles} | {(gaps > 0.01).mean():.1%} | {changed} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--tokens", type=int, default=100_000, help="the size of the sample")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    columns = ["Model", "Posts", "Tokens", "Stock, posts/s", "earlyrisk, posts/s", "Ratio", "Median gap"]
    columns += ["99th percentile", "Largest", "Over 0.01", "Crossing 0.5"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for model in given.models:
        with TemporaryDirectory() as scratch:
            print(race(model, given, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
