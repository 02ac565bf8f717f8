from earlyrisk.cli.input_options import CollectionPath, Columns, parse_columns
from earlyrisk.cli.options import Device, Json, ModelName


def command(
    path: CollectionPath,
    model: ModelName = None,
    columns: Columns = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Print the signals of each post or table row, in order, as JSON Lines."""
    import sys

    from earlyrisk.cli.output import print_json, print_lines
    from earlyrisk.cli.scoring import scored
    from earlyrisk.collections.texts import read_texts
    from earlyrisk.models.bundle import load_bundle
    from earlyrisk.progress import progress

    roles = parse_columns(columns)
    # A first pass finds a bad row before any is printed. A pipe can be read only once, so it is kept.
    piped = None if path.is_file() or path.is_dir() else list(read_texts(path, roles))
    total = sum(1 for _ in read_texts(path, roles)) if piped is None else len(piped)
    bundle = load_bundle(model, device)
    kept, unjudged = [], 0
    with progress("posts", total) as advance:
        for lines in scored(bundle.model, read_texts(path, roles) if piped is None else piped):
            unjudged += sum(not line["judged"] for line in lines)
            if as_json:
                kept += lines
            else:
                print_lines(lines)
            advance(len(lines))
    if as_json:
        print_json({"posts": total, "unjudged": unjudged, "signals": kept})
    elif unjudged:
        print(f"{unjudged:,} of {total:,} not judged: no words, or another language", file=sys.stderr)
