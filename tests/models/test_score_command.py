import os


def test_every_row_gets_a_line_in_order(cli, tmp_path, light_bundle):
    (tmp_path / "rows.csv").write_text("text,label\nsunny day,0\n,0\nall gloom,1\nsunny day,0\n")
    result = cli("score", "rows.csv", "--model", light_bundle)
    assert [line["risk"] > 0.5 for line in result.lines] == [False, False, True, False]
    assert [line["judged"] for line in result.lines] == [True, False, True, True]
    assert result.lines[0].keys() == {"risk", "depression", "stress", "severity", "signs", "judged"}
    assert "1 of 4 not judged" in result.err
    assert "gloom" not in result.out + result.err


def test_json_is_one_object_whose_lines_name_their_subjects(cli, tmp_path, light_bundle):
    (tmp_path / "posts.jsonl").write_text('{"subject": "b", "text": "x"}\n{"subject": "a", "text": "y"}\n')
    found = cli("score", "posts.jsonl", "--model", light_bundle, "--json").json
    assert (found["posts"], found["unjudged"]) == (2, 0)
    assert [line["subject"] for line in found["signals"]] == ["b", "a"]


def test_a_bad_line_is_named_and_nothing_is_printed(cli, tmp_path, light_bundle):
    (tmp_path / "posts.jsonl").write_text('{"subject": "a", "text": "x"}\n' * 5000 + "{broken\n")
    result = cli("score", "posts.jsonl", "--model", light_bundle)
    assert (result.code, result.out) == (2, "")
    assert "5001" in result.err.replace(",", "")


def test_a_pipe_is_read_once(cli, light_bundle):
    reading, writing = os.pipe()
    os.write(writing, b"text\nsunny day\nall gloom\n")
    os.close(writing)
    lines = cli("score", f"/dev/fd/{reading}", "--model", light_bundle).lines
    os.close(reading)
    assert [line["risk"] > 0.5 for line in lines] == [False, True]
