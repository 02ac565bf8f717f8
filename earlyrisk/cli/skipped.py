"""Telling the user what a collection's readers left out."""

import sys

from earlyrisk.cli.output import cell
from earlyrisk.collections import Collection


def report_skipped(collection: Collection) -> None:
    for each in collection.skipped:
        print(cell(f"skipped {each.count}: {each.reason} (first: {each.first})"), file=sys.stderr)
