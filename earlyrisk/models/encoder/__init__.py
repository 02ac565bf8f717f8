"""The shared encoder: texts in, one vector for each segment out."""

import os

from earlyrisk.models.encoder.embedding import Embedded, Encoder, load_encoder
from earlyrisk.models.encoder.spec import EncoderSpec

# Unless it finds this when it is first imported, OpenVINO stores a client id and reports its use to Intel.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

__all__ = ["Embedded", "Encoder", "EncoderSpec", "load_encoder"]
