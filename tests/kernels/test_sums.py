import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels.sums import column_moments, root_sums, shares, sum_rows
from stylo_spark.methods.features.tally import with_values
from tests.kernels.inputs import randoms, sparse_rows
from tests.kernels.references import reference


@given(randoms, st.integers(1, 30), st.integers(1, 6))
def test_sum_rows_equals_its_reference(random, width, n_groups):
    arguments = sparse_rows(random, (8, width), [1, 7, 2**40]), random.integers(-1, n_groups, 8), n_groups
    found = sum_rows(*arguments)
    assert found.has_sorted_indices
    np.testing.assert_array_equal(found.toarray(), reference(sum_rows)(*arguments))


@given(randoms, st.lists(st.integers(1, 3), min_size=1, max_size=5).map(np.array), st.integers(1, 30))
def test_root_sums_equals_its_reference(random, sizes, width):
    passages = sparse_rows(random, (sizes.sum(), width), np.arange(1, 50, dtype=np.int32))
    arguments = passages, random.integers(50, 5000, sizes.sum()), sizes, 1024, 30 * random.random(len(sizes))
    if random.random() < 0.5:
        passages.sort_indices()
    counts, roots = root_sums(*arguments)
    assert counts.has_sorted_indices
    found = zip(counts.toarray(), with_values(counts, roots).toarray(), strict=True)
    np.testing.assert_array_equal(list(found), reference(root_sums)(*arguments))


@given(randoms, st.integers(1, 30))
def test_column_moments_equals_its_reference(random, width):
    matrix = sparse_rows(random, (8, width))
    np.testing.assert_allclose(column_moments(matrix), reference(column_moments)(matrix))


@given(randoms, st.integers(1, 30))
def test_shares_equals_its_reference(random, width):
    arguments = sparse_rows(random, (8, width), [1, 7, 2**40]), random.integers(1, 99, 8)
    np.testing.assert_array_equal(shares(*arguments), reference(shares)(*arguments))
