from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.errors import InputError
from earlyrisk.models.screening.language import can_judge, common_languages
from earlyrisk.text.normalise import locate, plain
from earlyrisk.training.behaviour import Suite
from earlyrisk.training.recipe import load_examples
from earlyrisk.training.screening.corpus import Patterns, Sentences, Statements, Swaps

SPANISH = "mañana vamos a la playa con los niños si hace buen tiempo. "
STATEMENTS = load_examples("statements", Statements)
quick = settings(max_examples=150, derandomize=True, deadline=None)
debris = st.lists(
    st.sampled_from([*"İß'’…😀*\0 \n.ａ𝐚", "&amp;", "@ann ", "https://a.example/b ", "Word"])
).map("".join)


@pytest.mark.parametrize(
    "typed", ["I’M NOT OK 😢", "**I'm not ok.**", "@ann im not ok https://a.example/b", "𝐈𝐦 not ok…"]
)
def test_habits_of_typing_leave_the_same_plain_text(typed):
    assert plain(typed) == "im not ok"


@quick
@given(debris, debris)
def test_a_span_of_plain_text_is_found_in_the_raw_post(before, after):
    post = f"{before} NEEDLE {after}"
    start = plain(post).index("needle")
    assert post[slice(*locate(post, start, start + 6))] == "NEEDLE"


@pytest.mark.parametrize(
    ("text", "judged"),
    [
        ("", False),
        ("12:30 !!", False),
        (SPANISH, False),
        ("привет", False),
        ("我想回家", False),
        (SPANISH * 5 + "i really do not want to be here any more", True),
        ("i wanna die", True),
        ("kms", True),
        ("hope i dont wake up", True),
        ("im so suicidal rn how can i relax", True),
        ("im suisidal an nobdy cares", True),
        ("i get suicidal urges", True),
    ],
)
def test_only_text_that_is_clearly_not_english_is_set_aside(text, judged):
    assert can_judge(text, ["en"]) == judged


@quick
@given(st.text(st.characters()))
def test_no_character_breaks_the_language_check(text):
    assert can_judge(plain(f"we walked to the station and took the train home. {text}"), ["en"])


def test_a_bundle_judges_the_languages_of_its_collection():
    assert common_languages([SPANISH] * 30 + ["we walked to the station and took the train", "ok"]) == ["es"]


def test_every_invented_statement_of_risk_is_judged_and_none_is_a_behaviour_case():
    invented = [said for drawn in STATEMENTS.invent(60, Random(0)) for said in drawn]
    assert [text for text, kind in invented if kind != "neither" and not can_judge(plain(text), ["en"])] == []
    suite = load_examples("behaviour", Suite)
    cases = [plain(text) for group in (*suite.alert.values(), *suite.quiet.values()) for text in group]
    everything = "\n".join(plain(said.text) for said in invented)
    assert [case for case in cases if case in everything] == []


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("the bus was late. i just want to die", ["current"]),
        ("i attempted suicide years ago", ["undated"]),
        ("i would never kill myself", []),
        ("if you feel suicidal, call someone", []),
        ("i cut myself off from the news", []),
    ],
)
def test_patterns_find_only_the_writers_own_statements(text, kinds):
    assert [said.kind for said in STATEMENTS.find(text)] == kinds


@pytest.mark.parametrize(("template", "message"), [("{a|b", "unclosed"), ("$missing", "no slot")])
def test_a_broken_template_is_named(template, message):
    broken = Statements(Patterns(*[""] * 6), {}, Sentences("@", template, "", ""))
    with pytest.raises(InputError, match=message):
        list(broken.invent(1, Random(0)))


def test_a_sources_own_terms_end_up_as_common_in_any_other_source():
    swaps = Swaps({"Odd term": "like"})
    for spelling in ("Odd term", "like"):
        texts = [swaps.scatter(plain(swaps.undo(f"I {spelling} number {number}"))) for number in range(400)]
        assert 70 < sum("odd term" in text for text in texts) < 130
