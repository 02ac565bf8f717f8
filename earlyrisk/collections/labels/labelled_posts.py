"""Tables of single posts with a label each, for training."""

from pathlib import Path
from typing import NamedTuple

from earlyrisk.collections.columns import Columns, check_columns, find_column, need_column
from earlyrisk.collections.formats.reddit import NOT_PEOPLE
from earlyrisk.collections.labels.subject_lists import open_file
from earlyrisk.collections.syntax.documents import open_document
from earlyrisk.collections.values import BadValue, as_string, as_text
from earlyrisk.errors import InputError
from earlyrisk.records import Post


class Labelled(NamedTuple):
    texts: list[str]  # each with its title, as a model will be given it
    labels: list[str]  # as the file spells them
    subjects: list[str]  # empty where a row names nobody


def read_labelled(path: str | Path, columns: Columns | None = None) -> Labelled:
    """Read every row of a CSV, TSV, XLSX or JSON Lines file. Columns that are not named are found."""
    columns = check_columns(columns)
    table = Labelled([], [], [])
    for source in open_file(Path(path)):
        document = open_document(source, columns)
        with document.placing_errors():
            text_key, label_key = (need_column(role, document.keys, columns) for role in ("text", "label"))
            title_key, subject_key = (
                find_column(role, document.keys, columns) for role in ("title", "subject")
            )
            for record in document:
                title = as_text(record.get(title_key), "the title") if title_key else ""
                subject = as_string(record.get(subject_key), "the subject").strip() if subject_key else ""
                table.texts.append(Post(subject, as_text(record.get(text_key)), title=title).content)
                table.subjects.append("" if subject in NOT_PEOPLE else subject)
                table.labels.append(as_string(record.get(label_key), "the label").strip())
                if not table.labels[-1]:
                    raise BadValue("the label is missing")
    if not table.texts:
        raise InputError(f"{path} has no rows")
    return table
