import pytest

from earlyrisk.collections import read
from earlyrisk.collections.labels.gold import read_gold
from earlyrisk.errors import InputError
from tests.collections.layouts import GOLD, gold_file, lines, one_file_a_subject, pos_and_neg, write


@pytest.mark.parametrize(
    "content",
    [
        "007 1\n7 0",
        "007\t\t1\r\n\n  7   0 \n7 0\n",
        "007 1\n7 0\n".encode("utf-16"),
        "# labels\n007,1.0\n7, 0.0\n,\n",
        'Labels for task 1\n\nLabel;Note;Subject\nTRUE;;"007"\nfalse;seen twice;7\n',
        "Subject,label\n007,depression\n7,none\n",
        "007\t1\n7\t0\nTotal\t1\n",
        "007 depression\n7 control\n",
        "id depressed\n007 yes\n7 no\n",
    ],
)
def test_spellings(tmp_path, content):
    assert read_gold(write(tmp_path / "gold.txt", content)) == {"007": 1, "7": 0}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1\nb 12\n", 'line 2: the label "12" is not 0 or 1'),
        ("Subject,label\na,about 1\nb,0\n", 'line 2: the label "about 1"'),
        ("a 0.3\nb 1\n", 'line 1: the label "0.3"'),
        ("a none\nb unknown\n", 'line 2: the label "unknown"'),
        ("a mild\nb severe\n", 'line 1: the label "mild"'),
        ("a 1\na 0\n", 'line 2: "a" has the label "0" here and "1" before'),
        ("a 1\nb\n", "line 2: a line is <subject> <label>, but this has 1"),
        ("name,diagnosis\na,depression\nb,control\n", "the first line could be a header"),
        ("a 1 5\n", "line 1: .* this has 3"),
        ("\n", "holds no labels"),
    ],
)
def test_faults(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_gold(write(tmp_path / "gold.txt", content))


def test_two_candidates_are_listed_and_one_can_be_chosen(tmp_path):
    one_file_a_subject(tmp_path)
    other = write(tmp_path / "t2_g_truth.txt", "7 1\n")
    with pytest.raises(InputError, match=r"(?s)--gold.*golden_truth\.txt.*t2_g_truth\.txt"):
        read(tmp_path)
    assert read(tmp_path, other).labels == {"7": 1}


def test_labels_are_found_beside_the_path_if_they_are_about_its_subjects(tmp_path):
    one_file_a_subject(tmp_path)
    write(tmp_path / "other_gold.txt", "7 1\nx 1\ny 0\n")
    assert read(tmp_path / "DATA").labels == GOLD


def test_a_gold_file_with_the_files_own_name_wins(tmp_path):
    lines(tmp_path)
    write(tmp_path / "gold.txt", "7 1\n")
    assert read(tmp_path / "posts.jsonl").labels == GOLD


def test_another_collections_gold_file_is_not_borrowed(tmp_path):
    lines(tmp_path)
    write(tmp_path / "unlabelled.jsonl", (tmp_path / "posts.jsonl").read_text())
    assert read(tmp_path / "unlabelled.jsonl").labels == {}


def test_a_table_of_posts_is_not_taken_for_gold(tmp_path):
    write(tmp_path / "posts_with_labels.csv", "user,text,label\na,x,1\nb,y,\n")
    collection = read(tmp_path)
    assert (collection.labels, collection.post_count) == ({"a": 1}, 2)


def test_folders_and_gold_must_agree(tmp_path):
    pos_and_neg(tmp_path)
    assert read(tmp_path, gold_file(tmp_path / "golden_truth.txt")).labels == GOLD
    write(tmp_path / "golden_truth.txt", "7 1\n")
    with pytest.raises(InputError, match='disagree on "7"'):
        read(tmp_path)
