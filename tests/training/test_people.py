import pytest

from earlyrisk import InputError
from earlyrisk.training.people import load_people
from earlyrisk.training.sources import Files
from tests.collections.layouts import json_lines, write


def release(path, word, ids, flip=0, labelled=True):
    rows = [{"subject": f"s{n}", "text": f"{word} {n}"} | {"label": (n + flip) % 2} for n in ids]
    gold = "".join(f"{row['subject']} {row['label'] if labelled else row.pop('label')}\n" for row in rows)
    write(path.parents[1] / f"labels/{word}.txt", gold)
    return write(path, json_lines(rows))


def described(people):
    return sorted((*person.posts, person.label) for person in people)


def expected(word, ids, flip=0):
    return [(f"{word} {n}", (n + flip) % 2) for n in ids]


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("flip", [0, 1])
def test_people_of_two_releases_who_share_an_id_stay_apart(tmp_path, labelled, flip):
    one = release(tmp_path / "one/posts.jsonl", "old", range(6), labelled=labelled)
    two = release(tmp_path / "two/posts.jsonl", "new", range(2, 8), flip, labelled)
    gold = [] if labelled else list((tmp_path / "labels").iterdir())
    old, new = expected("old", range(6)), expected("new", range(2, 8), flip)
    assert described(load_people(Files([one, two], [], []), gold, 0, 0)[0]) == new + old
    assert list(map(described, load_people(Files([one], [], [two]), gold, 0, 0))) == [old, new]


def test_a_gold_file_that_fits_two_releases_alike_is_refused(tmp_path):
    paths = [release(tmp_path / f"{word}/posts.jsonl", word, range(6), labelled=False) for word in ("a", "b")]
    with pytest.raises(InputError, match="share ids"):
        load_people(Files(paths, [], []), [tmp_path / "labels/a.txt"], 0, 0)


@pytest.mark.parametrize(("test", "word"), [("two/posts.jsonl", "old"), ("one/test.jsonl", "later")])
def test_a_repeated_person_or_one_in_both_splits_of_a_collection_is_only_tested(tmp_path, test, word):
    one, two = release(tmp_path / "one/train.jsonl", "old", range(6)), release(tmp_path / test, word, [4, 5])
    found = load_people(Files([one], [], [two]), [], 0, 0)
    assert list(map(described, found)) == [expected("old", range(4)), expected(word, [4, 5])]
