import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.errors import InputError
from stylo_spark.markers.counting import Counter
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.lexicon import (
    Lexicon,
    english_function_words,
    parse_word_list,
    tag_table,
)
from stylo_spark.markers.shards import ShardWriter, load_shingles, load_streams
from stylo_spark.markers.tokens import tokenize
from stylo_spark.store.cache import key_of, shard_url
from tests import reference
from tests.corpora import prose

LEXICON = Lexicon(english_function_words())
COUNTER = Counter(LEXICON)
# From Huckleberry Finn, as the paper quotes it.
EXAMPLE = (
    "The widow she cried over me, and called me a poor lost lamb, and she called me a lot of other names, "
    "too, but she never meant no harm by it."
)
PIECES = ["the", "Of", "it", "don’t", "widow", "café", "xyzzy", "漢", ",", "“", "--", "12", "\n"]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map(" ".join)


def named(matrix, row, names):
    return {names[column]: count for column, count in enumerate(matrix[[row]].toarray()[0]) if count}


def markers(counts, row):
    return {
        family: named(counts.markers[family], row, FAMILIES[family](LEXICON).markers) for family in FAMILIES
    }


def test_the_papers_example():
    words = [token for token in tokenize(EXAMPLE) if token.isalpha()]
    function_words = [word for word in words if word in english_function_words()]
    assert " ".join(function_words) == "the over and a and a of other too but never no by it"
    tags = (
        "at nn pps vbd in ppo cc vbd ppo at jj vbn zz cc pps vbd ppo at nn in ap nns ql cc pps "
        "rb vbd at nn in ppo"
    )
    assert (
        sum(tag_table().get(word, "zz") == tag for word, tag in zip(words, tags.split(), strict=True)) >= 29
    )
    assert markers(COUNTER.count([EXAMPLE]), 0) == reference.markers(words)
    assert len(set(english_function_words())) == 363


@given(st.lists(texts, min_size=1, max_size=4))
def test_counts_are_those_of_nltks_tagger(batch):
    counts = COUNTER.count(batch)
    for row, text in enumerate(batch):
        assert markers(counts, row) == reference.markers(reference.words(text))
        assert counts.words[row] == len(reference.words(text))


@given(texts, st.integers(0, 30), st.integers(0, 30))
def test_a_cut_leaves_out_exactly_its_words(text, start, length):
    words = reference.words(text)
    counts = COUNTER.count([EXAMPLE, text], [(), [(start, start + length)]])
    assert markers(counts, 1) == reference.markers(words[:start] + words[start + length :])
    assert counts.words[0] == 31


def test_stored_streams_hold_every_token_in_its_place(tmp_path):
    batch = [prose("A", 1, 3000), EXAMPLE]
    writer = ShardWriter(str(tmp_path), LEXICON)
    for text in batch:
        writer.add(key_of(text), text)
    writer.flush()
    url = shard_url(str(tmp_path), list(map(key_of, batch)))
    stored = load_streams(url)
    for row, text in enumerate(batch):
        assert stored.vocabulary.take(stored.take(np.array([row])).tokens).to_pylist() == tokenize(text)
    assert load_shingles(url).sizes[0] == pytest.approx(3000 / 4, rel=0.25)


def test_shingles_depend_on_the_words_alone():
    text = prose("A", 2, 2000)
    one, moved = (
        Counter(LEXICON).count([each]).shingles
        for each in (text, f"{EXAMPLE} {text.upper().replace(',', ';')}")
    )
    later = moved.positions >= 31
    assert np.array_equal(one.hashes, moved.hashes[later])
    assert np.array_equal(one.positions + 31, moved.positions[later])
    assert one.digests != moved.digests


def test_the_background_gives_every_marker_a_chance():
    for family in FAMILIES.values():
        probabilities = family(Lexicon(("the", "xyzzy"))).background()
        assert probabilities.min() > 0
        assert probabilities.sum() == pytest.approx(1)


def test_word_lists_as_people_type_them():
    assert parse_word_list('# mine\r\nLe, LA;  l’on\n\n"le"\n', "list") == ("l'on", "la", "le")
    with pytest.raises(InputError, match="'c-est' is not one word"):
        parse_word_list("le\nc-est", "list")
