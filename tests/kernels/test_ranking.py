import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels.ranking import NOBODY, add_up_ratios, keep_least, strongest
from tests.kernels.inputs import randoms, sparse_rows
from tests.kernels.references import written

TEXTS, AUTHORS, WORKS = 6, 4, 5


def empty_lists(top):
    return np.full((TEXTS, top), np.inf), np.full((TEXTS, top), NOBODY)


@given(randoms, st.integers(0, 12), st.integers(1, 5))
def test_keep_least_equals_its_reference(random, width, top):
    lists = empty_lists(top)
    for first in (0, width):
        values, allowed = (
            random.choice([np.inf, -1, 0, 0.5, 2], (TEXTS, width)),
            random.random((TEXTS, width)) < 0.7,
        )
        ours, theirs = written(keep_least, values, allowed, first, *lists)
        np.testing.assert_equal(lists := ours[-2:], theirs[-2:])


@given(randoms, st.integers(1, 12), st.integers(1, 5))
def test_add_up_ratios_equals_its_reference(random, width, top):
    shape, sums, lists = (TEXTS, width), np.zeros((TEXTS, 8)), (empty_lists(top), empty_lists(top))
    for first in (width, 0):
        likelihoods, floors, discounts = random.choice(np.array([0, 0.5, 3], np.float32), (3, *shape))
        printed, unlike, allowed = random.random((3, *shape)) < 0.6
        places = random.choice([first, first, NOBODY], TEXTS), random.integers(-1, width, TEXTS)
        tables, scores = (
            (likelihoods, floors, discounts, printed, unlike),
            random.choice([-np.inf, 0, 2], shape),
        )
        ours, theirs = written(add_up_ratios, scores, tables, allowed, *places, sums, lists)
        np.testing.assert_equal(ours, theirs)
        sums, lists = ours[-2:]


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
