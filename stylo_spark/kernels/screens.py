"""Coarse copies of queries and targets, whose sums bound the true ones from above. A true sum is at most

    (coarse sum + target's error) * query's unit * target's unit

In 16 bits, the work and the memory are half of float32's, but the bound is looser.
"""

from typing import NamedTuple

import numpy as np

from stylo_spark.kernels.compiled import F32, F64, Sparse, U, compiled

EPSILON = float(np.finfo(np.float32).eps)
# Nothing is rounded away from zero, so these keep every entry and every sum within 16 bits.
LARGEST, LONGEST_QUERY = 32_767, 65_000
TINY, UNDERFLOW = 1e-30, 1e-20
BALANCING_ENTRIES = 20_000


class Screen(NamedTuple):
    weights: np.ndarray  # the queries' entries
    query_units: F64
    values: np.ndarray  # the targets' entries
    units: F64
    errors: F64
    largest: float  # no coarse sum is further from zero
    width: int  # in columns


def screen_of(queries: Sparse, targets: Sparse, width: int, overlap: bool, narrow: bool) -> Screen:
    """Prepares the low-precision filter of pairs. With `overlap`, no value may be negative."""
    entries, kind = np.diff(targets[0]), np.int16 if narrow else np.float32
    # Moving weight between the two sides of a column changes no product, and can shorten both a lot.
    balance = np.ones(width) if overlap else (_squares(targets, width) / _squares(queries, width)) ** 0.25
    sums, lengths, largest = _sizes(queries, balance)
    if overlap:
        # A minimum needs one scale for both sides, and loses under 1. No sum passes the query's own.
        factors = np.full(len(sums), LARGEST / sums.max())
        own, units = np.full(len(entries), factors[0]), np.ones(len(entries))
        error_in_16, largest_sum = entries + 1.0, LARGEST
    else:
        # Each product is rounded down by under 1. Cauchy-Schwarz bounds what its factors have lost.
        factors = np.minimum(LONGEST_QUERY / lengths, LARGEST / largest)
        own = LARGEST / _sizes(targets, 1 / balance)[1]
        units = (2**16 if narrow else 1) / own
        error_in_16, largest_sum = entries + 2 * np.sqrt(entries) + 2, LARGEST * LONGEST_QUERY
    errors = error_in_16 if narrow else (entries + 3) * EPSILON * largest_sum  # Higham 2002, §3.1
    weights, values = np.empty(len(queries[2]), kind), np.empty(len(targets[2]), kind)
    _scale(queries, factors, balance, weights)
    _scale(targets, own, 1 / balance, values)
    return Screen(weights, 1 / factors, values, units, errors, LARGEST if narrow else largest_sum, width)


def cautious_terms(query_terms: F64, target_terms: F64, screen: Screen, parts: int) -> tuple[F32, F32]:
    """Rows of a query's offset, shift and unit, and of a target's offset, scale, unit and error.

    Each term is moved by more than float32 can round it, so a distance worked from these is never too high.
    """
    margin, (offsets, shifts), (own, scales) = (8 + parts) * EPSILON, query_terms, target_terms

    def lowered(values: F64) -> F64:
        return values - margin * np.abs(values) - UNDERFLOW

    errors = screen.errors + margin * (screen.errors + screen.largest)
    return (
        np.column_stack([lowered(offsets), lowered(shifts), screen.query_units]).astype(np.float32),
        np.column_stack([lowered(own), scales, screen.units, errors]).astype(np.float32),
    )


def _squares(matrix: Sparse, width: int) -> F64:
    """Of each column, in a sample of the entries. A little is added, since the others may be anywhere."""
    _, columns, values = matrix
    few = np.random.default_rng(0).integers(len(values) or 1, size=min(len(values), BALANCING_ENTRIES))
    squares = values[few] ** 2
    return np.bincount(columns[few], squares, width) + (np.median(squares) if len(squares) else 0) + TINY


def _sizes(matrix: Sparse, by_column: F64) -> F64:
    """Each row's sum of absolute values, its length, and its largest absolute value."""
    sizes = np.zeros((3, len(matrix[0]) - 1))
    _measure(matrix, by_column, sizes)
    return sizes.clip(TINY)


@compiled
def _measure(matrix: Sparse, by_column: F64, out: F64) -> None:
    starts, columns, values = matrix
    for row in range(len(starts) - 1):
        total = squares = largest = 0.0
        for k in range(U(starts[row]), U(starts[row + 1])):
            value = abs(values[k]) * by_column[np.uint32(columns[k])]
            total, squares, largest = total + value, squares + value * value, max(largest, value)
        out[0, row], out[1, row], out[2, row] = total, np.sqrt(squares), largest


@compiled
def _scale(matrix: Sparse, by_row: F64, by_column: F64, out: np.ndarray) -> None:
    starts, columns, values = matrix
    for row in range(len(by_row)):
        for k in range(U(starts[row]), U(starts[row + 1])):
            out[k] = min(values[k] * by_column[np.uint32(columns[k])] * by_row[row], LARGEST)
