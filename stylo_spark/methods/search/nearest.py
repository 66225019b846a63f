"""Fills the neighbour lists of several methods in one pass over the parts that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import F64, I64, Rows, Sparse
from stylo_spark.kernels.nearest import keep_nearest
from stylo_spark.kernels.screens import Screen, screen_of
from stylo_spark.methods.search.pairs import Nearest, Queries, Targets, sparse

TRIED_QUERIES, FEWEST_FOR_16_BITS = 128, 1000
MOST_WORKED = 0.04  # Working so many pairs again costs what screening in float32 would.


@dataclass(frozen=True)
class Stacked:
    """Some texts under each of the parts, as the kernel takes them."""

    entries: Sparse
    terms: F64
    width: int
    overlap: bool
    works: I64

    @classmethod
    def of_queries(cls, parts: Sequence[Queries], works: Rows) -> "Stacked":
        """Stacks the same texts' queries under each part."""
        (overlap,) = {part.overlap for part in parts}
        terms = np.hstack([[part.offsets, part.shifts] for part in parts])
        return cls._of([part.weights for part in parts], terms, overlap, works)

    @classmethod
    def of_targets(cls, parts: Sequence[Targets], works: Rows) -> "Stacked":
        """Stacks the same texts' targets under each part."""
        terms = np.hstack([[part.offsets, part.scales] for part in parts])
        return cls._of([part.values for part in parts], terms, False, works)

    @classmethod
    def _of(cls, matrices: Sequence[csr_array], terms: F64, overlap: bool, works: Rows) -> "Stacked":
        # By hand, since the order of a row's entries decides the last bit of its sums.
        entries, width = sparse(matrices[0]), matrices[0].shape[1]
        for matrix in matrices[1:]:
            (starts, columns, values), more = entries, sparse(matrix)
            entries = (
                np.append(starts, more[0][1:] + starts[-1]),
                np.append(columns, more[1] + width),
                np.append(values, more[2]),
            )
            width += matrix.shape[1]
        return cls(entries, terms.astype(float), width, overlap, works.astype(np.int64))


def offer(lists: Nearest, mixtures: F64, queries: Stacked, targets: Stacked, numbers: Rows) -> None:
    """Scores each query against the targets, except those of its own work.

    `lists` are (n_distances, n_queries, top), and `mixtures` (n_distances, n_parts).
    """
    n = len(queries.works)
    sides = (queries.entries, queries.terms), (targets.entries, targets.terms)
    identities = queries.works, targets.works, numbers.astype(np.int64)

    def search(rows: range, screen: Screen) -> int:
        found = lists.distances, lists.numbers
        return keep_nearest(*sides, queries.overlap, mixtures, identities, rows, screen, *found)

    # Either screen gives the same lists. A few queries show whether the coarser lets too many pairs by.
    screened = partial(screen_of, queries.entries, targets.entries, queries.width, queries.overlap)
    tried = min(n, TRIED_QUERIES) if len(numbers) >= FEWEST_FOR_16_BITS else 0
    screen = screened(narrow=tried > 0)
    if tried and search(range(tried), screen) > MOST_WORKED * tried * len(numbers) * len(mixtures):
        screen = screened(narrow=False)
    search(range(tried, n), screen)
