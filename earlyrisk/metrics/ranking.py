"""eRisk's ranking measures: P@10 and NDCG of the subjects, ordered by score."""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence

from earlyrisk.errors import InputError
from earlyrisk.metrics.decisions import Gold, by_subject, check_gold

CHECKPOINTS = (1, 100, 500, 1000)
RANKING_HEADINGS = {"p_at_10": "P@10", "ndcg_at_10": "NDCG@10", "ndcg_at_100": "NDCG@100"}


def evaluate_ranking(scores: Mapping[str, float], gold: Gold) -> dict[str, float]:
    """Rank the labelled subjects by score. Ties go by id, and subjects without a score come last.

    >>> evaluate_ranking({"a": 0.9, "b": 0.4}, {"a": 0, "b": 1})
    {'p_at_10': 0.1, 'ndcg_at_10': 1.0, 'ndcg_at_100': 1.0}
    """
    scores, gold = by_subject(scores, "score"), by_subject(gold, "label")
    check_gold(gold)
    for subject, score in scores.items():
        if not math.isfinite(score):
            raise InputError(f"subject {subject!r}: the score {score} cannot be ranked")
    top = heapq.nsmallest(100, gold, key=lambda subject: (-scores.get(subject, -math.inf), subject))
    found, ideal = [gold[subject] for subject in top], heapq.nlargest(100, gold.values())
    ndcg = {f"ndcg_at_{depth}": _dcg(found[:depth]) / (_dcg(ideal[:depth]) or 1) for depth in (10, 100)}
    return {"p_at_10": sum(found[:10]) / 10, **ndcg}


def rankings(histories: Mapping[str, Sequence[float]], gold: Gold) -> dict[int, dict[str, float]]:
    """Score the ranking after each of eRisk's checkpoints. A shorter history keeps its last score."""
    written = {subject: scores for subject, scores in histories.items() if len(scores)}
    return {
        k: evaluate_ranking(
            {subject: scores[min(k, len(scores)) - 1] for subject, scores in written.items()}, gold
        )
        for k in CHECKPOINTS
    }


def _dcg(labels: Iterable[int]) -> float:
    # eRisk leaves the first two ranks undiscounted; scikit-learn discounts the second.
    return sum(label / max(1, math.log2(rank)) for rank, label in enumerate(labels, 1))
