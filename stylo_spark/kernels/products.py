"""Matrix products in float32. Unlike BLAS's, each sum runs in one order, whatever other rows come with it."""

import numpy as np

from stylo_spark.kernels.compiled import F32, I64, Sparse, U, compiled
from stylo_spark.kernels.vectors import BLOCK_LANES, BLOCK_ROWS, LANES_32, multiply_block

F = np.float32
BAND_BYTES = 2**20  # All the sparse rows pass so much of a dense matrix at a time, which stays in the cache.


@compiled
def multiply_dense(rows: F32, tiles: F32, out: F32) -> None:
    """Multiplies rows by a matrix that is cut into tiles of LANES_32 columns.

    Reference:
        out[:] = rows @ np.hstack(tiles)
    """
    for column in range(0, out.shape[1], BLOCK_LANES):
        strip = tiles[column // LANES_32, 0, column % LANES_32 :].ctypes.data
        for i in range(0, len(rows), BLOCK_ROWS):
            addresses = rows[i].ctypes.data, strip, out[i, column:].ctypes.data
            multiply_block(addresses, len(rows) - 1 - i, rows.shape[1], out.shape[1] // BLOCK_LANES)


@compiled
def project(matrix: Sparse, rows: I64, dense: np.ndarray, out: F32) -> None:
    """Adds the products of some sparse rows with a dense matrix, which may be of bytes.

    Reference:
        out += matrix[rows] @ dense
    """
    starts, columns, values = matrix
    reached, band = starts[rows], _band(dense)
    for limit in range(band, len(dense) + band, band):
        for i in range(len(rows)):
            sums, k, end = out[i], U(reached[i]), U(starts[rows[i] + 1])
            # Four at a time, so that the sums are loaded and stored less often.
            while k + U(4) <= end and columns[k] < limit:
                a, b, c, d = k, k + U(1), k + U(2), k + U(3)
                first, second = dense[np.uint32(columns[a])], dense[np.uint32(columns[b])]
                third, fourth = dense[np.uint32(columns[c])], dense[np.uint32(columns[d])]
                p, q, r, s = F(values[a]), F(values[b]), F(values[c]), F(values[d])
                for j in range(len(sums)):
                    sums[j] += (p * F(first[j]) + q * F(second[j])) + (r * F(third[j]) + s * F(fourth[j]))
                k += U(4)
            while k < end and columns[k] < limit:
                first, p = dense[np.uint32(columns[k])], F(values[k])
                for j in range(len(sums)):
                    sums[j] += p * F(first[j])
                k += U(1)
            reached[i] = k


@compiled
def scatter(matrix: Sparse, rows: I64, dense: F32, out: F32) -> None:
    """Adds the product of the transpose of some sparse rows with a dense matrix.

    Reference:
        out += matrix[rows].T @ dense
    """
    starts, columns, values = matrix
    reached, band = starts[rows], _band(out)
    for limit in range(band, len(out) + band, band):
        for i in range(len(rows)):
            given, k, end = dense[i], U(reached[i]), U(starts[rows[i] + 1])
            while k < end and columns[k] < limit:
                sums, value = out[np.uint32(columns[k])], F(values[k])
                for j in range(len(sums)):
                    sums[j] += value * given[j]
                k += U(1)
            reached[i] = k


@compiled
def _band(dense: np.ndarray) -> int:
    return max(1, BAND_BYTES // max(1, dense.shape[1] * dense.itemsize))
