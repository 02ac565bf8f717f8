"""Tables of single posts with a label each, for training."""

from pathlib import Path
from typing import NamedTuple

from earlyrisk.collections.columns import Columns, check_columns
from earlyrisk.collections.formats.rows import Rows
from earlyrisk.collections.labels.subject_lists import open_file
from earlyrisk.collections.roles import Roles, getter
from earlyrisk.collections.syntax.documents import open_document
from earlyrisk.collections.values import BadValue, as_string, is_nobody
from earlyrisk.errors import InputError


class Labelled(NamedTuple):
    texts: list[str]  # each with its title, as a model will be given it
    labels: list[str]  # as the file spells them
    subjects: list[str]  # empty where a row names nobody


def read_labelled(path: str | Path, columns: Columns | None = None) -> Labelled:
    """Read every row of a table or a JSON file. Columns that are not named are found."""
    columns = check_columns(columns)
    table = Labelled([], [], [])
    for source in open_file(Path(path), columns.get("encoding")):
        document = open_document(source, columns)
        with document.placing_errors():
            roles = Roles(document, columns)
            post, label = Rows().text_reader(roles), getter(roles.need("label"))
            for record in document:
                row = post(record)
                table.texts.append(row.content)
                table.subjects.append("" if is_nobody(row.subject) else row.subject)
                table.labels.append(as_string(label(record), "the label").strip())
                if not table.labels[-1]:
                    raise BadValue("the label is missing")
    if not table.texts:
        raise InputError(f"{path} has no rows")
    return table
