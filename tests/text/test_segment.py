import string
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from earlyrisk.errors import InputError
from earlyrisk.text import segment
from earlyrisk.text.segment import Segmenter

SPECIAL = ["[UNK]", "[CLS]", "[SEP]"]
UNKNOWN, OPENING, CLOSING = range(3)
LETTERS = string.ascii_lowercase + ".[]。死生กข"


def finish(tokenizer):
    """Add special tokens, and the wrong settings that published tokenizers come with."""
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", CLOSING), ("[CLS]", OPENING))
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding(length=8)
    return tokenizer


def numbered(tokens):
    return {token: place for place, token in enumerate([*SPECIAL, *tokens])}


def word_piece():
    tokenizer = Tokenizer(models.WordPiece(numbered([*LETTERS, *[f"##{c}" for c in LETTERS], "word"])))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return finish(tokenizer)


def byte_pairs():
    tokenizer = Tokenizer(models.BPE(numbered(sorted(pre_tokenizers.ByteLevel.alphabet())), []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return finish(tokenizer)


def unigram():
    tokenizer = Tokenizer(models.Unigram([(token, -1.0) for token in numbered([*LETTERS, "▁"])], UNKNOWN))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return finish(tokenizer)


def pieces(text, window, make=word_piece):
    return [text[part.start : part.end] for part in Segmenter(make(), window).split([text])]


def assert_tiles(text, parts):
    assert (parts[0].start, parts[-1].end) == (0, len(text))
    assert all(left.start <= left.end == right.start for left, right in pairwise(parts))


@pytest.mark.parametrize("make", [word_piece, byte_pairs, unigram])
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text(LETTERS + " \n😀ﷺ", max_size=150) | st.text(), max_size=4), st.integers(3, 40))
def test_segments_fit_the_window_and_hold_every_token(make, texts, window):
    tokenizer = make()
    segments = Segmenter(tokenizer, window).split(texts)
    assert [part.owner for part in segments] == sorted(part.owner for part in segments)
    for owner, text in enumerate(texts):
        parts = [part for part in segments if part.owner == owner]
        assert_tiles(text, parts)
        assert all(len(p.ids) <= window and (p.ids[0], p.ids[-1]) == (OPENING, CLOSING) for p in parts)
        whole = tokenizer.encode(text, add_special_tokens=False).ids
        assert [token for part in parts for token in part.ids[1:-1]] == whole


def test_cuts_prefer_a_sentence_then_a_word_then_a_character():
    assert pieces("word " * 7 + "word. " + "word " * 11, 16) == ["word " * 7 + "word. ", "word " * 11]
    assert pieces("死生死生死生死。死生死生死生死生死生", 14) == ["死生死生死生死。", "死生死生死生死生死生"]
    assert pieces("abc def ghi jkl mno", 12) == ["abc def ghi ", "jkl mno"]
    assert pieces("😀" * 5, 14, byte_pairs) == ["😀" * 2, "😀" * 3]


def test_a_text_just_over_the_window_leaves_no_scrap():
    assert [len(piece.split()) for piece in pieces("word " * 21, 22)] == [11, 10]


def test_a_long_run_without_spaces_is_read_and_not_made_one_unknown_token():
    ids = [token for part in Segmenter(word_piece(), 64).split(["กข" * 300]) for token in part.ids[1:-1]]
    assert len(ids) == 600
    assert UNKNOWN not in ids


def test_a_special_token_in_a_post_is_text():
    (part,) = Segmenter(word_piece(), 64).split(["a [SEP] b"])
    assert CLOSING not in part.ids[:-1]


def test_empty_and_broken_texts_have_one_segment():
    parts = Segmenter(word_piece(), 64).split(["", " ", "\ud83d"])
    assert [(part.owner, part.ids) for part in parts] == [(owner, [OPENING, CLOSING]) for owner in range(3)]


@pytest.mark.parametrize(("unit", "tokens"), [("word ", 1), ("死生", 2)])
def test_a_huge_post_comes_in_bounded_groups_whatever_its_neighbours(monkeypatch, unit, tokens):
    monkeypatch.setattr(segment, "BLOCK_CHARACTERS", 300)
    monkeypatch.setattr(segment, "GROUP_CHARACTERS", 1000)
    text, segmenter = unit * 5000, Segmenter(word_piece(), 32)
    groups = list(segmenter.groups([text]))
    parts = [part for group in groups for part in group]
    assert max(group[-1].end - group[0].start for group in groups) < 1300
    assert_tiles(text, parts)
    assert sum(len(part.ids) - 2 for part in parts) == 5000 * tokens
    assert [part[1:] for part in segmenter.split(["word " * 77, text]) if part.owner] == [
        p[1:] for p in parts
    ]


def test_a_window_with_no_room_is_refused():
    with pytest.raises(InputError, match="no room"):
        Segmenter(word_piece(), 2)
