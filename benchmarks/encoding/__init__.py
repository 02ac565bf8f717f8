"""The encoder's benchmarks. Run `cpu`, `cuda`, `precision`, `one_post` or `huge` with `python -m`."""

import os

# Unless they find these when they are first imported, both runtimes report their use to their makers.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}
