from pathlib import Path

from tests.fixtures.scripted import play


def test_labels_are_loaded_and_corrected_after_the_run(cli):
    play("earlyrisk.db", "trial", {"a": [0.9], "b": [0.9], "c": [0.1]}, stream="forum")
    Path("gold.txt").write_text("a 1\nb 0\nsilent 1\n")
    first = cli("label", "gold.txt", "--json").json
    assert (first["metrics"]["f1"], first["unlabelled"]) == (0.5, 1)

    Path("gold.txt").write_text("b 1\n")
    lines = [line.split() for line in cli("label", "gold.txt").out.splitlines()]
    assert ["labelled,", "with", "no", "posts", "1"] in lines
    assert ["trial", "alert", "everyone", "never", "alert"] in lines
    assert ["F1", "0.800", "1.000", "0.000"] in lines


def test_a_bad_file_changes_nothing(cli):
    play("earlyrisk.db", "trial", {"a": [0.9]}, {"a": 1})
    Path("gold.txt").write_text("a 0\nb maybe\n")
    result = cli("label", "gold.txt")
    assert result.code == 2
    assert "line 2" in result.err
    Path("gold.txt").write_text("b 0\n")
    assert cli("label", "gold.txt", "--json").json["metrics"]["tp"] == 1


def test_replacing_undoes_a_wrong_file_in_that_stream_alone(cli, ledger_url):
    for run in ("trial", "other"):
        play(ledger_url, run, {"a": [0.9], "b": [0.1]}, {"a": 0, "stranger": 1})
    Path("gold.txt").write_text("a 1\nb 0\n")
    options = ("label", "gold.txt", "--db", ledger_url, "--json", "--run")
    replaced = cli(*options, "trial", "--replace").json
    assert (replaced["labelled"], replaced["metrics"]["f1"]) == (2, 1)
    assert cli(*options, "other").json["labelled"] == 3
