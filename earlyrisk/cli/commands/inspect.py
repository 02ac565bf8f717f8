from earlyrisk.cli.input_options import CollectionPath, Columns, Gold, parse_columns
from earlyrisk.cli.options import Json


def command(path: CollectionPath, gold: Gold = None, columns: Columns = None, as_json: Json = False) -> None:
    """Find a collection's format and labels, check it, and count what it holds."""
    from earlyrisk.cli.output import print_facts, print_table
    from earlyrisk.collections import read

    collection = read(path, gold, parse_columns(columns))
    labels = collection.labels
    facts = {
        "format": collection.format,
        "subjects": collection.subject_count,
        "posts": collection.post_count,
        "rounds": collection.round_count,
        "first_time": collection.first_time,
        "last_time": collection.last_time,
        "gold": collection.label_source,
        "labelled": len(labels),
        "positives": sum(labels.values()) if labels else None,
        "unlabelled": collection.subject_count - len(labels),
        "labelled_but_absent": collection.absent_count,
        "skipped": sum(each.count for each in collection.skipped),
    }
    print_facts({**facts, "skipped_reasons": collection.skipped} if as_json else facts, as_json)
    if collection.skipped and not as_json:
        print()
        rows = [(each.count, each.reason, each.first) for each in collection.skipped]
        print_table("Skipped", ("count", "reason", "first"), rows)
