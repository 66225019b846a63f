import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.methods.paragraphs.hands.count import count_hands
from stylo_spark.methods.paragraphs.hands.division import Products
from stylo_spark.methods.paragraphs.hands.windows import overlap_of, plain_windows, whitened_windows
from tests.corpora import prose
from tests.models import population_model, streams


@given(st.integers(0, 1000), st.integers(4, 12), st.integers(0, 2))
def test_products_against_the_whole_matrix(seed, n, near):
    random = np.random.default_rng(seed)
    vectors, members = random.normal(size=(n, 5)).astype("f4"), random.uniform(0.1, 1, (n, 3))
    apart = np.abs(np.subtract.outer(range(n), range(n))) > near
    expected = members.T @ (vectors @ vectors.T * apart) @ members / (members.T @ apart @ members)
    np.testing.assert_allclose(Products(vectors, near).means(members)[0], expected, atol=1e-3)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=8).filter(any), st.integers(1, 6))
def test_overlap_against_each_word(lengths, size):
    expected = np.zeros((len(lengths), -(-sum(lengths) // size)))
    for word, paragraph in enumerate(np.repeat(range(len(lengths)), lengths)):
        expected[paragraph, word // size] += 1
    found = overlap_of(np.array(lengths), np.arange(0, sum(lengths), size)).toarray()
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert found.any(axis=1).all()


def counted(hands, given=None, reference=True):
    """Each window is by the newcomer of that number."""
    model, windows = (
        population_model(),
        streams(prose(f"Hand {hand}", n, 300) for n, hand in enumerate(hands)),
    )
    if reference:
        return count_hands(windows, whitened_windows(windows, model), model, given)
    return count_hands(windows, plain_windows(windows, model.grams), None, given)


@pytest.mark.parametrize("hands", [2, 3, 4])
def test_the_hands_are_counted_and_placed(hands):
    truth = np.repeat(np.tile(14 + np.arange(hands), 2), 10)
    count = counted(truth)
    assert (count.hands, count.chance > 0.5) == (hands, True)
    given = count.division.members.argmax(axis=1)
    assert (np.equal.outer(given, given) == np.equal.outer(truth, truth)).mean() > 0.95


def test_four_hands_are_not_taken_for_one_when_two_mixtures_of_them_look_alike():
    assert counted(np.repeat(np.tile([10, 11, 12, 13], 2), 10)).hands > 1


@pytest.mark.parametrize("writer", [1, 2, 3])
def test_one_writer_is_one_hand_unless_two_are_asked_for(writer):
    free, told = (counted([writer] * 40, given) for given in (None, 2))
    assert (free.hands, told.hands) == (1, 2) and 0 < free.chance == told.chance < 0.2


def test_a_change_of_subject_is_one_hand():
    model, subjects = population_model(), np.repeat(["ship harbour storm", "judge jury trial"] * 2, 10)
    windows = streams(
        f"{prose('Hand 1', n, 300)} {subject}. {subject}." for n, subject in enumerate(subjects)
    )
    assert count_hands(windows, whitened_windows(windows, model), model, None).hands == 1


def test_with_no_reference_it_is_never_sure():
    one, two = (counted(np.repeat(hands, 20), reference=False) for hands in ([0, 0], [0, 1]))
    assert 0.1 < one.chance < 0.5 < two.chance < 0.9 and one.hands == 1 < two.hands
