import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.text.clean import clean, locate

DEBRIS = [
    " #8217;",
    " amp;",
    "&gt;",
    " https://a.example/b?c=1 ",
    "[url]",
    " @someone ",
    "\u200b",
    "\0",
    " ",
    "\n",
]
messy = st.lists(st.sampled_from(DEBRIS) | st.text(max_size=5), max_size=8).map("".join)


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("I don #8217;t know", "I don’t know"),
        (" gt; quoted  amp; more", "> quoted & more"),
        ("&amp;gt; is decoded once", "&gt; is decoded once"),
        ("see https://a.example/b?c=1 amp;d=2 now", "see  now"),
        ("see HTTP://A.EXAMPLE, www.a.example/b_(c) or [url]", "see ,  or"),
        ("[my note](https://a.example/b) helps", "[my note]() helps"),
        ("見てhttps://a.example/b死にたい", "見て死にたい"),
        ("awww.that hurts", "awww.that hurts"),
        ("I read https://a.example/b...and cried", "I read ...and cried"),
        ("@some_one mail a@b.example", "@user mail a@b.example"),
        ("al\u200bone al #173;one", "alone alone"),
        ("a\0b\ud83dc", "a b c"),
        ("first\nsecond", "first\nsecond"),
        ("ক্ষমা র\u200d্যাব", "ক্ষমা র\u200d্যাব"),
        (" \n ", ""),
    ],
)
def test_clean(raw, cleaned):
    assert clean(raw) == cleaned


@settings(derandomize=True, deadline=None)
@given(messy, messy)
def test_a_word_is_found_where_it_was_written(before, after):
    raw = f"{before} 語句語 {after}"
    start = clean(raw).index("語句語")
    assert locate(raw, start, start + 3) == (len(before) + 1, len(before) + 4)


@settings(derandomize=True, deadline=None)
@given(messy, st.data())
def test_every_span_lies_within_the_raw_text(raw, data):
    start, end = sorted(data.draw(st.integers(0, len(clean(raw)))) for _ in range(2))
    first, last = locate(raw, start, end)
    assert 0 <= first <= last <= len(raw)
    assert (first == last) == (start == end)


def test_a_span_holds_whole_entities():
    raw = "  I don #8217;t https://a.example"
    assert raw[slice(*locate(raw, 2, 6))] == "don #8217;"
    assert raw[slice(*locate(raw, 5, 7))] == " #8217;t"
