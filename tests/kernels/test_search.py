import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels.search import CACHE_LINE, aligned_zeros, sum_all_pairs, sum_given_pairs
from stylo_spark.kernels.vectors import LANES_32, LANES_64
from tests.kernels.inputs import randoms, sparse_rows
from tests.kernels.references import written

TARGETS = 20
heights = st.sampled_from([1, 3, LANES_64, LANES_64 + 1, LANES_32, LANES_32 + 5])
widths = st.integers(1, 20)


@given(randoms, heights, widths, st.booleans())
def test_sum_all_pairs_equals_its_reference(random, height, width, overlap):
    sides = sparse_rows(random, (height, width)), sparse_rows(random, (TARGETS, width))
    room = np.zeros((width, LANES_64)), np.zeros(LANES_64)
    ours, theirs = written(sum_all_pairs, *sides, overlap, *room, np.full((TARGETS, height), np.nan))
    np.testing.assert_allclose(ours[-1], theirs[-1], equal_nan=False)


@given(randoms, st.integers(0, 30), widths, st.booleans())
def test_sum_given_pairs_equals_its_reference(random, size, width, overlap):
    sides = sparse_rows(random, (5, width)), sparse_rows(random, (TARGETS, width))
    pairs = random.integers(5, size=size), random.integers(TARGETS, size=size)
    ours, theirs = written(sum_given_pairs, *sides, *pairs, overlap, np.zeros((width, 1)), np.ones(size))
    np.testing.assert_allclose(ours[-1], theirs[-1])


@given(widths)
def test_aligned_zeros_start_on_a_cache_line(width):
    tile = aligned_zeros((width, LANES_32), np.float32)
    assert tile.ctypes.data % CACHE_LINE == 0
    np.testing.assert_array_equal(tile, np.zeros((width, LANES_32), np.float32), strict=True)
