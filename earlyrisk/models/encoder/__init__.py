"""The shared encoder: texts in, one vector for each segment out."""

from earlyrisk.models.encoder.checkpoint import pin
from earlyrisk.models.encoder.embedding import Embedded, Encoder, load_encoder
from earlyrisk.models.encoder.spec import EncoderSpec

__all__ = ["Embedded", "Encoder", "EncoderSpec", "load_encoder", "pin"]
