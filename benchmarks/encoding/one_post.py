"""Time `earlyrisk score` on one post in a new process with the hub switched off, and one post in a warm one.

python -m benchmarks.encoding.one_post [--model M]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import median

from earlyrisk.models.bundle import load_bundle

POST = "I walked home in the rain, made some soup and went to bed early. " * 4


def report(name: str, call: Callable[[], object], repeats: int) -> None:
    seconds = timeit.repeat(call, number=1, repeat=repeats + 1)[1:]  # the first fills the caches
    print(f"{name}: {median(seconds):.4f} s ({min(seconds):.4f} to {max(seconds):.4f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    name = parser.parse_args().model
    model = load_bundle(name).model
    report("read, once loaded", lambda: model.read([POST]), 50)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "post.jsonl")
        path.write_text(json.dumps({"subject": "a", "text": POST}))
        command = [sys.executable, "-m", "earlyrisk", "score", str(path), "--model", name]
        offline = os.environ | {"HF_HUB_OFFLINE": "1"}
        report("score", lambda: subprocess.check_output(command, env=offline), 5)


if __name__ == "__main__":
    main()
