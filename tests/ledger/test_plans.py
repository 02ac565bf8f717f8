from sqlalchemy import event

from earlyrisk import Monitor
from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.queries import run_summaries
from earlyrisk.ledger.runs import store_labels
from tests.fixtures.scripted import play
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


def test_comparing_runs_in_sqlite_works_out_their_measures_once(tmp_path):
    db, sent = tmp_path / "ledger.db", []
    runs = [play(db, f"r{n}", {"a": [0.1] * n + [0.9]}, {"a": 1, "b": 0}) for n in range(3)]
    ledger = open_ledger(db)
    event.listen(ledger, "before_cursor_execute", lambda *call: sent.append(call[2]))
    assert [each["metrics"]["latency_tp"] for each in run_summaries(ledger, runs)] == [1, 2, 3]
    assert sum("run_metrics" in sql for sql in sent) == 1
    store_labels(ledger, "r0", {"a": 0})
    assert run_summaries(ledger, runs)[0]["metrics"]["fp"] == 1
