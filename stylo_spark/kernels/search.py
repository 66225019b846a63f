"""The compiled loops of search: sparse rows against a dense tile of queries.

A short text has a fifth of the function words and a fortieth of the tag pairs, so skipping its zeros
beats a dense matrix product. Each sum also runs in the row's own order, whatever the blocks are, so
results do not depend on partitioning even in the last bit.
"""

import numpy as np

from stylo_spark.kernels.compiled import F64, I64, Sparse, U, compiled
from stylo_spark.kernels.vectors import sum_minima, sum_products

CACHE_LINE = 64  # bytes
LAID_AT_ONCE = 64  # entries of one query


@compiled
def sum_row(tile: np.ndarray, matrix: Sparse, row: int, overlap: bool, out: np.ndarray) -> None:
    """Sets `out` to Σ tile[column] * value over a row's entries; with `overlap`, min in place of *."""
    sum_entries(tile, matrix, matrix[0][row], matrix[0][row + 1], overlap, out)


@compiled
def sum_entries(
    tile: np.ndarray, matrix: Sparse, start: int, stop: int, overlap: bool, out: np.ndarray
) -> None:
    """Sums the products, or the minima, of a run of the matrix's entries with each text of the tile."""
    _, columns, values = matrix
    addresses = tile.ctypes.data, columns.ctypes.data, values.ctypes.data, out.ctypes.data
    if overlap:
        sum_minima(out[0], values.dtype.type(0), addresses, start, stop)
    else:
        sum_products(out[0], values.dtype.type(0), addresses, start, stop)


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.number]) -> np.ndarray:
    """Zeros that start on a cache line, so that a tile's rows do not straddle two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.full(size + CACHE_LINE, 0, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


@compiled
def lay(queries: Sparse, first: int, lanes: int, tile: np.ndarray) -> None:
    """Writes queries first..first + lanes into the tile's columns."""
    starts, columns, weights = queries
    done, more = 0, True
    while more:  # The queries take turns, so that the rows that they write to stay in the cache.
        more = False
        for lane in range(lanes):
            start, stop = starts[first + lane] + done, starts[first + lane + 1]
            for k in range(U(start), U(min(start + LAID_AT_ONCE, stop))):
                tile[np.uint32(columns[k]), lane] = weights[k]
            more |= start + LAID_AT_ONCE < stop
        done += LAID_AT_ONCE


@compiled
def wipe(queries: Sparse, first: int, lanes: int, tile: np.ndarray) -> None:
    """Empties a tile that holds these queries, and perhaps others that go with them."""
    starts, columns, _ = queries
    if starts[first + lanes] - starts[first] > tile.size // 16:
        tile.fill(0)
        return
    for lane in range(lanes):
        for k in range(U(starts[first + lane]), U(starts[first + lane + 1])):
            tile[np.uint32(columns[k]), lane] = 0


@compiled
def add_row(matrix: Sparse, row: int, factor: float, dense: F64) -> None:
    """Adds factor * matrix[row] to `dense`, leaving out any columns past its end."""
    starts, columns, values = matrix
    for k in range(U(starts[row]), U(starts[row + 1])):
        if columns[k] < len(dense):
            dense[np.uint32(columns[k])] += factor * values[k]


@compiled
def sum_of_pair(weights: F64, targets: Sparse, target: int, overlap: bool) -> float:
    """Sums the products, or the minima, of a query's dense weights with one target's values."""
    starts, columns, values = targets
    # Four sums take turns, so that no addition waits for the last.
    first = second = third = fourth = 0.0
    for k in range(U(starts[target]), U(starts[target + 1])):
        weight = weights[np.uint32(columns[k])]
        term = min(weight, values[k]) if overlap else weight * values[k]
        first, second, third, fourth = second, third, fourth, first + term
    return first + second + third + fourth


@compiled
def sum_all_pairs(queries: Sparse, targets: Sparse, overlap: bool, tile: F64, sums: F64, out: F64) -> None:
    """Sums the products of each query and each target or, with `overlap`, their minima (of values ≥ 0).

    `tile` is (n_columns, LANES_64) zeros to work in, or LANES_32 in float32. `sums` is room for one such row.

    Reference:
        for i, query in enumerate(queries):
            out[:, i] = np.minimum(query, targets).sum(axis=1) if overlap else targets @ query
    """
    for first in range(0, out.shape[1], len(sums)):
        lanes = min(len(sums), out.shape[1] - first)
        lay(queries, first, lanes, tile)
        for target in range(len(out)):
            sum_row(tile, targets, target, overlap, sums)
            for lane in range(lanes):
                out[target, U(first + lane)] = sums[lane]
        wipe(queries, first, lanes, tile)


@compiled
def sum_given_pairs(
    queries: Sparse, targets: Sparse, rows: I64, partners: I64, overlap: bool, dense: F64, out: F64
) -> None:
    """Does as `sum_all_pairs`, for the given pairs only. `dense` is (n_columns, 1) zeros to work in.

    Reference:
        out[:] = (np.minimum if overlap else np.multiply)(queries[rows], targets[partners]).sum(axis=1)
    """
    for i in range(len(out)):
        if i == 0 or rows[i] != rows[i - 1]:
            lay(queries, rows[i], 1, dense)
        out[i] = sum_of_pair(dense.reshape(-1), targets, partners[i], overlap)
        if i == len(out) - 1 or rows[i] != rows[i + 1]:
            wipe(queries, rows[i], 1, dense)


@compiled
def insert(distances: F64, numbers: I64, distance: float, number: int) -> None:
    """Inserts an entry into a list in order of distance, then of number. The last entry drops out."""
    # With no early exit, numba can drop its reference counts on the two arrays.
    for at in range(len(distances)):
        if (distance, number) < (distances[at], numbers[at]):
            distance, distances[at] = distances[at], distance
            number, numbers[at] = numbers[at], number
