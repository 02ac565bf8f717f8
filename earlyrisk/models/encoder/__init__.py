"""The shared encoder: texts in, one vector for each segment out."""

import os

from earlyrisk.models.encoder.embedding import Embedded, Encoder, load_encoder
from earlyrisk.models.encoder.spec import EncoderSpec

# Unless it finds this when it is first imported, ONNX Runtime stores a device id and reports to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = ["Embedded", "Encoder", "EncoderSpec", "load_encoder"]
