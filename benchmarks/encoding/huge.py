"""Clean, segment and encode one post of 0.4 MB and one of 4 MB, in scripts and shapes that are hard to cut.

python -m benchmarks.encoding.huge [--layers N]
"""

import argparse
import resource
import time

from msgspec.structs import replace

from benchmarks.encoding.workloads import add_encoder_arguments, encoder_spec
from earlyrisk.models.encoder import load_encoder
from earlyrisk.records import MAX_ROUND_BYTES
from earlyrisk.text.clean import clean

UNITS = {
    "English": "I walked home in the rain and made some soup. ",
    "Chinese": "我在雨中走回家然后做了一些汤",
    "one word": "soup",
    "entities and links": " #1076; #1072; http://a.example/(b ",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_encoder_arguments(parser)
    parser.add_argument("--layers", type=int, help="run only so many, to finish sooner")
    arguments = parser.parse_args()
    encoder = load_encoder(replace(encoder_spec(arguments), layers=arguments.layers), "cpu")
    for name, unit in UNITS.items():
        for size in (MAX_ROUND_BYTES // 10, MAX_ROUND_BYTES):
            start = time.process_time()
            segments = len(encoder.embed([clean(unit * (size // len(unit.encode())))]).vectors)
            seconds = time.process_time() - start
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{name}, {size:,} bytes: {segments:,} segments, {seconds:.1f} s of CPU, peak {peak:.0f} MB"
            )


if __name__ == "__main__":
    main()
