"""Integer counts of texts, works or authors. Sums of them are exact, so partitioning cannot matter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from stylo_spark.kernels.compiled import Rows
from stylo_spark.kernels.sums import shares, sum_rows


@dataclass
class Tally:
    """One family of counts. counts / totals is a row's rates."""

    counts: csr_array  # (n, n_markers)
    totals: NDArray[np.int64]  # (n,)
    norms: NDArray[np.float64] | None = None  # (n, n_folds) whitened lengths, which are dear to work out

    @classmethod
    def of_rates(cls, rates: np.ndarray) -> "Tally":
        """Wraps dense rates."""
        return cls(every_column(rates), np.ones(len(rates), np.int64))

    def __len__(self) -> int:
        return len(self.totals)

    def __getitem__(self, rows: Rows) -> "Tally":
        if len(rows) == len(self) and np.array_equal(rows, np.arange(len(self))):
            return self
        return Tally(self.counts[rows], self.totals[rows], None if self.norms is None else self.norms[rows])

    def head(self, n: int) -> "Tally":
        """Gives the first rows, without copying them."""
        counts, end = self.counts, self.counts.indptr[n]
        entries = counts.data[:end], counts.indices[:end], counts.indptr[: n + 1]
        return Tally(csr_array(entries, shape=(n, counts.shape[1])), self.totals[:n])

    def __sub__(self, other: "Tally") -> "Tally":
        difference = self.counts - other.counts
        difference.sort_indices()
        return Tally(difference, self.totals - other.totals)

    def sum_by(self, groups: Rows, n_groups: int) -> "Tally":
        """Adds up the rows of each group. Rows whose group is -1 are left out."""
        totals = np.zeros(n_groups + 1, np.int64)
        np.add.at(totals, groups, self.totals)
        return Tally(sum_rows(self.counts, groups, n_groups), totals[:-1])

    def rates(self) -> csr_array:
        """Divides each row's counts by its total."""
        return with_values(self.counts, shares(self.counts, self.totals))


Features = dict[str, Tally]


def take(features: Features, rows: Rows) -> Features:
    """Selects these rows of every family."""
    return {family: tally[rows] for family, tally in features.items()}


def sum_by(features: Features, groups: Rows, n_groups: int) -> Features:
    """Adds up the rows of each group, in every family. Rows whose group is -1 are left out."""
    return {family: tally.sum_by(groups, n_groups) for family, tally in features.items()}


def stack(blocks: Sequence[Features]) -> Features:
    """Puts the blocks' rows one below another, family by family."""
    if len(blocks) == 1:
        return blocks[0]
    stacked = {}
    for family in blocks[0]:
        tallies = [block[family] for block in blocks]
        norms = [tally.norms for tally in tallies if tally.norms is not None]
        stacked[family] = Tally(
            vstack([tally.counts for tally in tallies], format="csr"),
            np.concatenate([tally.totals for tally in tallies]),
            np.concatenate(norms) if len(norms) == len(tallies) else None,
        )
    return stacked


def every_column(dense: np.ndarray) -> csr_array:
    """Makes a sparse matrix that stores all its entries."""
    n, d = dense.shape
    columns, starts = np.tile(np.arange(d, dtype=np.int32), n), np.arange(n + 1, dtype=np.int32) * d
    return csr_array((dense.ravel(), columns, starts), shape=dense.shape)


def with_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    """Makes a matrix with the same sparsity pattern and other values."""
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_sums(matrix: csr_array, values: np.ndarray | None = None) -> NDArray[np.float64]:
    """Sums each row of the matrix, or of `values` in its place. A sum depends on its own row alone."""
    return (matrix if values is None else with_values(matrix, values)) @ np.ones(matrix.shape[1])
