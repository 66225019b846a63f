import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import silhouette_score

from stylo_spark.methods import clusters
from stylo_spark.methods.answers.clusters import blocks_of, find_groups, numbered, silhouette, unit_vectors


def texts_by(authors, own=0.7, seed=0):
    random = np.random.default_rng(seed)
    vectors = own * random.normal(size=(max(authors) + 1, 1600))[authors] + random.normal(
        size=(len(authors), 1600)
    )
    return unit_vectors([vectors.astype(np.float32)], np.full(len(authors), 50_000))


def together(labels):
    return np.equal.outer(labels, labels)


def grouped(vectors):
    return find_groups(vectors, np.ones(len(vectors), int), 0, 30, 0)


def test_the_number_of_groups_comes_from_the_data():
    for authors in ([0] * 10, list(range(20)), [0, 1, 2, 3] * 5 + [4, 5]):
        found = grouped(texts_by(authors))
        assert (together(found.group) == together(authors)).all()
        assert found.support.min() > 0.95


def test_a_group_at_the_edge_has_less_support():
    vectors = texts_by([0, 1, 2, 2, 2])
    vectors[1] += (0.21 - vectors[0] @ vectors[1]) * vectors[0]
    found = grouped(vectors)
    assert found.group[0] == found.group[1]
    assert 0.5 < found.support[0] < 0.95 < found.support[2]


@given(st.integers(0, 10_000), st.integers(2, 12))
def test_the_cut_against_plain_average_linkage(seed, n):
    random = np.random.default_rng(seed)
    similar, sizes = random.uniform(0, 0.3, (n, n)), random.integers(1, 9, n)
    similar = (similar + similar.T) / 2
    parts, expected = [[i] for i in range(n)], np.arange(n)
    while len(parts) > 1:
        alike, a, b = max((similar[np.ix_(a, b)].mean(), a, b) for a in parts for b in parts if a < b)
        parts = [part for part in parts if part not in (a, b)] + [a + b]
        if alike >= 0.14 + clusters.PAIR_MARGIN / np.sqrt(sizes[a].sum() * sizes[b].sum()):
            expected[a + b] = a[0] + n
    found = clusters._cut(clusters._tree(similar[np.triu_indices(n, 1)]), sizes, 0.14)
    assert (together(found) == together(expected)).all()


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


@pytest.mark.parametrize("seed", range(20))
def test_silhouette_is_scikit_learns(seed):
    random = np.random.default_rng(seed)
    distances = squareform(pdist(random.integers(3, size=(30, 2))))  # with ties and zeros
    group = np.unique(random.integers(2 + seed, size=30), return_inverse=True)[1]
    expected = silhouette_score(distances, group, metric="precomputed")
    assert silhouette(distances, group) == pytest.approx(expected, abs=1e-12)
