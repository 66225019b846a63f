import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import block_diag, csr_array

from stylo_spark.kernels.nearest import WAITING, keep_nearest
from stylo_spark.kernels.screens import screen_of
from stylo_spark.methods.search.pairs import sparse
from tests.kernels.inputs import randoms, sparse_rows
from tests.kernels.references import written

TARGETS = 2 * WAITING + 5
# Sums of these are exact in float64, in any order. No screen can tell the last two apart.
CLOSE_VALUES = [0.5, 2, 1, 1 + 2**-24]
MIXTURES = st.sampled_from([[[1]], [[0.5, 0.25]], [[0.5, 0.25], [1, 0], [0, 1]]])


@given(randoms, st.sampled_from([1, 3, 65, 131]), st.integers(1, 6), MIXTURES, st.booleans(), st.booleans())
def test_keep_nearest_equals_its_reference(random, height, top, mixtures, overlap, narrow):
    (kinds, parts), width = np.shape(mixtures), random.integers(1, 4)
    queries, targets = (
        csr_array(block_diag([sparse_rows(random, (n, width), CLOSE_VALUES) for _ in range(parts)]))
        for n in (height, TARGETS)
    )
    sides = (
        (queries, random.choice([0.0, 1.0], (2, parts * height))),
        (targets, random.choice([0.5, 1.0], (2, parts * TARGETS))),
    )
    works = random.integers(5, size=height), random.integers(5, size=TARGETS)
    screen = screen_of(sparse(queries), sparse(targets), parts * width, overlap, narrow)
    lists = np.full((kinds, height, top), np.inf), np.full((kinds, height, top), -1)
    # The second offer meets lists that already have entries.
    for first in range(2):
        identities = (*works, 2 * random.permutation(TARGETS) + first)
        about = overlap, np.array(mixtures, float), identities, range(first, height), screen
        ours, theirs = written(keep_nearest, *sides, *about, *lists)
        lists = ours[-2:]
        np.testing.assert_equal(lists, theirs[-2:])


@given(randoms, st.sampled_from([1, 7, 300]), st.sampled_from([0, 1, 8]), st.booleans(), st.booleans())
def test_a_screen_bounds_every_sum_and_never_overflows(random, width, spread, overlap, narrow):
    queries, targets = sparse_rows(random, (6, width)), sparse_rows(random, (9, width))
    for matrix in (queries, targets):
        matrix.data = random.lognormal(0, spread, matrix.nnz) * (
            overlap or random.choice([-1, 1], matrix.nnz)
        )
    screen = screen_of(sparse(queries), sparse(targets), width, overlap, narrow)
    weights, values = (
        csr_array((coarse, matrix.indices, matrix.indptr), matrix.shape)
        .toarray()
        .astype(int if narrow else "f4")
        for coarse, matrix in ((screen.weights, queries), (screen.values, targets))
    )
    combine = np.minimum if overlap else np.multiply
    terms = combine(weights[:, None], values)
    sums = (terms >> 16 if narrow and not overlap else terms).cumsum(axis=2)[:, :, -1]
    assert not narrow or sums.max() <= np.iinfo(np.int16).max
    true = combine(queries.toarray()[:, None], targets.toarray()).sum(axis=2)
    assert (true <= (sums + screen.errors) * np.outer(screen.query_units, screen.units)).all()


@given(randoms, st.booleans(), st.booleans(), st.sampled_from([0, 1e-4, 1]))
def test_float32_terms_lose_no_neighbour_beside_large_offsets(random, overlap, narrow, spread):
    queries, targets = (csr_array(1 + spread * random.random((n, 40))) for n in (3, 1500))
    sides = (queries, 100 * random.normal(size=(2, 3))), (targets, 1 + spread * random.random((2, 1500)))
    identities, lists = (np.zeros(3, int), np.ones(1500, int), np.arange(1500)), np.full((1, 3, 5), np.inf)
    screen = screen_of(sparse(queries), sparse(targets), 40, overlap, narrow)
    about = overlap, np.ones((1, 1)), identities, range(3), screen
    ours, theirs = written(keep_nearest, *sides, *about, lists, np.full(lists.shape, -1))
    np.testing.assert_array_equal(ours[-1], theirs[-1])
