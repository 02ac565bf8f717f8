"""Stock transformers and sentence-transformers."""

from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoTokenizer

from benchmarks.encoding.contest import Contender
from benchmarks.encoding.workloads import Workload


def stock(folder: Path) -> Contender:
    """One float32 call for each post."""
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)

    @torch.inference_mode()
    def embed(pieces: list[str]) -> np.ndarray:
        inputs = tokenizer(pieces, padding=True, return_tensors="pt")
        mask = inputs["attention_mask"][..., None]
        return ((model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy()

    return lambda workload: np.concatenate([embed(pieces) for pieces in workload.pieces])


def sentence_transformers(folder: Path, device: str, dtype: torch.dtype, batch: int = 32) -> Contender:
    """One call for the whole workload, which it sorts by length. 32 is its default batch."""
    model = SentenceTransformer(str(folder), device=device).to(dtype)

    def embed(workload: Workload) -> np.ndarray:
        # Vectors stay on the device until the end, which spares a GPU a wait after each batch.
        return model.encode(workload.segments, batch_size=batch, convert_to_tensor=True).float().cpu().numpy()

    return embed
