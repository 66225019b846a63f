import textwrap
import unicodedata
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tag.perceptron import PerceptronTagger

from stylo_spark.markers.perceptron import penn_tagger, read_model
from stylo_spark.markers.tagwords import _TOKEN, _matches, penn_tokens, sentence_lengths, tag_text, tagword
from tests.methods.paragraphs.writers import write

PROSE = (
    '"I don\'t think," said Mr. Hale\'s clerk--a well-known man--"that we can\'t pay 3,000 dollars in 1873." '
    "She'll wait at the café (or further on)... Why not?"
)


def tagwords(text, root):
    return [tagword(text.words[token], text.tags[token], root) for token in text.tokens]


@pytest.fixture(scope="module")
def nltk_tagger():
    model, tagger = read_model(), PerceptronTagger(load=False)
    tags, words, features = (model[name].to_pylist() for name in ("tags", "words", "features"))
    entries = ((tags[c], int(t) / 1000) for c, t in zip(model["columns"], model["thousandths"], strict=True))
    tagger.model.weights = {
        feature: dict(islice(entries, size)) for feature, size in zip(features, model["sizes"], strict=True)
    }
    tagger.tagdict = {word: tags[tag] for word, tag in zip(words, model["word_tags"], strict=True)}
    tagger.classes = tagger.model.classes = set(tags)
    return tagger


def spelled(text):
    words, tokens, _ = penn_tokens(text)
    return [words[token] for token in tokens]


SOME_WORDS = st.sampled_from(spelled(PROSE + " ".join(write("Ann", 20, 0))))


@given(st.lists(st.lists(SOME_WORDS | st.text("abeginsD-19", min_size=1), min_size=1), min_size=1))
def test_the_tags_are_exactly_those_of_nltk(nltk_tagger, sentences):
    words = [word for sentence in sentences for word in sentence]
    tags = penn_tagger().tag(words, np.arange(len(words)), np.array([len(one) for one in sentences]))
    expected = [tag for sentence in sentences for _, tag in nltk_tagger.tag(sentence)]
    assert [penn_tagger().tags[tag] for tag in tags] == expected


def test_each_of_many_sentences_starts_afresh(nltk_tagger):
    words = ["Dogs", "bark", "loudly"]
    tags = penn_tagger().tag(words, np.tile([0, 1, 2], 5000), np.full(5000, 3))
    assert [penn_tagger().tags[tag] for tag in tags] == [tag for _, tag in nltk_tagger.tag(words)] * 5000


def test_the_examples_of_the_paper():
    assert [tagword(*pair, "stem") for pair in [("blue", "JJ"), ("dogs", "NNS"), ("run", "VBG")]] == [
        "JJ",
        "NNS",
        "VBG",
    ]
    assert [tagword("the", "DT", "stem"), tagword("honestly", "RB", "stem")] == ["the-DT", "honestli-RB"]
    assert tagwords(tag_text("He honestly saw 12 dogs"), "lemma") == [
        "he-PRP",
        "honestly-RB",
        "VBD",
        "CD",
        "NNS",
    ]


def test_lemmas_are_wordnets():
    assert [tagword(word, "RBR", "lemma") for word in ("better", "further", "sooner")] == [
        "well-RBR",
        "far-RBR",
        "sooner-RBR",
    ]


def test_tokens_follow_the_treebank():
    assert " ".join(spelled(PROSE + " I cannot go, e.g. to J. Doe.")) == (
        "`` I do n't think , '' said Mr. Hale 's clerk -- a well-known man -- `` that we ca n't pay 3,000 "
        "dollars in 1873 . '' She 'll wait at the café ( or further on ) ... Why not ? "
        "I can not go , e.g. to J. Doe ."
    )


def test_sentences_end_at_stops_and_paragraphs():
    words, tokens, _ = penn_tokens('"Go!" he said. "Now." Mr. Hale went Home')
    assert sentence_lengths(words, tokens, np.array([0, 14])).tolist() == [7, 4, 3, 1]


@pytest.mark.parametrize(
    "edition",
    [
        PROSE.replace('"I', "“I").replace('"t', "“t").replace('"', "”").replace("'", "’"),
        PROSE.replace('"', "'"),
        PROSE.replace("--", " — ").replace("...", "…"),
        PROSE.replace("think", "_think_").replace("dollars", "dol\u00adlars"),
        unicodedata.normalize("NFD", PROSE),
        textwrap.fill(PROSE, 50, break_on_hyphens=False).replace("\n", "\r\n"),
    ],
)
def test_editions_give_the_same_tagwords(edition):
    assert tagwords(tag_text(edition), "stem") == tagwords(tag_text(PROSE), "stem")


@given(st.text())
def test_any_text_can_be_tagged(text):
    tagged = tag_text(text)
    assert len(tagged.tokens) == len(tagged.offsets) == len(tagwords(tagged, "lemma"))
    assert (np.diff(tagged.offsets) > 0).all()


@given(
    st.lists(st.sampled_from([*"AIJa.,'-—1 \n\t\x1c\0", ". ", "n't", "'s", "can", "not", "Mr", "É", "的"]))
)
def test_searching_each_run_once_finds_what_searching_the_whole_text_does(pieces):
    text, met = "".join(pieces * 2), {}
    numbers, offsets = _matches(text, met)
    found = [(list(met)[number], offset) for number, offset in zip(numbers, offsets, strict=True)]
    assert found == [(match[0], match.start()) for match in _TOKEN.finditer(text)]
