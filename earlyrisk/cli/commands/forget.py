from typing import Annotated

from typer import Argument

from earlyrisk.cli.options import DEFAULT_DB, Db, Json, OptionalKafka, OptionalRedis


def command(
    subject: Annotated[str, Argument(help="The person's id, exactly as their posts give it.")],
    db: Db = DEFAULT_DB,
    redis: OptionalRedis = None,
    kafka: OptionalKafka = None,
    as_json: Json = False,
) -> None:
    """Erase one person from every run, and from the cache. Their posts are ignored from then on."""
    from earlyrisk.cli.logs import start_logging
    from earlyrisk.cli.output import print_json
    from earlyrisk.ledger.database import open_ledger
    from earlyrisk.stream.forgetting import forget_everywhere

    start_logging()
    report = forget_everywhere(open_ledger(db, create=False), subject, redis, kafka)
    if as_json:
        print_json(report)
        return
    deleted = ", ".join(f"{table} {count:,}" for table, count in report.deleted.items() if count)
    print(f"Erased: {deleted}." if deleted else "Nothing was stored under that id.")
    print("Posts with that id are ignored from now on.", *report.remains, sep="\n")
