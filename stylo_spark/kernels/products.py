"""Matrix products in float32. Unlike BLAS's, each sum runs in one order, whatever other rows come with it."""

import numpy as np

from stylo_spark.kernels.compiled import F32, F64, I32, I64, Sparse, U, compiled
from stylo_spark.kernels.search import add_row, sum_entries, sum_of_pair, sum_row
from stylo_spark.kernels.vectors import BLOCK_LANES, BLOCK_ROWS, LANES_32, multiply_block


@compiled
def multiply(rows: Sparse, tiles: F32, out: F32) -> None:
    """Multiplies sparse rows by a matrix that is cut into tiles of LANES_32 columns.

    Reference:
        out[:] = rows @ np.hstack(tiles)
    """
    for t in range(len(tiles)):
        for row in range(len(out)):
            sum_row(tiles[t], rows, row, False, out[row, t * LANES_32 :])


@compiled
def multiply_dense(rows: F32, tiles: F32, out: F32) -> None:
    """As `multiply`, for dense rows. To the last bit, if those have their columns in order.

    Reference:
        out[:] = rows @ np.hstack(tiles)
    """
    for column in range(0, out.shape[1], BLOCK_LANES):
        strip = tiles[column // LANES_32, 0, column % LANES_32 :].ctypes.data
        for i in range(0, len(rows), BLOCK_ROWS):
            addresses = rows[i].ctypes.data, strip, out[i, column:].ctypes.data
            multiply_block(addresses, len(rows) - 1 - i, rows.shape[1], out.shape[1] // BLOCK_LANES)


@compiled
def quadratic_forms(rows: Sparse, tiles: F32, room: tuple[I32, F32], out: F64) -> None:
    """Adds xᵀ P x for each row x, whose columns must be in order, from half of the symmetric matrix P.

    `room` is a copy of the rows' starts, and (2, LANES_32) to work in.

    Reference:
        out += (rows @ np.hstack(tiles)[:, : rows.shape[1]] * rows).sum(axis=1)
    """
    (starts, columns, values), (reached, sums) = rows, room
    within, beyond = sums[0], sums[1]
    for t in range(len(tiles)):
        for row in range(len(out)):
            first = after = reached[row]
            while after < starts[row + 1] and columns[after] < (t + 1) * LANES_32:
                after += 1
            if after > first:
                sum_entries(tiles[t], rows, first, after, False, within)
                sum_entries(tiles[t], rows, after, starts[row + 1], False, beyond)
                for k in range(U(first), U(after)):
                    lane = np.uint32(columns[k] % LANES_32)
                    out[row] += values[k] * (within[lane] + 2.0 * beyond[lane])
                reached[row] = after


@compiled
def add_scaled(rows: Sparse, by_column: F64, out: F32) -> None:
    """Adds sparse rows to dense ones.

    Reference:
        out += rows * by_column
    """
    starts, columns, values = rows
    for row in range(len(out)):
        for k in range(U(starts[row]), U(starts[row + 1])):
            out[row, np.uint32(columns[k])] += values[k] * by_column[np.uint32(columns[k])]


@compiled
def add_mixtures(shares: Sparse, rows: tuple, out: F32) -> None:
    """Adds the product of two sparse matrices to a dense one.

    Reference:
        out += shares @ rows
    """
    starts, members, weights = shares
    for i in range(len(out)):
        for member in range(starts[i], starts[i + 1]):
            add_row(rows, members[member], np.float32(weights[member]), out[i])


@compiled
def given_products(dense: F32, matrix: Sparse, rows: I64, partners: I64, out: F64) -> None:
    """The products of some dense rows with some sparse ones, in float64.

    Reference:
        out[:] = (dense[rows] * matrix[partners]).sum(axis=1)
    """
    for i in range(len(out)):
        out[i] = sum_of_pair(dense[rows[i]], matrix, partners[i], False)


@compiled
def unpack_symmetric(packed: F32, out: F32) -> None:
    """From the columns of the upper triangle, as LAPACK packs them.

    Reference:
        out[np.tril_indices(len(out))] = out.T[np.tril_indices(len(out))] = packed
    """
    for first in range(0, len(out), BLOCK_LANES):  # so that the transposed half is written by cache lines
        last = min(first + BLOCK_LANES, len(out))
        for j in range(first, last):
            for i in range(U(j + 1)):
                out[j, i] = packed[U(j * (j + 1) // 2) + i]
        for i in range(last):
            for j in range(max(first, i), last):
                out[i, j] = out[j, i]
