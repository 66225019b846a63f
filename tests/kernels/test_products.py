import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels import products
from stylo_spark.kernels.vectors import LANES_32
from stylo_spark.methods.features.products import Tiled
from tests.kernels.inputs import randoms, sparse_rows
from tests.kernels.references import written

widths = st.sampled_from([1, 5, LANES_32, LANES_32 + 1, 150])


def agree(kernel, *arguments):
    ours, theirs = written(kernel, *arguments)
    np.testing.assert_allclose(ours[-1], theirs[-1], rtol=1e-5)


@given(randoms, st.integers(1, 14), widths, st.integers(1, 3))
def test_sparse_and_dense_products_equal_their_references(random, height, width, n_tiles):
    rows, tiles = sparse_rows(random, (height, width)), random.random((n_tiles, width, LANES_32), np.float32)
    out = np.ones((height, n_tiles * LANES_32), np.float32)
    agree(products.multiply, rows, tiles, out)
    agree(products.multiply_dense, rows.toarray().astype(np.float32), tiles, out)


@given(randoms, widths)
def test_a_row_has_the_same_product_to_the_last_bit_whatever_comes_with_it(random, width):
    tiled, rows = Tiled(random.normal(size=(width, 70))), sparse_rows(random, (13, width))
    alone = np.vstack([tiled.times(rows[[i]]) for i in range(13)])
    np.testing.assert_array_equal(tiled.times(rows), alone)
    np.testing.assert_array_equal(tiled.times(rows.toarray()), alone)


@given(randoms, widths)
def test_quadratic_forms_equals_its_reference(random, width):
    half, rows = random.random((width, width), np.float32), sparse_rows(random, (7, width))
    matrix = np.pad(half + half.T, ((0, 0), (0, -width % LANES_32)))
    tiles = np.array(np.hsplit(matrix, matrix.shape[1] // LANES_32))
    room = rows.indptr.astype(np.int32), np.zeros((2, LANES_32), np.float32)
    agree(products.quadratic_forms, rows.sorted_indices(), tiles, room, np.zeros(7))
    expected = np.einsum("ij,jk,ik->i", rows.toarray(), half + half.T, rows.toarray())
    np.testing.assert_allclose(Tiled(half + half.T).quadratic_forms(rows), expected, rtol=1e-5)


@given(randoms, widths)
def test_the_small_kernels_equal_their_references(random, width):
    rows, dense = sparse_rows(random, (7, width)), random.random((7, width), np.float32)
    agree(products.add_scaled, rows, random.random(width), dense)
    agree(products.add_mixtures, sparse_rows(random, (7, 7)), rows, dense)
    agree(products.given_products, dense, rows, *random.integers(7, size=(2, 20)), np.zeros(20))
    packed = random.random(width * (width + 1) // 2, np.float32)
    agree(products.unpack_symmetric, packed, np.zeros((width, width), np.float32))
