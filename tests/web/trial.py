"""An invented run: 30 true alerts, 2 false alarms, 1 miss, 7 quiet controls and 1 alert with no label."""

from tests.fixtures.scripted import play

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
