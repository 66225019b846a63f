"""Each view's n-grams against the same from plain strings."""

import collections

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels.grams import gram_masks
from stylo_spark.markers.counting import Counter
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.views import VIEWS
from stylo_spark.methods.features.grams import MOST_PASSAGES, Grams
from tests.corpora import prose

COUNTER, KNOWN = Counter(Lexicon(())), ["the", "of", "λόγοσ"]
GRAMS = Grams(pa.array(KNOWN), pa.array(["ahab"]), {})
WORDS = {"the": "word", "Of": "Word", "WHALE": "WORD", "Ahab": "Word", "Ébène": "Word", "don't": "word"}
tokens = st.lists(
    st.tuples(st.booleans(), st.sampled_from([*WORDS, ",", "(", "🙂"])), min_size=1, max_size=25
)


def streams(*texts):
    return COUNTER.streams([COUNTER.count(texts)])


def found(view, text):
    texts = streams(text)
    windows, _ = VIEWS[view].windows(texts, VIEWS[view].spelling(GRAMS.alphabet(texts)))
    keys = np.concatenate([windows[n - 1 :] & mask for n, mask in gram_masks(VIEWS[view].orders)])
    return collections.Counter(VIEWS[view].marker(key, KNOWN) for key in keys.tolist())


def grams(symbols, lengths, joint=""):
    runs = (symbols[i : i + n] for n in lengths for i in range(len(symbols) - n + 1))
    return collections.Counter(map(joint.join, runs))


@given(tokens)
def test_every_view_has_the_n_grams_of_its_spelling(drawn):
    spaced = [(" " * (gap or not i or token in WORDS), token) for i, (gap, token) in enumerate(drawn)]
    text, plain = "".join(map("".join, spaced)), [token for _, token in spaced]
    counted = [token.lower() for token in plain if token in WORDS and token != "Ahab"]
    masked = [
        (token.lower() if token.lower() in KNOWN else "*") if token in WORDS else token for token in plain
    ]
    assert found("words", text) == grams([word if word in KNOWN else "*" for word in counted], [1])
    assert found("characters", text) == grams("".join(f"_{word}" for word in counted), [2, 3, 4])
    assert found("frames", text) == grams(masked, [1, 2, 3], " ")
    shapes = grams([gap + WORDS.get(token, token) for gap, token in spaced], [1, 2, 3])
    assert found("marks", text) == {f"_{key[1:]}" if key[0] == " " else key: n for key, n in shapes.items()}


@pytest.mark.parametrize("view", VIEWS)
def test_what_printers_vary_is_folded(view):
    one = "“Well—the _thing_ [aside] of it,”\n\nsaid {she}… Don’t."
    assert found(view, one) == found(view, '"Well--the thing (aside)  of it," said (she)... Don\'t.')
    other = "WELL! The thing: aside; of it. Said she, don't"
    assert (found(view, one) == found(view, other)) == VIEWS[view].letters_only


def test_greek_markers_keep_their_final_sigmas():
    assert set(found("words", "ΛΌΓΟΣ")) == {"λόγος"} and "λόγος ," in found("frames", "λόγος,")
    assert {"ος_σ", "_σο"} <= set(found("characters", "λόγος σοφός"))


def test_a_profile_depends_on_its_own_text_alone():
    texts = [prose("A", 1, 45_000), "Yes.", prose("B", 1, 2500), prose("C", 1, 300)]
    passages, sizes = streams(*texts).sample(MOST_PASSAGES)
    assert sizes.tolist() == [MOST_PASSAGES, 1, 2, 1]
    model = Grams(
        GRAMS.words, GRAMS.excluded, {view: GRAMS.most_widespread(view, passages, 50) for view in VIEWS}
    )
    together = model.profile(Streams.joined([streams(*texts[:2]), streams(*texts[2:])]))
    for row, text in enumerate(texts):
        for family, tally in model.profile(streams(text)).items():
            assert tally.same_as(together[family][np.array([row])])
    assert together["words-counts"].totals[1:].tolist() == [1, 2500, 300]
