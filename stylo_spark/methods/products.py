"""Products of texts' rates with models' matrices. No row's result depends on the rows that come with it."""

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels import products as kernels
from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.kernels.search import LANES_32, aligned_zeros
from stylo_spark.methods.features import Rows
from stylo_spark.methods.search import sparse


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
        if isinstance(rows, csr_array):
            kernels.multiply(sparse(rows), self._tiles, product)
        else:
            kernels.multiply_dense(np.ascontiguousarray(rows, np.float32), self._tiles, product)
        return product[:, : self._width]

    def quadratic_forms(self, rows: csr_array) -> F64:
        """xᵀ P x for each row x, if the matrix P is symmetric."""
        entries, found = (
            sparse(rows if rows.has_sorted_indices else rows.sorted_indices()),
            np.zeros(rows.shape[0]),
        )
        room = entries[0].copy(), np.zeros((2, LANES_32), np.float32)
        kernels.quadratic_forms(entries, self._tiles, room, found)
        return found


def given_products(dense: F32, matrix: csr_array, rows: Rows, partners: Rows) -> F64:
    """dense[rows[i]] @ matrix[partners[i]], for each i."""
    found = np.empty(len(rows))
    kernels.given_products(dense, sparse(matrix), rows.astype(np.int64), partners.astype(np.int64), found)
    return found
