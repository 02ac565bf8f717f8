"""Frozen embeddings of training texts, through the cache on disk."""

from earlyrisk.models.embedding import Embed, per_text
from earlyrisk.models.encoder import EncoderSpec, load_encoder
from earlyrisk.text.clean import clean
from earlyrisk.training.embedding_cache import embed_cached


def training_embedder(spec: EncoderSpec, device: str | None) -> tuple[EncoderSpec, Embed]:
    """Return the spec as a manifest should hold it, and the function that embeds."""
    encoder = load_encoder(spec, device)
    return encoder.spec, lambda texts: per_text(embed_cached(encoder, [clean(text) for text in texts]))
