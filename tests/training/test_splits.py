import csv

import pytest

from earlyrisk.errors import InputError
from earlyrisk.training.people import load_people
from earlyrisk.training.sources import Files
from earlyrisk.training.splits import DataSettings, load_tasks, number_labels, text_key


def table(path, numbers, form="Post number {}"):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [("text", "label"), *((form.format(number), number % 2) for number in numbers)]
        )
    return [path]


def keys(examples):
    return {text_key(text) for text in examples.texts}


def test_the_default_split_is_stratified_70_10_20_without_repeats(tmp_path):
    paths = table(tmp_path / "a.csv", range(100)) + table(tmp_path / "b.csv", range(30), "POST  NUMBER {}")
    task = load_tasks({"stress": Files(paths, [], [])}, DataSettings())["stress"]
    splits = task.train, task.validation, task.test
    assert [(len(keys(split)), split.labels.sum()) for split in splits] == [(70, 35), (10, 5), (20, 10)]
    assert len(set().union(*map(keys, splits))) == 100
    assert all(
        int(text.split()[-1]) % 2 == label for split in splits for text, label in zip(*split, strict=True)
    )


def test_a_test_file_stays_whole_and_no_role_trains_on_it(tmp_path):
    test = table(tmp_path / "test.csv", [*range(20), 0], "post number {}")
    files = {
        "stress": Files(table(tmp_path / "a.csv", range(100)), [], test),
        "depression": Files(table(tmp_path / "b.csv", range(100)), [], []),
    }
    tasks = load_tasks(files, DataSettings())
    assert len(tasks["stress"].test.texts) == 21
    for one in tasks.values():
        for other in tasks.values():
            assert not keys(one.train) & (keys(other.validation) | keys(other.test))
            assert not keys(one.validation) & keys(other.test)


def test_too_few_texts_are_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv: too few examples"):
        load_tasks({"stress": Files(table(tmp_path / "a.csv", [0, 1, 2]), [], [])}, DataSettings())


@pytest.mark.parametrize(
    ("labels", "levels", "places"),
    [
        (["10", "2", "2.0"], [], [1, 0, 0]),
        (["Severe", "not_depression", "moderate", "severe"], [], [2, 0, 1, 2]),
        (["moderate", "minimum", "severe", "mild"], [], [2, 0, 3, 1]),
        (["suicide", "non-suicide"], [], [1, 0]),
        (["TRUE", "false"], [], [1, 0]),
        (["Level 2", "level 1"], [], [1, 0]),
        (["3", "2", "1", "0"], [0, [1, 2], 3], [2, 1, 1, 0]),
        (["b", "A"], ["a", "b"], [1, 0]),
    ],
)
def test_labels_are_ordered_by_severity(labels, levels, places):
    assert number_labels(labels, levels, "a.csv")[1] == places


@pytest.mark.parametrize(
    ("labels", "levels", "message"),
    [
        (["red", "blue"], [], "not plain"),
        (["yes", "positive", "no"], [], "not plain"),
        (["1", "1"], [], "same label"),
        (["0", "1", "2"], [0, 1], 'does not list the label "2"'),
        (["0", "a whole post that sits in the wrong column"], [], r"\(42 characters\)"),
    ],
)
def test_unclear_labels_are_refused(labels, levels, message):
    with pytest.raises(InputError, match=message):
        number_labels(labels, levels, "a.csv")


def test_nobody_is_both_trained_and_tested_on(tmp_path):
    for name, numbers in (("train", range(8)), ("test", range(6, 11))):
        lines = [f'{{"subject": "s{number}", "text": "hello"}}\n' for number in numbers]
        (tmp_path / f"{name}.jsonl").write_text("".join(lines))
    files = Files([tmp_path / "train.jsonl"], [], [tmp_path / "test.jsonl"])
    with pytest.raises(InputError, match="add --gold"):
        load_people(files, [], 0.2, 0)
    (tmp_path / "answers").write_text("".join(f"s{number} {number % 2}\n" for number in range(10)))
    people, tested = load_people(files, [tmp_path / "answers"], 0.2, 0)
    assert [person.subject for person in people + tested] == [f"s{number}" for number in range(10)]
    assert len(people) == 6


def test_no_writer_of_a_table_is_in_two_splits(tmp_path):
    rows = [f"u{user},u{user} post {number},{user % 2}\n" for user in range(40) for number in range(5)]
    (path := tmp_path / "a.csv").write_text("author,text,label\n" + "".join(rows))

    def writers(**columns):
        task = load_tasks({"risk": Files([path], [], [])}, DataSettings(columns=columns))["risk"]
        return [{text.split()[0] for text in split.texts} for split in task[1:4]]

    assert list(map(len, writers())) == [28, 4, 8]
    assert len(set().union(*writers())) == 40
    assert sum(map(len, writers(subject="-"))) > 40


@pytest.mark.parametrize("author", ["", "[deleted]", "u{}"])
def test_rows_that_share_no_writer_split_as_if_none_were_named(tmp_path, author):
    rows = [f"{author.format(number)},Post number {number},{number % 2}\n" for number in range(50)]
    (tmp_path / "a.csv").write_text("author,text,label\n" + "".join(rows))
    named, bare = (
        load_tasks({"risk": Files(paths, [], [])}, DataSettings())["risk"]
        for paths in ([tmp_path / "a.csv"], table(tmp_path / "b.csv", range(50)))
    )
    assert named.test.texts == bare.test.texts


def test_one_writer_cannot_be_split(tmp_path):
    rows = [f"me,Post {number},{number % 2}\n" for number in range(50)]
    (tmp_path / "a.csv").write_text("author,text,label\n" + "".join(rows))
    with pytest.raises(InputError, match="subject=- splits by row"):
        load_tasks({"risk": Files([tmp_path / "a.csv"], [], [])}, DataSettings())
