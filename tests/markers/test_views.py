"""Each view's markers and vectors against the same from plain strings."""

import collections
from itertools import chain

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stylo_spark.markers.streams import Streams
from stylo_spark.markers.tokens import Tokenizer
from stylo_spark.markers.views import BLOCKS, VIEWS
from stylo_spark.methods.features.grams import MOST_PASSAGES, VECTOR_UNIT, Grams, counts_of, vectors_of
from tests.corpora import prose

WORDS = {"the": "word", "Of": "Word", "WHALE": "WORD", "Ahab": "Word", "Ébène": "Word", "don't": "word"}
ROOMY = 3000  # a vocabulary at which no view of these texts is full


def spaced(drawn):
    return [(" " * (gap or not i or token in WORDS), token) for i, (gap, token) in enumerate(drawn)]


tokens = st.lists(
    st.tuples(st.booleans(), st.sampled_from([*WORDS, ",", "(", "🙂"])), min_size=1, max_size=25
).map(spaced)


def streams(*texts):
    return Tokenizer().streams(texts)


def chosen(*texts, excluded=(), punctuation=True, vocabulary=ROOMY):
    return Grams.choose(streams(*texts), list(BLOCKS), vocabulary, excluded, punctuation)


def counted(grams, view, text):
    (row,) = grams.profile(streams(text), [counts_of(view)])[counts_of(view)].counts.toarray()
    return {name: count for name, count in zip(grams.views[view].names, row, strict=True) if count}


def plain_grams(pairs, unmasked):
    """Every n-gram of every view, with "Ahab" excluded. Frames mask all tokens but `unmasked`."""
    folded = ["*" if token == "Ahab" else token.lower() for _, token in pairs]
    words = [word for word, (_, token) in zip(folded, pairs, strict=True) if token in WORDS]
    letters = "".join(gap + token for gap, token in pairs).replace(" ", "_").replace("Ahab", "*")
    shapes = [gap + WORDS.get(token, token) for gap, token in pairs]
    found = {}
    for view, symbols, joint in (
        ("words", words, " "),
        ("phrases", words, " "),
        ("characters", letters, ""),
        ("frames", [token if token in unmasked else "*" for token in folded], " "),
        ("marks", shapes, ""),
    ):
        shortest, longest = VIEWS[view].orders
        runs = (symbols[i : i + n] for n in range(shortest, longest + 1) for i in range(len(symbols) - n + 1))
        names = (joint.join(run) for run in runs if VIEWS[view].masks or "*" not in run)
        found[view] = collections.Counter(f"_{name[1:]}" if name[0] == " " else name for name in names)
    return found


def test_the_largest_entry_of_a_vector_does_not_wrap():
    grams = chosen("ebb flow", "ebb flow")
    for words in (MOST_PASSAGES * 1200 + 199, 500_000):
        vectors = grams.profile(streams("ebb " * words))[vectors_of("words")]
        assert vectors.rates().toarray().max() == 1 and vectors.totals[0] > 0.7 * 2**15


def written(pairs):
    return "".join(chain(*pairs))


@settings(max_examples=25)
@given(tokens, tokens, tokens)
def test_a_profile_is_the_weighted_roots_of_its_n_grams_counts(twice, once, asked):
    grams = chosen(written(twice), written(twice), written(once), excluded=["ahab"])
    profile, unmasked = grams.profile(streams(written(asked))), grams.views["frames"].alphabet.to_pylist()
    expected, common = plain_grams(asked, unmasked), plain_grams(twice, unmasked)
    for block, views in BLOCKS.items():
        parts = []
        for view in views:
            markers, shared = grams.views[view], common[view].keys()
            # Only n-grams of two passages are kept, and the hash table may drop a few of those.
            assert set(markers.names) - {""} <= shared and len(markers.names) >= 0.9 * len(shared) - 1
            counts = np.array([expected[view][name] for name in markers.names])
            if counts_of(view) in profile:
                assert profile[counts_of(view)].counts.toarray().tolist() == [counts.tolist()]
            vector = np.sqrt(counts) * markers.weights
            parts.append(vector / max(1e-9, np.linalg.norm(vector)))
        found = profile[vectors_of(block)].rates().toarray()[0]
        np.testing.assert_allclose(found, np.concatenate(parts), atol=0.5 / VECTOR_UNIT + 1e-6)
    assert profile[counts_of("words")].totals.tolist() == [max(1, sum(token in WORDS for _, token in asked))]


def test_the_most_widespread_markers_come_first_and_weigh_least():
    words = chosen("ebb flow tide", "ebb flow flow flow", "ebb shoal shoal").views["words"]
    assert words.names == ["ebb", "flow"] and words.weights[0] < words.weights[1]


def test_an_alphabet_holds_no_word_but_those_of_its_markers():
    grams = chosen("the whale, the secret", "the whale, the sea")
    for view in ("words", "phrases", "frames"):
        assert set(grams.views[view].alphabet.to_pylist()) - {"", ","} == {"the", "whale"}


@pytest.mark.parametrize("view", ["words", "characters", "frames", "marks"])
def test_what_printers_vary_is_folded(view):
    one = "“Well—the _thing_ [aside] of it,”\n\nsaid {she}… Don’t."
    other, grams = "WELL! The thing: aside; of it. Said she, don't", chosen(one, one)
    found = counted(grams, view, one)
    assert found and found == counted(grams, view, '"Well--the thing (aside)  of it," said (she)... Don\'t.')
    assert (found == counted(grams, view, other)) == (view == "words")
    grams = chosen(one, one, punctuation=False)
    assert counted(grams, view, one) == counted(grams, view, other) != {}


def test_greek_markers_keep_their_final_sigmas():
    views = chosen(*["ΛΌΓΟΣ λόγος σοφός, λόγος,"] * 2).views
    assert set(views["words"].names) == {"λόγος", "σοφός"} and "λόγος ," in views["frames"].names
    assert {"ος_σ", "_σο"} <= set(views["characters"].names)


def test_a_profile_depends_on_its_own_text_alone():
    texts = [prose("A", 1, 45_000), "Yes.", prose("B", 1, 2500), prose("C", 1, 300)]
    assert streams(*texts).sample(MOST_PASSAGES)[1].tolist() == [MOST_PASSAGES, 1, 2, 1]
    grams = chosen(*texts, vocabulary=50)
    together = grams.profile(Streams.joined([streams(*texts[:2]), streams(*texts[2:])]))
    for row, text in enumerate(texts):
        for family, tally in grams.profile(streams(text)).items():
            np.testing.assert_array_equal(tally.counts.toarray(), together[family].counts[[row]].toarray())
            assert tally.totals[0] == together[family].totals[row]
    assert together["words-counts"].totals[1:].tolist() == [1, 2500, 300]
