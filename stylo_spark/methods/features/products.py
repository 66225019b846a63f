"""Products of texts' rates with models' matrices. No row's result depends on the rows that come with it."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels import products as kernels
from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.kernels.search import aligned_zeros
from stylo_spark.kernels.vectors import LANES_32
from stylo_spark.methods.features.tally import Rows, with_values
from stylo_spark.methods.search.pairs import sparse

# From this share of the entries, skipping zeros gains nothing. The result is the same either way.
DENSE = 0.22


class Tiled:
    """A float32 matrix, laid out for being multiplied from the left."""

    def __init__(self, matrix: np.ndarray) -> None:
        height, self._width = matrix.shape
        self._tiles = aligned_zeros((-(-self._width // LANES_32), height, LANES_32), np.float32)
        for tile, start in zip(self._tiles, range(0, self._width, LANES_32), strict=True):
            tile[:, : self._width - start] = matrix[:, start : start + LANES_32]

    def times(self, rows: csr_array | np.ndarray) -> F32:
        """rows @ matrix"""
        product = np.empty((rows.shape[0], len(self._tiles) * LANES_32), np.float32)
        if isinstance(rows, csr_array) and rows.nnz >= DENSE * np.prod(rows.shape):
            rows = with_values(rows, rows.data.astype(np.float32)).toarray()
        if isinstance(rows, csr_array):
            kernels.multiply(sparse(_in_order(rows)), self._tiles, product)
        else:
            kernels.multiply_dense(np.ascontiguousarray(rows, np.float32), self._tiles, product)
        return product[:, : self._width]

    def quadratic_forms(self, rows: csr_array) -> F64:
        """xᵀ P x for each row x, if the matrix P is symmetric."""
        entries, found = sparse(_in_order(rows)), np.zeros(rows.shape[0])
        room = entries[0].copy(), np.zeros((2, LANES_32), np.float32)
        kernels.quadratic_forms(entries, self._tiles, room, found)
        return found


def _in_order(rows: csr_array) -> csr_array:
    return rows if rows.has_sorted_indices else rows.sorted_indices()


def mixtures(shares: csr_array, rows: csr_array) -> F32:
    """shares @ rows, as a dense matrix."""
    found = np.zeros((shares.shape[0], rows.shape[1]), np.float32)
    kernels.add_mixtures(sparse(shares), (rows.indptr, rows.indices, rows.data), found)
    return found


def means_of(members: Sequence[Rows], width: int) -> csr_array:
    """The shares that give the mean of each list of rows."""
    sizes = np.array([len(rows) for rows in members], np.int64)
    columns = np.concatenate([np.zeros(0, np.int64), *members])
    weights = np.repeat(1 / sizes, sizes).astype(np.float32)
    return csr_array((weights, columns, np.append(0, np.cumsum(sizes))), shape=(len(members), width))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def given_products(dense: F32, matrix: csr_array, rows: Rows, partners: Rows) -> F64:
    """dense[rows[i]] @ matrix[partners[i]], for each i."""
    found = np.empty(len(rows))
    kernels.given_products(dense, sparse(matrix), rows.astype(np.int64), partners.astype(np.int64), found)
    return found
