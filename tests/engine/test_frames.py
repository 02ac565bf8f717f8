from datetime import UTC, datetime

import pandas as pd
import pytest

from earlyrisk import InputError, Post
from tests.fixtures.scripted import scripted


def test_a_frame_goes_in_and_a_flat_frame_comes_out():
    times = pd.to_datetime(["2024-01-02", None, "2024-01-01"])
    given = pd.DataFrame(
        {"subject": [7, 8, 7], "text": ["0.9 past", "0.1", "0.6 active"], "id": [1, None, 3], "time": times}
    )
    made = scripted().feed(given)
    assert made[0].alert.evidence[0].time == datetime(2024, 1, 2, tzinfo=UTC)
    frame = made.to_frame()
    assert frame[["subject", "k", "alert", "followup", "late"]].to_numpy().tolist() == [
        ["7", 1, True, False, False],
        ["8", 1, False, False, False],
        ["7", 2, False, True, True],
    ]
    assert (frame.post[2], frame.sign[2], frame.active.fillna(-1).tolist()) == ("3", "active", [0, -1, 0.9])
    assert list(scripted().feed(given[:0]).to_frame()) == list(frame)


def test_a_series_holds_texts_by_subject_or_posts():
    for given in (pd.Series(["0.1", "0.2"], ["a", "a"]), pd.Series([Post("a", "0.1"), Post("a", "0.2")])):
        assert [(each.subject, each.k, each.score) for each in scripted().feed(given)] == [
            ("a", 1, 0.1),
            ("a", 2, 0.2),
        ]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"who": ["a"], "text": ["0.1"]}, r"read\(frame\)"),
        ({"subject": ["a"], "text": ["0.1"], "round": [1]}, r"read\(frame\)"),
        ({"subject": ["a", None], "text": ["0.1", "0.1"]}, "row 2: there is no author"),
    ],
)
def test_a_frame_that_feed_would_misread_is_refused(columns, cause):
    with pytest.raises(InputError, match=cause):
        scripted().feed(pd.DataFrame(columns))
