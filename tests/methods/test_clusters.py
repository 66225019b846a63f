import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.methods.answers.clusters import blocks_of, find_groups, numbered
from stylo_spark.methods.style.constants import CLOSENESS, FELLOWS, KINSHIP, PAIRS_POWER


def grouped(ratios, n, named=None):
    return find_groups(ratios, n, np.array(named or [-1] * len(ratios)), np.arange(len(ratios)))


def together(labels):
    return np.equal.outer(labels, labels)


@pytest.mark.parametrize("authors", [[0], [0] * 10, list(range(20)), [0, 1, 2, 3] * 5 + [4, 5]])
def test_the_number_of_groups_comes_from_the_data(authors):
    found = grouped(np.where(together(authors), 4.0, -2.0), len(authors))
    assert (together(found.group) == together(authors)).all()
    assert found.support.min() > 0.95


def test_the_more_texts_are_searched_the_more_a_group_needs():
    ratios = np.full((2, 2), 2.0)
    few, more, many = (grouped(ratios, n) for n in (2, 20, 20_000))
    assert few.group[0] == few.group[1] and many.group[0] != many.group[1]
    assert 0.5 < more.support[0] < few.support[0] < 1


def test_many_pairs_that_are_only_a_little_alike_make_no_sure_group():
    found = grouped(np.full((30, 30), 0.9), 30)
    assert together(found.group).all() and found.support.max() < 0.75


def test_two_writers_of_one_kind_stay_apart_if_each_is_far_closer_to_themselves():
    authors = [0] * 6 + [1] * 6
    assert (together(grouped(np.where(together(authors), 5.0, 1.2), 12).group) == together(authors)).all()
    assert together(grouped(np.where(together(authors), 2.0, 1.2), 12).group).all()


@given(st.lists(st.integers(-1, 2), min_size=2, max_size=15))
def test_no_group_has_texts_for_which_different_authors_are_named(named):
    group = grouped(np.full((len(named),) * 2, 4.0), len(named), named).group
    assert all(len(set(np.array(named)[group == each]) - {-1}) <= 1 for each in group)
    assert len(set(group)) == max(1, len(set(named) - {-1}))


def test_a_declined_ratio_joins_nothing():
    ratios = np.array([[np.nan, 3, np.nan], [3, np.nan, np.nan], [np.nan] * 3])
    found = grouped(ratios, 3)
    assert (together(found.group) == together([0, 0, 1])).all() and np.isfinite(found.support).all()


@given(st.integers(0, 10_000), st.integers(2, 12))
def test_groups_and_their_support_against_plain_average_linkage(seed, n):
    ratios = np.random.default_rng(seed).uniform(-2, 4, (n, n))
    mean, prior = (ratios + ratios.T) / 2, np.log10(1 + n / FELLOWS)
    nearest = np.array([max(0, *np.delete(mean[i], i)) for i in range(n)])
    parts, group, support = [[i] for i in range(n)], np.arange(n), np.ones(n)
    while len(parts) > 1:
        _, a, b = max((mean[np.ix_(a, b)].mean(), a, b) for a in parts for b in parts if a < b)
        parts = [part for part in parts if part not in (a, b)] + [a + b]
        bar = max(np.log10(KINSHIP), CLOSENESS * min(nearest[a].mean(), nearest[b].mean()))
        margin = mean[np.ix_(a, b)].mean() - bar
        if (odds := margin * (len(a) * len(b)) ** PAIRS_POWER - prior) > 0:
            group[a + b], support[a + b] = a[0], 1 / (1 + 10 ** -min(odds, margin))
    found = grouped(ratios, n)
    assert (together(found.group) == together(group)).all()
    np.testing.assert_allclose(found.support, support)


def test_blocks_are_bounded_and_keep_near_texts_together():
    author = np.random.default_rng(0).permutation(np.repeat(np.arange(30), 10))
    ends = np.nonzero(~np.eye(300, dtype=bool))
    block = blocks_of(300, ends, np.where(together(author)[ends], 0.1, 1.0), 45)
    assert np.bincount(block).max() <= 45 and block.max() < 10
    assert together(block)[together(author)].all()


def test_groups_keep_their_numbers_and_new_ones_take_no_old_number():
    assert numbered(np.array([7, 3, 3, 5]), np.zeros(4, int)).tolist() == [2, 1, 1, 3]
    group, before = np.array([0, 0, 0, 1, 2, 2, 2, 3]), np.array([4, 4, 0, 4, 2, 2, 9, 0])
    assert numbered(group, before).tolist() == [4, 4, 4, 10, 2, 2, 2, 11]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=20))
def test_numbers_name_the_same_groups_and_stay_when_nothing_changes(pairs):
    group, before = np.array(pairs).T
    numbers = numbered(group, before)
    assert (together(numbers) == together(group)).all()
    assert (numbered(group, numbers) == numbers).all()
