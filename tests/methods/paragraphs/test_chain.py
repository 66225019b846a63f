import re
from dataclasses import replace

import numpy as np
import pytest

from stylo_spark.markers.tagwords import tag_text
from stylo_spark.methods.paragraphs.attribution import held_out_metrics
from stylo_spark.methods.paragraphs.chain import ChainModel
from stylo_spark.methods.paragraphs.review import Review, streams_of
from stylo_spark.methods.paragraphs.training import solo_rows
from tests.corpora import prose
from tests.methods.paragraphs.writers import FRENCH, in_turns, passages_of, solo_of, write
from tests.models import population_model, streams

AUTHORS = np.array(["Ann", "Bob", "Cy"])


@pytest.fixture(scope="module")
def chain():
    return ChainModel.fit(solo_of(AUTHORS), english=True)


def test_neighbours_improve_on_the_classifier(chain):
    text, truth = in_turns(AUTHORS, [12, 9, 15, 7, 10, 14, 8])
    passages = passages_of(text)
    alone = AUTHORS[chain.classifier.scores(chain.features.count(passages)).argmax(axis=1)] == truth
    said = chain.attribute(passages, seed=0)
    together = AUTHORS[said.probabilities.argmax(axis=1)] == truth
    assert 0.5 < alone.mean() < together.mean()
    assert together.mean() > 0.9
    np.testing.assert_allclose(said.probabilities.sum(axis=1), 1)
    true_shares = [np.average(truth == author, weights=passages.words) for author in AUTHORS]
    np.testing.assert_allclose(said.shares, true_shares, atol=0.06)


def test_the_intervals_hold_the_true_shares_nine_times_in_ten_and_are_narrow(chain):
    random, covered, widths = np.random.default_rng(0), [], []
    for seed in range(20):
        text, truth = in_turns(random.permutation(AUTHORS), random.integers(4, 14, 6), seed=1000 * seed + 500)
        said = chain.attribute(passages := passages_of(text), seed)
        true = np.array([np.average(truth == author, weights=passages.words) for author in AUTHORS])
        covered += list((said.low <= true) & (true <= said.high))
        widths += list(said.high - said.low)
    assert np.mean(covered) >= 0.85 and np.mean(widths) < 0.35


def test_a_text_by_one_candidate_is_not_split(chain):
    for number, author in enumerate(AUTHORS):
        assert chain.attribute(passages_of("\n\n".join(write(author, 80, 9))), 0).shares[number] == 1


def test_a_paragraph_without_words_follows_its_neighbours(chain):
    text = "\n\n".join([*write("Bob", 10, 9), "* * *", *write("Bob", 10, 10)])
    assert chain.attribute(passages_of(text), 0).probabilities[10, 1] > 0.9


def test_the_topic_does_not_decide():
    texts = [write(author, 60, work, topic) for topic, author in enumerate(AUTHORS[:2]) for work in range(3)]
    solo = solo_rows([tag_text("\n\n".join(text)) for text in texts], np.repeat([0, 1], 3), np.arange(6))
    on_anns_topic = passages_of("\n\n".join(write("Bob", 40, 9, topic=0)))
    assert ChainModel.fit(solo, english=True).attribute(on_anns_topic, 0).shares[1] == 1


def test_candidates_who_write_alike_get_no_confident_answer():
    texts = [tag_text("\n\n".join(write("Ann", 60, seed))) for seed in range(8)]
    chain = ChainModel.fit(solo_rows(texts, np.repeat([0, 1], 4), np.arange(8)), english=True)
    said = chain.attribute(passages_of("\n\n".join(write("Ann", 80, 9))), 0)
    assert said.probabilities.max() < 0.8
    assert (said.high - said.low).min() > 0.8


def test_one_work_each_in_another_language():
    text, truth = in_turns(AUTHORS[:2], [20, 15, 20], slots=FRENCH)
    chain = ChainModel.fit(solo_of(AUTHORS[:2], works=1, paragraphs=200, slots=FRENCH), english=False)
    assert (AUTHORS[chain.attribute(passages_of(text), 0).probabilities.argmax(axis=1)] == truth).mean() > 0.9


@pytest.mark.parametrize("texts", [("word " * 100, "word " * 100), ("yes " * 100, "no, " * 9000)])
def test_solo_texts_with_nothing_in_them_still_give_probabilities(texts):
    chain = ChainModel.fit(solo_rows(list(map(tag_text, texts)), np.arange(2), np.arange(2)), english=False)
    np.testing.assert_allclose(chain.attribute(passages_of("a word\n\nno"), 0).probabilities.sum(axis=1), 1)


def test_a_co_author_whose_solo_texts_are_in_another_spelling_is_not_absorbed():
    def old(text):
        return re.sub(r"\b(\w+[dnst])\b", r"\1e", text).replace(",", " :").replace("the ", "ye ")

    texts = [prose("Ann", n, 4000) for n in range(3)] + [old(prose("Bob", n, 4000)) for n in range(3)]
    model = ChainModel.fit(solo_rows(list(map(tag_text, texts)), np.repeat([0, 1], 3), np.arange(6)), True)
    play = passages_of("\n\n".join(prose(name, 9 + n, 1500) for n, name in enumerate(["Ann", "Bob"] * 3)))
    assert replace(model, review=None).attribute(play, 0).shares[0] > 0.9
    said = model.attribute(play, 0)
    by_word = np.repeat(said.probabilities.argmax(axis=1), play.words)
    assert (by_word == np.repeat([0, 1] * 3, 1500)).mean() > 0.9
    assert said.windows.leads()[0, 0] > 0 > said.windows.leads()[-1, 0]

    alone = model.attribute(passages_of(prose("Ann", 9, 6000)), 0)
    assert alone.shares[0] == 1 and 0.9 < alone.low[0] < alone.high[0]


def test_the_second_opinion_does_not_depend_on_capitals_or_spaces():
    def reset(text):
        return text.upper().replace(" ", "  ").replace(",", " ,")

    reference, names = population_model().restricted(False, ()), ["Ames", "Brook"]
    texts = [prose(name, n, 2000) for name in names for n in range(2)]
    play = "\n\n".join(prose(name, 9 + n, 1500) for n, name in enumerate(names * 2))
    found = []
    for printer in (str, reset):
        solo = solo_rows([tag_text(printer(text)) for text in texts], np.repeat([0, 1], 2), np.arange(4))
        review = Review.fit(solo, reference)
        assert review.model is reference
        asked = reference.profile(streams_of(passages_of(printer(play))).whole())
        found.append(reference.compare(asked, review.authors).scores)
    np.testing.assert_allclose(*found, atol=1e-6)


def test_the_second_opinion_sees_the_words_that_a_reference_was_fitted_to():
    text = "She wouldn't go, and it's the miller's dog. I'll wait; they're late."
    found, expected = (
        each.vocabulary.take(each.tokens).to_pylist()
        for each in (streams_of(passages_of(text)), streams([text]))
    )
    assert found == expected


def test_accuracy_is_given_only_for_works_that_were_held_out_whole():
    solo = solo_of(AUTHORS[:2], works=2, paragraphs=10)
    fold = np.where(solo.work == 0, np.arange(len(solo.work)) % 2, solo.work)
    wrong_in_first_work = np.where(solo.work == 0, 1, solo.author)
    assert held_out_metrics(solo, fold, wrong_in_first_work) == {"held_out_accuracy": 1}
    assert ChainModel.fit(solo_of(AUTHORS[:2], works=1), english=True).metrics == {}
