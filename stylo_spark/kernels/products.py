"""Matrix products in float32. Unlike BLAS's, each sum runs in one order, whatever other rows come with it.

A sparse row's columns must be in order.
"""

import numpy as np

from stylo_spark.kernels.compiled import F32, I64, Sparse, U, compiled
from stylo_spark.kernels.vectors import (
    BLOCK_LANES,
    BLOCK_ROWS,
    LANES_32,
    gather_band,
    multiply_block,
    prefetch,
    scatter_band,
)

BAND = 2048  # All the sparse rows pass so many rows of a tile at a time, which stay in the cache.
# A row's entries in one band are too few for the processor to see them coming.
ROWS_AHEAD, LINES_AHEAD = 4, 4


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
def project(matrix: Sparse, rows: I64, tile: np.ndarray, out: F32) -> None:
    """Adds the products of some sparse rows with a tile of LANES_32 floats or LANES_NARROW bytes.

    Reference:
        out += matrix[rows] @ tile
    """
    reached = matrix[0][rows].astype(np.int64)
    for low in range(0, len(tile), BAND):
        _walk(matrix, rows, reached, tile[low:], low, out, None)


@compiled
def cross(matrix: Sparse, others: Sparse, scales: F32, band: np.ndarray, out: F32) -> None:
    """Adds the products of sparse rows with up to LANES_NARROW others, which are scaled and rounded.

    `band` is (BAND, LANES_NARROW) int16 to work in.

    Reference:
        out[:, : len(others)] += matrix @ np.rint(others.astype(np.float32) * scales[:, None]).T
    """
    (starts, columns, values), rows = others, np.arange(len(out))
    reached, laid, low = matrix[0][:-1].astype(np.int64), starts[:-1].astype(np.int64), 0
    while (laid < starts[1:]).any():
        band[:] = 0
        for lane, scale in enumerate(scales):
            k, end = U(laid[lane]), U(starts[lane + 1])
            while k < end and columns[k] < low + BAND:
                band[np.uint32(columns[k] - low), lane] = np.rint(np.float32(values[k]) * scale)
                k += U(1)
            laid[lane] = k
        _walk(matrix, rows, reached, band, low, out, None)
        low += BAND


@compiled
def scatter(matrix: Sparse, rows: I64, tile: F32, band: F32, first: int, out: F32) -> None:
    """Adds the product of the transpose of some sparse rows with a tile, to the columns from `first`.

    `band` is (BAND, LANES_32) to work in.

    Reference:
        out[:, first:][:, :LANES_32] += (matrix[rows].T @ tile)[:, : out.shape[1] - first]
    """
    reached, lanes = matrix[0][rows].astype(np.int64), U(min(LANES_32, out.shape[1] - first))
    for low in range(0, len(out), BAND):
        _walk(matrix, rows, reached, band, low, tile, True)
        for column in range(U(min(BAND, len(out) - low))):
            for lane in range(lanes):
                out[U(low) + column, U(first) + lane] += band[column, lane]


@compiled
def round_trip(matrix: Sparse, rows: I64, width: int, tile: F32, band: F32, out: F32) -> None:
    """Adds what `scatter` and then `project` would give. What lies between them never leaves the cache.

    Reference:
        out += matrix[rows] @ (matrix[rows].T @ tile)
    """
    reached = matrix[0][rows].astype(np.int64)
    for low in range(0, width, BAND):
        _walk(matrix, rows, reached.copy(), band, low, tile, True)
        _walk(matrix, rows, reached, band, low, out, None)


@compiled
def _walk(
    matrix: Sparse, rows: I64, reached: I64, band: np.ndarray, low: int, lanes: F32, fill: bool | None
) -> None:
    """Passes the rows over one band, whose first row stands for column `low`.

    Each row's `lanes` gain its product with the band or, with `fill`, they make the band. Otherwise `fill` is
    None, for which numba drops the branch that a narrow band could not compile.
    """
    starts, columns, values = matrix
    if fill is not None:
        band[:] = 0
    tile = band.ctypes.data - U(low * band.strides[0])
    for i, row in enumerate(rows):
        _fetch_ahead(matrix, reached, i)
        addresses = tile, columns.ctypes.data, values.ctypes.data, lanes[i].ctypes.data
        sample, stop = values.dtype.type(0), starts[row + 1]
        if fill is None:
            reached[i] = gather_band(band[0, 0], sample, addresses, reached[i], stop, low + BAND)
        else:
            reached[i] = scatter_band(band[0, 0], sample, addresses, reached[i], stop, low + BAND)


@compiled
def _fetch_ahead(matrix: Sparse, reached: I64, i: int) -> None:
    _, columns, values = matrix
    entry = reached[min(i + ROWS_AHEAD, len(reached) - 1)]
    for line in range(LINES_AHEAD):
        prefetch(columns.ctypes.data + U(columns.itemsize * entry + 64 * line))
        prefetch(values.ctypes.data + U(values.itemsize * entry + 64 * line))
