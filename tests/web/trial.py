"""An invented run: 30 true alerts, 2 false alarms, 1 miss, 7 quiet controls and 1 alert with no label."""

from datetime import UTC, datetime

from earlyrisk import Monitor, Post
from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.runs import set_unfinished
from earlyrisk.models.bundle import Bundle
from tests.fixtures.scripted import Scripted, play

TOKEN = "a-token-for-these-tests"
POST_URL = "https://forum.example/u/{subject}/{post}"
ODD_ID = "<b>Ünal</b> & 100%_ </script>#?'\""
WORDS = "an invented <i>gloomy</i> post </script><!--"

HISTORIES = {
    **{f"hit{i:02}": [0.2] * (i % 5) + [0.6 + i / 100, 0.4] for i in range(29)},
    ODD_ID: [0.1, 0.45, 0.95, 0.3],
    **{f"false{i}": [0.55] for i in range(2)},
    "missed": [0.3, 0.4],
    **{f"quiet{i}": [0.1, 0.2] for i in range(7)},
    "unknown": [0.7],
}
GOLD = {
    subject: int(not subject.startswith(("false", "quiet"))) for subject in HISTORIES if subject != "unknown"
}


def play_trial(db, run="trial", **options):
    return play(db, run, HISTORIES, GOLD, words=WORDS, keep_text=True, **options)


def play_variety(db):
    """The trial, runs to compare it with, and runs with little or doubtful data. Return `db`."""
    play_trial(db)
    play_trial(db, "strict", policy="threshold:0.8")
    play_trial(db, "eager", policy="threshold:0.4", stream="trial", shadow=True)
    set_unfinished(open_ledger(db), play(db, "cut-short", {"hit00": [0.9]}, GOLD), True)
    play(db, "no-labels", {"a": [0.9]})
    play(db, "no-alerts", {"a": [0.1]}, {"a": 1})
    play(db, "no-posts", {}, {"a": 1, "b": 0})
    play(db, "strangers", {"a": [0.9]}, {"A": 1, "B": 0})
    play(db, "controls", {"a": [0.9], "b": [0.1]}, {"a": 0, "b": 0})
    play(db, "nothing", {})
    return db


def write(db, *posts, run="forum", keep_text=True):
    """Feed (subject, day of March 2025, text) to a run with no labels. A text is a score, then a sign."""
    with Monitor(
        Bundle("scripted", "0", "threshold:0.5", Scripted()), db=db, run=run, keep_text=keep_text
    ) as monitor:
        for subject, day, text in posts:
            monitor.feed([Post(subject, text, f"post{day}", datetime(2025, 3, day, 8, 30, tzinfo=UTC))])
        return monitor.run
