import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels.sums import column_moments, dense_rows, row_peaks, row_products, shares, sum_rows
from tests.kernels.inputs import randoms, sparse_rows
from tests.kernels.references import reference


@given(randoms, st.integers(1, 30), st.integers(1, 6))
def test_sum_rows_equals_its_reference(random, width, n_groups):
    arguments = sparse_rows(random, (8, width), [1, 7, 2**40]), random.integers(-1, n_groups, 8), n_groups
    found = sum_rows(*arguments)
    assert found.has_sorted_indices
    np.testing.assert_array_equal(found.toarray(), reference(sum_rows)(*arguments))


@given(randoms, st.integers(1, 30))
def test_column_moments_equals_its_reference(random, width):
    matrix = sparse_rows(random, (8, width))
    np.testing.assert_allclose(column_moments(matrix), reference(column_moments)(matrix))


@given(randoms, st.integers(1, 30))
def test_shares_equals_its_reference(random, width):
    arguments = sparse_rows(random, (8, width), [1, 7, 2**40]), random.integers(1, 99, 8)
    np.testing.assert_array_equal(shares(*arguments), reference(shares)(*arguments))


@given(randoms, st.integers(1, 30))
def test_the_sums_along_rows_equal_their_references(random, width):
    matrix = sparse_rows(random, (8, width), [1, -7, 2**20]).sorted_indices()
    columns = slice(*np.sort(random.integers(width + 3, size=2)))
    for function, *arguments in (
        (row_peaks, matrix),
        (row_products, matrix, None),
        (row_products, matrix, random.random(width)),
        (dense_rows, matrix, random.integers(8, size=5), columns),
    ):
        np.testing.assert_allclose(function(*arguments), reference(function)(*arguments))
