from datetime import UTC, datetime, timedelta

import pytest

from earlyrisk import Post, Round
from earlyrisk.monitor.model import fold_peak
from tests.fixtures.scripted import Scripted, scripted

START = datetime(2023, 1, 1, tzinfo=UTC)


class Lasting(Scripted):
    def fold(self, histories):
        return fold_peak(histories)


def followups(posts):
    timed = [Post("a", text, time=None if at is None else START + timedelta(hours=at)) for text, at in posts]
    return [each.k for each in scripted(model=Lasting()).feed(timed) if each.followup]


@pytest.mark.parametrize(
    ("posts", "rounds"),
    [
        ([("0.9", 0), *[("0.49", 99 * k) for k in range(1, 30)], ("0.5", 9999)], [31]),
        ([("0.9", hour) for hour in (0, 23, 24, 25, 47, 48)], [3, 6]),
        ([("0.9", 0)] * 30, []),
        ([("0.9", None)] * 21, [11, 21]),
        ([("0.9", 0), *[("0.9", None)] * 10], [11]),
        (
            [(f"0.9 {sign}", 0) for sign in ("past", "passive", "past", "passive", "active", "self_harm")],
            [2, 5],
        ),
        ([("0.9 passive", 0), ("0.4 active", 1)], []),
        ([("0.9", 10**6), ("0.9", 0), ("0.9", 1), ("0.9", 24)], [2, 4]),
        ([("0.9", None), ("0.1", 0), ("0.9", 23), ("0.9", 24), ("0.9", 25)], [4]),
        ([("0.9", 0), ("0.1", 23), ("0.9", None), ("0.1", 24), ("0.9", None), ("0.9", None)], [5]),
        ([("0.9", 0), ("0.1", 10**6), ("0.9", 1)], []),
    ],
    ids=[
        "new post",
        "a day",
        "a burst",
        "no times",
        "some times",
        "graver",
        "under the bar",
        "wrong clock",
        "undated alert",
        "undated crisis",
        "stray date",
    ],
)
def test_which_rounds_raise_a_followup(posts, rounds):
    assert followups(posts) == rounds


def test_a_followup_names_its_alert_and_rests_on_its_own_posts():
    thread = Round("a", "t", (Post("a", "0.45 active", "low"), Post("a", "0.8 self_harm", "high")))
    first, second = scripted(model=Lasting()).feed([Post("a", "0.9 passive"), thread])
    followup = second.followup
    assert (followup.follows, followup.k, followup.post, followup.sign) == (
        first.alert.id,
        2,
        "t",
        "self_harm",
    )
    assert ([each.post for each in followup.evidence], followup.id == first.alert.id) == (["high"], False)
