import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from stylo_spark.kernels import products
from stylo_spark.kernels.vectors import LANES_32, LANES_NARROW
from stylo_spark.methods.features.products import (
    Quantised,
    Tiles,
    all_products,
    given_products,
    mixtures,
    project,
    project_mixtures,
    times,
)
from stylo_spark.methods.features.tally import Tally
from tests.kernels.inputs import randoms, sparse_rows
from tests.kernels.references import written

widths = st.sampled_from([1, 5, LANES_32, LANES_32 + 1, 150])


def agree(kernel, *arguments):
    ours, theirs = written(kernel, *arguments)
    np.testing.assert_allclose(ours[-1], theirs[-1], rtol=1e-4)


def texts_of(random, n, width):
    counts = sparse_rows(random, (n, width), np.arange(1, 5000, dtype=np.int32)).sorted_indices()
    return Tally(counts, random.integers(1000, 9000, n))


@given(randoms, st.integers(1, 14), widths, st.integers(1, 3))
def test_multiply_dense_equals_its_reference(random, height, width, n_tiles):
    rows, tiles = (
        random.random(shape, np.float32) for shape in ((height, width), (n_tiles, width, LANES_32))
    )
    agree(products.multiply_dense, rows, tiles, np.ones((height, n_tiles * LANES_32), np.float32))


@given(randoms, widths | st.just(int(3.5 * products.BAND)))
def test_the_banded_kernels_equal_their_references(random, width):
    matrix, rows = texts_of(random, 7, width).counts, random.integers(7, size=9)
    tall, short = random.random((width, LANES_32), np.float32), random.random((9, LANES_32), np.float32)
    agree(products.project, matrix, rows, tall, short)
    room = np.ones((products.BAND, LANES_32), np.float32)
    agree(products.round_trip, matrix, rows, width, short, room, np.ones_like(short))
    for first, columns in ((0, LANES_32), (3, 8), (2, LANES_32 + 9)):
        agree(products.scatter, matrix, rows, short, room, first, np.ones((width, columns), np.float32))
    narrow, sums = (
        random.integers(128, size=(width, LANES_NARROW), dtype=np.int8),
        np.ones((9, LANES_NARROW), "f"),
    )
    agree(products.project, matrix, rows, narrow, sums)
    scales, band = np.array([1, 0.5, 0.125], "f"), np.ones((products.BAND, LANES_NARROW), np.int16)
    agree(products.cross, matrix, texts_of(random, 3, width).counts, scales, band, sums[:7])


def test_sums_too_large_for_16_bits_are_rounded_and_not_wrapped():
    texts, others = (texts_of(np.random.default_rng(seed), 9, 150) for seed in range(2))
    others = Tally(others.counts.astype(np.int64) * 1_000_003, others.totals * 1_000_003)
    expected = texts.rates().toarray() @ others.rates().toarray().T
    np.testing.assert_allclose(all_products(texts, others), expected, rtol=1e-3)


@pytest.mark.parametrize("peak", [2**15 - 1, 2**17 - 2, 2**20 - 9, 2**30 - 99])
def test_a_sum_just_under_a_power_of_two_is_not_rounded_out_of_16_bits(peak):
    texts, others = (Tally(csr_array(np.array([[n]], np.int32)), np.array([n])) for n in (1, peak))
    np.testing.assert_allclose(all_products(texts, others), 1, rtol=1e-3)


@given(randoms, st.integers(1, 3000))
def test_the_products_of_two_rounded_matrices_are_exact(random, height):
    first, second = (
        Quantised(random.integers(-127, 128, (height, n), np.int8), np.ones(n, "f")) for n in (3, 4)
    )
    for other in (first, second):
        np.testing.assert_array_equal(first.products(other), first.values.T.astype(int) @ other.values)


@given(randoms, widths, st.integers(1, 40))
def test_the_products_of_rates_are_those_of_dense_matrices(random, width, n):
    texts, others = texts_of(random, 13, width), texts_of(random, n, width)
    x, y = texts.rates().toarray(), others.rates().toarray()
    matrix, shares = random.random((width, 5), np.float32), random.random((9, 3))
    rows, partners = random.integers(13, size=9), random.integers(n, size=9)
    for found, expected in (
        (times(x, matrix), x @ matrix),
        (project(texts, matrix, rows), x[rows] @ matrix),
        (mixtures(texts, shares, rows), x[rows].T @ shares),
        (project_mixtures(texts, shares, rows), x[rows] @ x[rows].T @ shares),
        (all_products(texts, others), x @ y.T),
        (given_products(texts, others, rows, partners), (x @ y.T)[rows, partners]),
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-5)


@given(randoms, widths)
def test_a_row_has_the_same_product_to_the_last_bit_whatever_comes_with_it(random, width):
    matrix = random.normal(size=(width, 70)).astype(np.float32)
    texts, others = texts_of(random, 13, width), texts_of(random, 40, width)
    for product in (
        Quantised.of(matrix).times,
        lambda some: project(some, matrix),
        lambda some: times(some.rates().toarray(), matrix),
        lambda some: all_products(some, others),
        lambda some: all_products(others, some).T,
    ):
        alone = np.vstack([product(texts[np.array([i])]) for i in range(13)])
        np.testing.assert_array_equal(product(texts), alone)


@given(randoms, st.lists(st.sampled_from([0, 1, 100, LANES_NARROW, 200]), max_size=3))
def test_matrices_side_by_side_multiply_as_each_does_alone(random, columns):
    texts = texts_of(random, 5, 9)
    parts = [Quantised.of(random.normal(size=(9, n)).astype(np.float32)) for n in (3, *columns)]
    expected = texts.rates() @ np.hstack([part.dense() for part in parts])
    np.testing.assert_allclose(Tiles(parts).times(texts), expected, atol=1e-4)


@pytest.mark.parametrize("columns", [0, 4])
def test_each_column_is_rounded_by_its_own_scale(columns):
    matrix = (np.random.default_rng(0).normal(size=(50, 4)) * [1, 1e-6, 1e6, 0]).astype(np.float32)[
        :, :columns
    ]
    rounded = Quantised.of(matrix)
    assert rounded.values.nbytes == matrix.size
    np.testing.assert_allclose(rounded.along(np.eye(50, dtype="f")), rounded.dense().T, rtol=1e-6)
    assert (abs(rounded.dense() - matrix) <= abs(matrix).max(axis=0) / 250).all()
