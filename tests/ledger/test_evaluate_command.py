import csv
from pathlib import Path

from tests.fixtures.scripted import play


def test_files_and_runs_share_one_table(cli):
    Path("gold.txt").write_text("a 1\nb 0\nc 1\n")
    Path("one.txt").write_text("a 1 1\nb 1 1\nc 0 1\n")
    Path("two.txt").write_text("a 0 1\nb 0 1\n")
    play("earlyrisk.db", "ours", {"a": [0.9], "b": [0.1], "c": [0.2, 0.9]}, {"a": 0})
    command = ("evaluate", "one.txt", "two.txt", "--run", "ours", "--gold", "gold.txt")
    result = cli(*command, "--json", "-o", "table.csv").json
    assert [(each["name"], each["f1"], each["undecided"]) for each in result["systems"]] == [
        ("one.txt", 0.5, 0),
        ("two.txt", 0, 1),
        ("ours", 1, 0),
    ]
    assert (
        result["comparison"]["f1"]["difference"]
        == result["systems"][2]["against_first"]["f1"]["difference"]
        == 0.5
    )
    with Path("table.csv").open() as file:
        rows = {row["system"]: row for row in csv.DictReader(file)}
    assert [rows["ours"][key] for key in ("model", "policy", "p_at_10_after_1")] == [
        "scripted",
        "threshold:0.5",
        "0.2",
    ]
    assert all(words in cli(*command, "-o", "table.tex").out for words in ("3. ours", "+0.500", "NDCG@100"))
    assert "one.txt" in Path("table.tex").read_text()
