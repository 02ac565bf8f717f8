from sqlalchemy import event

from earlyrisk import Monitor
from tests.stream.rig import invent


def scans(plan):
    yield plan
    for child in plan.get("Plans", []):
        yield from scans(child)


def test_a_batch_of_a_run_newer_than_the_statistics_reads_only_its_own_rows(light_bundle, postgres_url):
    old, new = (Monitor(light_bundle, db=postgres_url, run=name) for name in ("old", "new"))
    old.feed(invent(8000, 2000))
    with old.ledger.begin() as connection:
        connection.exec_driver_sql("ANALYZE")
    new.feed(invent(8000, 2000))
    sent = []
    event.listen(new.ledger, "before_cursor_execute", lambda *call: sent.append(call[2:4]))
    new.feed(invent(5, 2000, seed=1))
    tables = ("FROM states", "FROM assessments")
    queries = [(sql, values) for sql, values in sent if any(table in sql for table in tables)]
    assert len(queries) == 3
    with old.ledger.connect() as connection:
        for sql, values in queries:
            (explained,) = connection.exec_driver_sql(
                f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}", values
            ).scalar()
            assert not any(scan.get("Rows Removed by Filter") for scan in scans(explained["Plan"])), sql
