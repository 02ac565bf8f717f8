"""Tables of single posts with a label each, for training."""

from pathlib import Path
from typing import NamedTuple

from earlyrisk.collections.columns import need_column
from earlyrisk.collections.documents import open_document
from earlyrisk.collections.lists import open_file
from earlyrisk.collections.values import BadValue, as_string, as_text
from earlyrisk.errors import InputError


class Labelled(NamedTuple):
    texts: list[str]
    labels: list[str]  # as the file spells them


def read_labelled(path: str | Path, text: str | None = None, label: str | None = None) -> Labelled:
    """Read every row of a CSV, TSV, XLSX or JSON Lines file. Columns that are not named are found."""
    columns = {role: name for role, name in (("text", text), ("label", label)) if name}
    table = Labelled([], [])
    for source in open_file(Path(path)):
        document = open_document(source, columns)
        with document.placing_errors():
            text_key, label_key = (need_column(role, document.keys, columns) for role in ("text", "label"))
            for record in document:
                table.texts.append(as_text(record.get(text_key)))
                table.labels.append(as_string(record.get(label_key), "the label").strip())
                if not table.labels[-1]:
                    raise BadValue("the label is missing")
    if not table.texts:
        raise InputError(f"{path} has no rows")
    return table
