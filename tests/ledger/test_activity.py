import pytest

from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.database import open_ledger, writing
from earlyrisk.ledger.queries import activity, reading
from earlyrisk.ledger.runs import start_run


def test_the_last_day_is_cut_into_equal_steps_with_idle_ones_shown(ledger_url):
    engine = open_ledger(ledger_url)
    run = start_run(engine, "timed", None, "model", "hash", "policy")
    start = 1_800_000_000
    seconds = [-90_000, 2, 4, 6, 8, 9, 10, 22, 24, 26, 28, 29, 30]
    with writing(engine) as connection:
        bulk.insert(connection, tables.batches, [(run.id, 50, start + at - 2, start + at) for at in seconds])
    with reading(engine) as connection:
        steps = activity(connection, run)
    assert [step["posts_per_second"] for step in steps] == pytest.approx([30, 0, 30], rel=1e-4)
    assert [step["time"] - start for step in steps] == pytest.approx([5, 15, 25], abs=1e-3)
    assert [step["max_lag"] for step in steps] == [2, None, 2]
