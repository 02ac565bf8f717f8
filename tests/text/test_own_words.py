from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.text.normalise import plain
from earlyrisk.text.own_words import locate_own, own_words
from earlyrisk.text.passages import LENGTH, OVERLAP, passages, tidy

quick = settings(max_examples=150, derandomize=True, deadline=None)


@pytest.mark.parametrize(
    ("post", "own"),
    [
        ("> I give up.\n> For good.\n\nPlease stay", "please stay"),
        ("You wrote:\n&gt; I give up\nPlease stay", "you wrote: please stay"),
        ("> I give up. So do I", "so do i"),  # an export without line breaks
        ("[QUOTE=ann]I give up[/QUOTE] Please stay", "please stay"),
        ("[quote=a][quote=b]hi[/quote]I give up[/quote]Please stay", "please stay"),
        ("<blockquote>I give up</blockquote>Please stay", "please stay"),
        ("So sad RT @ann: I give up", "so sad"),
        ("RT @ann: I give up\n\nfor good", ""),
        (">!I give up!<", "!i give up!<"),  # a spoiler
        (">.< I give up", ".< i give up"),
        (">10 years of this", "10 years of this"),
        ("[quote]never closed, I give up", "quote never closed, i give up"),
    ],
)
def test_what_a_writer_quotes_is_not_theirs(post, own):
    assert tidy(own_words(post)) == own


@pytest.mark.parametrize(
    ("post", "meant"),
    [
        ("K!LL my$elf", "kill myself"),
        ("su*c*dal, 0verd0se", "suicidal, overdose"),
        ("s.u.i.c.i.d.e", "suicide"),
        ("d y i n g", "dying"),
        ("diiiie", "die"),
        ("kіll", "kill"),  # a Cyrillic letter
        ("".join(f"{letter}\u0336" for letter in "kill myself"), "kill myself"),  # struck through
        ("".join(f"{letter}\u0301\u0316" for letter in "k1ll"), "kill"),
        ("#endmylife", "end my life"),
        ("#CantGoOnLikeThis", "cant go on like this"),
    ],
)
def test_disguised_spelling_is_undone(post, meant):
    assert own_words(post) == meant


@pytest.mark.parametrize(
    "post", ["**kill** the 2nd boss", "1337 h4x", "sooo good", "a b c", "*** 5$", "U.S.A"]
)
def test_other_odd_words_stay(post):
    assert tidy(own_words(post)) == tidy(plain(post))


@quick
@given(st.lists(st.sampled_from(["> quoted\n", "\n", "k1ll ", "#IWant ", "&amp; ", "😀", "It's ", "@ann "])))
def test_a_word_is_found_again_in_the_raw_post(debris):
    post = f"{''.join(debris)}\nNeedle {''.join(debris)}"
    start = own_words(post).index("needle")
    assert post[slice(*locate_own(post, start, start + 6))] == "Needle"


@quick
@given(st.lists(st.tuples(st.integers(1, 150), st.sampled_from([". ", "! ", "\n", ""])), max_size=12))
def test_passages_hold_every_sentence_and_every_short_stretch_whole(shape):
    sentences = [" ".join(["word"] * count) + mark for count, mark in shape]
    text = "".join(sentences)
    spans = passages(text)
    assert (spans[0][0], spans[-1][1]) == (0, len(text))
    assert all(end - start <= LENGTH for start, end in spans)
    assert sum(end - start for start, end in spans) <= 2.5 * len(text)
    for (_, end), (start, _) in pairwise(spans):
        assert start <= end
        assert text[end - 2 : end] in (". ", "! ") or start <= end - OVERLAP


def test_a_text_without_spaces_is_covered_too():
    spans = passages("x" * 5000)
    assert spans[-1][1] == 5000
    assert all(start < end for (_, end), (start, _) in pairwise(spans))
