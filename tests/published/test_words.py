import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.published.features import Doc2Vec, Doc2VecSettings
from earlyrisk.published.recurrent import FastTextSettings, word_vectors
from earlyrisk.text.packing import segments
from earlyrisk.text.words import Lexicon, Wording

BENGALI = Wording(stop_words="bengali", numbers=False)


@pytest.mark.parametrize(
    ("wording", "text", "words"),
    [
        (BENGALI, "আমার কিছুই ভালো লাগে না। 😢 ১২ দিন", ["কিছুই", "ভালো", "লাগে", "না", "দিন"]),
        (BENGALI, "খুব Depressionএ আছি, officeএর চাপ", ["খুব", "depression", "আছি", "office", "চাপ"]),
        (Wording(script="bengali"), "খুব tension হচ্ছে", ["খুব", "হচ্ছে"]),
        (Wording(), "I DON’T sleep https://example.org/a 24h", ["i", "dont", "sleep", "24", "h"]),
        (Wording(stop_words="english"), "the café and the rain", ["café", "rain"]),
    ],
)
def test_words(wording, text, words):
    assert wording.split(text) == words


def test_both_encodings_of_a_bengali_letter_give_one_word():
    assert BENGALI.split("সম\u09df ভাল\u09cb") == BENGALI.split("সম\u09af\u09bc ভাল\u09c7\u09be")


@pytest.mark.parametrize(
    ("word", "corrected"),
    [
        ("tird", "tired"),
        ("tiredd", "tired"),
        ("tierd", "tired"),
        ("mired", "tired"),
        ("fired", "fired"),
        ("tyrad", "tyrad"),
        ("sat", "sat"),
        ("হতাসা", "হতাশা"),
    ],
)
def test_spelling_takes_the_commonest_word_one_edit_away(word, corrected):
    assert Lexicon(["tired", "fired", "sad", "হতাশা"]).correct(word) == corrected


def test_published_vectors_keep_their_order_and_their_differences(tmp_path):
    (tmp_path / "words.vec").write_text("3 2\nমন 1 0\nRain 0 1\nrain 5 5\n", encoding="utf-8")
    lexicon, vectors = word_vectors(FastTextSettings(file=str(tmp_path / "words.vec")), [], seed=0)
    assert lexicon.words == ["মন", "rain"]
    assert vectors.ravel() == pytest.approx([0.3, -0.3, -0.3, 0.3])


@pytest.mark.parametrize(
    ("posts", "packed"),
    [
        (["a b", "c", "d e"], ["a b c", "d e"]),
        (["a b", "c d. e f g."], ["a b c d.", "e f g."]),
        (["a", "b c d e f g"], ["a b c d", "e f g"]),
        (["", "https://example.org"], []),
    ],
)
def test_packing_keeps_posts_then_sentences_whole(posts, packed):
    assert segments(posts, 4) == packed


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab. \n悲", max_size=120), max_size=6), st.integers(1, 8))
def test_packing_drops_nothing_and_never_overfills(posts, size):
    packed = segments(posts, size)
    assert "".join("".join(packed).split()) == "".join("".join(posts).split())
    assert all(0 < len(segment.split()) <= size and len(segment) <= 41 * size for segment in packed)


def test_a_full_size_paragraph_vector_is_the_same_every_time(tmp_path):
    documents = [" ".join(f"word{number * step % 500}" for number in range(200)) for step in range(1, 12)]
    shape = Doc2VecSettings(width=300, epochs=2)
    fitted = Doc2Vec.fit(shape, documents, seed=3)
    fitted.save(tmp_path)
    vectors = fitted.transform([*documents, ""])
    assert vectors[:-1].any(axis=1).all()
    assert (Doc2Vec.load(shape, tmp_path).transform(["", *documents[::-1]]) == vectors[::-1]).all()
