"""Exact search, for any method whose distance has this form:

    query.offset + target.offset - target.scale * (Σ query.weights * target.values - query.shift)

Burrows's Delta takes the smaller of each weight and value where the others take the product.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels import search as kernels
from stylo_spark.kernels.compiled import F64, I64, NOBODY, Rows
from stylo_spark.kernels.ranking import keep_least
from stylo_spark.kernels.search import aligned_zeros
from stylo_spark.kernels.vectors import LANES_64


@dataclass
class Queries:
    weights: csr_array  # (n, d)
    offsets: F64
    shifts: F64
    overlap: bool = False

    def __len__(self) -> int:
        return len(self.offsets)


@dataclass
class Targets:
    values: csr_array  # (m, d)
    offsets: F64
    scales: F64

    def __len__(self) -> int:
        return len(self.offsets)


def sparse(matrix: csr_array) -> kernels.Sparse:
    """Gives a matrix's three arrays in the types that the kernels take."""
    return (
        matrix.indptr.astype(np.int32, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data.astype(np.float64, copy=False),
    )


def all_pairs(queries: Queries, targets: Targets, by_target: bool = False) -> F64:
    """Gives the distances (n_queries, n_targets) or, `by_target`, their transpose.

    It runs along the side that has the rows, which should be the larger and the sparser.
    """
    sides = sparse(queries.weights), sparse(targets.values)
    walked, tiled = sides[::-1] if by_target else sides
    sums = np.empty((len(walked[0]) - 1, len(tiled[0]) - 1))
    tile = aligned_zeros((queries.weights.shape[1], LANES_64), np.float64)
    kernels.sum_all_pairs(tiled, walked, queries.overlap, tile, np.empty(LANES_64), sums)
    found = sums.T if by_target else sums
    found -= queries.shifts[:, None]
    found *= -targets.scales
    found += queries.offsets[:, None]
    found += targets.offsets
    return sums


def given_pairs(queries: Queries, targets: Targets, rows: Rows, partners: Rows) -> F64:
    """The distance from query rows[i] to target partners[i], for each i."""
    sums, dense = np.empty(len(rows)), np.zeros((queries.weights.shape[1], 1))
    pairs = rows.astype(np.int64), partners.astype(np.int64)
    weights, values = sparse(queries.weights), sparse(targets.values)
    kernels.sum_given_pairs(weights, values, *pairs, queries.overlap, dense, sums)
    offsets = queries.offsets[rows] + targets.offsets[partners]
    return offsets - targets.scales[partners] * (sums - queries.shifts[rows])


@dataclass
class Nearest:
    """Each query's nearest targets so far, by their numbers. Empty places hold NOBODY, at infinity."""

    distances: F64  # (n, top)
    numbers: I64  # (n, top)

    @classmethod
    def empty(cls, n: int, top: int) -> "Nearest":
        """Makes `n` lists of `top` empty places."""
        return cls(np.full((n, top), np.inf), np.full((n, top), NOBODY))

    def offer(self, distances: F64, allowed: np.ndarray, first: int = 0) -> None:
        """Takes in the allowed targets of a table. They are numbered from `first`, after any so far."""
        tables = np.ascontiguousarray(distances, float), np.ascontiguousarray(allowed)
        keep_least(*tables, first, self.distances, self.numbers)

    def merged(self, other: "Nearest", top: int) -> "Nearest":
        """Keeps the `top` nearest of both lists. Ties go to the lower number."""
        distances = np.hstack([self.distances, other.distances])
        numbers = np.hstack([self.numbers, other.numbers])
        order = np.lexsort((numbers, distances))[:, :top]
        return Nearest(np.take_along_axis(distances, order, 1), np.take_along_axis(numbers, order, 1))


def leaders(scores: F64, top: int) -> Rows:
    """Finds each row's highest columns, ties going to the first; NOBODY where no finite score is left."""
    found = Nearest.empty(len(scores), top)
    found.offer(-scores, np.ones(scores.shape, bool))
    return found.numbers
