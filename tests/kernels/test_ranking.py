import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels.ranking import NOBODY, keep_highest, strongest
from tests.kernels.inputs import randoms, sparse_rows
from tests.kernels.references import written

TEXTS, AUTHORS, WORKS = 6, 4, 5


def empty_lists(top):
    return np.full((TEXTS, top), np.inf), np.full((TEXTS, top), NOBODY)


@given(randoms, st.integers(0, 12), st.integers(1, 5))
def test_keep_highest_equals_its_reference(random, width, top):
    scores = random.choice([-np.inf, -1, 0, 0.5, 2], (TEXTS, width))
    np.testing.assert_equal(*written(keep_highest, scores, *empty_lists(top)))


@given(randoms, st.integers(1, 40), st.integers(1, 5))
def test_strongest_equals_its_reference(random, width, top):
    def sums():
        authors = 1 + 9 * random.random((AUTHORS, width)), random.integers(10, 20, AUTHORS)
        return *authors, sparse_rows(random, (WORKS, width)), random.integers(1, 9, WORKS)

    slots = np.array([random.permutation(AUTHORS)[:2] for _ in range(TEXTS)])
    ours, theirs = written(
        strongest,
        np.flatnonzero(random.random(TEXTS) < 0.8),
        (slots, random.integers(NOBODY, WORKS, slots.shape), 0.5 + random.random(slots.shape)),
        (sums(), sums(), sparse_rows(random, (TEXTS, width))),
        (random.normal(size=(TEXTS, width)), random.random(width), np.zeros((4, width))),
        (*empty_lists(top), np.zeros((TEXTS, top, 3))),
    )
    (weights, markers, rates), expected = ours[-1], theirs[-1]
    np.testing.assert_allclose(weights, expected[0])
    np.testing.assert_array_equal(markers, expected[1])
    np.testing.assert_allclose(rates[markers != NOBODY], expected[2][markers != NOBODY])
