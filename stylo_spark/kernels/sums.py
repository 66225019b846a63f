"""Sums and shares of the rows of sparse count matrices."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import F32, F64, I32, I64, U, compiled


@compiled
def empty_tally(tally: np.ndarray, used: np.uint64, columns: I32, counts: np.ndarray) -> np.uint64:
    """Moves the tally to a sparse row that starts at `used`, and returns its end. It writes one past that."""
    for column in range(U(len(tally))):
        columns[used], counts[used] = column, tally[column]
        used += U(tally[column] != 0)
    tally[:] = 0
    return used


def cut_to(size: int, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    """Shortens arrays that have no views, in place. SciPy would copy a short slice of a long one."""
    for array in arrays:
        array.resize(size, refcheck=False)
    return arrays


def sum_rows(matrix: csr_array, groups: NDArray[np.integer], n_groups: int) -> csr_array:
    """Sums the rows of each group, and leaves out those of group -1. A sum's columns are in order.

    Reference:
        return [matrix.toarray()[groups == group].sum(axis=0) for group in range(n_groups)]
    """
    order, width = np.argsort(groups, kind="stable"), matrix.shape[1]
    bounds = np.searchsorted(groups[order], np.arange(n_groups + 1))
    entries = np.diff(np.append(0, np.cumsum(np.diff(matrix.indptr)[order]))[bounds])
    room = int(np.minimum(entries, width).sum()) + 1
    columns, counts = np.empty(room, np.int32), np.empty(room, np.int64)
    starts = np.zeros(n_groups + 1, np.int32 if room < 2**31 else np.int64)
    rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
    _sum(rows, order, bounds, np.zeros(width, np.int64), starts, columns, counts)
    return csr_array((*cut_to(starts[-1], counts, columns), starts), shape=(n_groups, width))


@compiled
def _sum(rows: tuple, order: I64, bounds: I64, tally: I64, starts: I32, columns: I32, counts: I64) -> None:
    offsets, items, weights = rows
    for group in range(len(bounds) - 1):
        members = order[bounds[group] : bounds[group + 1]]
        # Emptying the tally costs its whole width, which is many times a short text's entries.
        if len(members) == 1 and _copied(rows, members[0], starts[group], columns, counts):
            starts[group + 1] = starts[group] + offsets[members[0] + 1] - offsets[members[0]]
            continue
        for row in members:
            for k in range(U(offsets[row]), U(offsets[row + 1])):
                tally[np.uint32(items[k])] += weights[k]
        starts[group + 1] = empty_tally(tally, U(starts[group]), columns, counts)


@compiled
def _copied(rows: tuple, row: int, start: int, columns: I32, counts: I64) -> bool:
    """Copies a row, and tells whether its columns were in order."""
    (offsets, items, weights), last, in_order = rows, -1, True
    for k in range(min(offsets[row + 1] - offsets[row], len(columns) - start)):
        given, place = U(offsets[row] + k), U(start + k)
        in_order &= items[given] > last
        columns[place], counts[place], last = items[given], weights[given], items[given]
    return in_order


def dense_rows(matrix: csr_array, rows: NDArray[np.integer], columns: slice) -> F32:
    """Gives a run of columns of some rows, whose own columns must be in order.

    Reference:
        return matrix.toarray()[rows, columns]
    """
    low, high, _ = columns.indices(matrix.shape[1])
    found = np.zeros((len(rows), high - low), np.float32)
    _fill(matrix.indptr.astype(np.int64), matrix.indices, matrix.data, rows.astype(np.int64), low, found)
    return found


@compiled
def _fill(starts: I64, columns: I32, values: np.ndarray, rows: I64, low: int, out: F32) -> None:
    for i, row in enumerate(rows):
        own = columns[starts[row] : starts[row + 1]]
        for k in range(np.searchsorted(own, low), np.searchsorted(own, low + out.shape[1])):
            out[i, np.uint32(own[U(k)] - low)] = values[U(starts[row] + k)]


def column_moments(matrix: csr_array) -> F64:
    """Each column's sums of its entries to the powers 0, 1 and 2.

    Reference:
        return [np.bincount(matrix.indices, matrix.data**power, matrix.shape[1]) for power in range(3)]
    """
    moments = np.zeros((matrix.shape[1], 3))
    _add_moments(matrix.indices, matrix.data, moments)
    return moments.T


@compiled
def _add_moments(columns: I32, values: np.ndarray, moments: F64) -> None:
    for k in range(len(columns)):
        column, value = np.uint32(columns[k]), np.float64(values[k])
        moments[column, 0] += 1
        moments[column, 1] += value
        moments[column, 2] += value * value


def shares(matrix: csr_array, totals: I64) -> F64:
    """Each entry over its row's total.

    Reference:
        return matrix.data / np.repeat(totals, np.diff(matrix.indptr))
    """
    found = matrix.data.astype(float)
    _divide(matrix.indptr.astype(np.int64), totals.astype(float), found)
    return found


@compiled
def _divide(starts: I64, totals: F64, values: F64) -> None:
    for row, total in enumerate(totals):
        for k in range(U(starts[row]), U(starts[row + 1])):
            values[k] /= total


def row_peaks(matrix: csr_array) -> F64:
    """Each row's largest size of an entry.

    Reference:
        return abs(matrix.toarray()).max(axis=1)
    """
    _peaks(matrix.indptr.astype(np.int64), matrix.data, found := np.zeros(matrix.shape[0]))
    return found


@compiled
def _peaks(starts: I64, values: np.ndarray, peaks: F64) -> None:
    for row in range(len(peaks)):
        peak = values.dtype.type(0)
        for k in range(U(starts[row]), U(starts[row + 1])):
            peak = max(peak, abs(values[k]))
        peaks[row] = peak


def row_products(matrix: csr_array, vector: F64 | None = None) -> F64:
    """Multiplies each row by a dense vector, or else by itself.

    Reference:
        return (matrix.toarray() * (matrix.toarray().astype(float) if vector is None else vector)).sum(axis=1)
    """
    found = np.zeros(matrix.shape[0])
    _multiply(matrix.indptr.astype(np.int64), matrix.indices, matrix.data, vector, found)
    return found


@compiled
def _multiply(starts: I64, columns: I32, values: np.ndarray, vector: F64 | None, products: F64) -> None:
    for row in range(len(products)):
        # Two sums take turns, so that an addition need not wait for the last.
        first = second = 0.0
        for k in range(U(starts[row]), U(starts[row + 1])):
            factor = np.float64(values[k]) if vector is None else vector[np.uint32(columns[k])]
            first, second = second, first + factor * values[k]
        products[row] = first + second
