from earlyrisk.ledger.commit import Span, commit
from tests.fixtures.scripted import scripted


def test_offsets_follow_the_furthest_writer_and_count_a_loss_once(ledger, ledger_url, sql):
    with scripted(db=ledger_url, run="live") as monitor:
        for spans, expected in (
            ([(0, 0, 10, 3), (1, 0, 5, 0)], [(10, 3), (5, 0)]),
            ([(0, 0, 8, 3), (1, 5, 9, 2)], [(10, 3), (9, 2)]),  # a writer that had lost partition 0
            ([(0, 0, 12, 3)], [(12, 3), (9, 2)]),
            ([(1, 9, 4, 0)], [(12, 3), (4, 2)]),  # the log was cut short
        ):
            commit(ledger, monitor.run, [], [], [Span("topic", *span) for span in spans])
            assert sql("SELECT next_offset, missed FROM offsets ORDER BY partition") == expected
