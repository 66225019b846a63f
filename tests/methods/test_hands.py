import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.methods.paragraphs.hands.count import LEAST_CHANCE, MOST_UNVOUCHED, count_hands
from stylo_spark.methods.paragraphs.hands.division import Products
from stylo_spark.methods.paragraphs.hands.windows import Windows, overlap_of

WIDTH = 4000


def windows_by(hands, subjects=None, seed=0):
    """Authors and subjects as strong as they are in novels."""
    random = np.random.default_rng(seed)
    own, about, noise = (random.normal(size=(n, WIDTH)) / WIDTH**0.5 for n in (9, 9, len(hands)))
    vectors = (0.14 * own[hands] + 0.12 * about[hands if subjects is None else subjects] + noise).astype("f4")
    return Windows(vectors - vectors.mean(axis=0), vectors.mean(axis=0), np.ones(WIDTH))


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


@pytest.mark.parametrize("hands", [2, 3, 4])
def test_the_hands_are_counted_and_placed(hands):
    truth = np.repeat(np.tile(range(hands), 4), 15)
    count = count_hands(windows_by(truth), 70, None)
    assert (count.hands, count.chance > 0.9) == (hands, True)
    given = count.division.members.argmax(axis=1)
    assert (np.equal.outer(given, given) == np.equal.outer(truth, truth)).mean() > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_a_change_of_subject_is_one_hand_unless_two_are_asked_for(seed):
    windows = windows_by(np.zeros(120, int), np.repeat([0, 1, 0, 1], 30), seed)
    assert count_hands(windows, 70, None)[:2] == (1, LEAST_CHANCE)
    assert count_hands(windows, 70, 2)[:2] == (2, LEAST_CHANCE)


def test_with_no_reference_it_is_never_sure():
    windows = windows_by(np.repeat([0, 1], 40))
    windows.centred[:40] += 0.1 * np.eye(WIDTH, dtype="f4")[:40].sum(axis=0)
    assert count_hands(windows, 0, None)[:2] == (2, MOST_UNVOUCHED)
