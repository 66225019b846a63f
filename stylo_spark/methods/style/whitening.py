"""Damps the directions in which one writer's texts vary, such as dialogue, tense, subject and length.

Speaker recognition calls this within-class covariance normalisation. The covariance is taken to be
I + A Aᵀ for a few hundred axes A. Its inverse P is then I - A (I + Aᵀ A)⁻¹ Aᵀ (Woodbury's identity), so a
whitened product is the plain, sparse one less a product of coordinates.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.methods.features.products import Quantised, mixtures, project, times
from stylo_spark.methods.features.tally import Rows, Tally, row_sums

RANK = 192  # Twice as many gain a third of a point.
SUBSPACE_ROUNDS = 2
FLAT_DIRECTIONS = 2200  # The identity stands for the texts' own variance, spread over so many directions.


@dataclass
class Whitening:
    """One block's centre c and precision matrix P."""

    centre: F32  # (d,)
    axes: Quantised  # (d, k)
    mixing: F32  # (k, k) a root of (I + Aᵀ A)⁻¹

    @classmethod
    def of(cls, centre: F32, axes: F32) -> "Whitening":
        """Rounds the axes first, so that P is exact for those that are stored."""
        stored = (rounded := Quantised.of(axes)).dense()
        factor = np.linalg.cholesky(np.eye(axes.shape[1]) + stored.T @ stored)
        return cls(centre.astype(np.float32), rounded, np.linalg.inv(factor).T.astype(np.float32))

    @classmethod
    def plain(cls, centre: F32) -> "Whitening":
        """Only centres."""
        return cls.of(centre, np.zeros((len(centre), 1), np.float32))

    def coordinates(self, texts: Tally) -> F32:
        """Gives u for each text x, such that (x - c)ᵀ P (y - c) = (x - c)·(y - c) - u(x)·u(y)."""
        return times(self.axes.times(texts) - self._centre_along, self.mixing)

    def offsets(self, texts: Tally) -> F64:
        """Gives o for each text x, such that (x - c)·(y - c) = x·y - o(x) - o(y)."""
        centre = self.centre.astype(float)
        return texts.counts @ centre / texts.totals - (centre**2).sum() / 2

    def norms(self, texts: Tally) -> F64:
        """Gives each text's whitened distance from the centre."""
        return whitened_norms(squares_of(texts), self.offsets(texts), self.coordinates(texts))

    def pulls(self, texts: Tally, columns: slice = slice(None)) -> F32:
        """Gives these columns of P (x - c) for each text x."""
        damped = times(times(self.coordinates(texts), self.mixing.T), self.axes.dense(columns).T)
        rates = Tally(texts.counts[:, columns], texts.totals).rates().astype(np.float32).toarray()
        return rates - self.centre[columns] - damped

    @cached_property
    def _centre_along(self) -> F32:
        return self.axes.times(Tally.of_rates(self.centre[None]))


def squares_of(texts: Tally) -> F64:
    """Gives x·x for each text x."""
    return row_sums(texts.counts, np.square(texts.counts.data, dtype=float)) / texts.totals / texts.totals


def whitened_norms(squares: F64, offsets: F64, coordinates: F32) -> F64:
    """Puts a whitened length together from its parts. It is never 0, so that it can divide."""
    return np.sqrt((squares - 2 * offsets - (coordinates.astype(float) ** 2).sum(axis=-1)).clip(1e-6))


class Deviations:
    """The matrix whose rows are some texts less their group's mean, each weighted. It is never formed."""

    def __init__(self, texts: Tally, rows: Rows, group: Rows, weights: F64) -> None:
        _, group, sizes = np.unique(group, return_inverse=True, return_counts=True)
        several = sizes[group] > 1
        self._texts, self._rows, self._group = texts, rows[several], group[several]
        self._weights = np.sqrt(weights[several], dtype=np.float32)[:, None]
        shares = weights[several] / np.bincount(group, weights)[self._group]
        self._means = csr_array(
            (shares, (self._group, np.arange(len(self)))), (len(sizes), len(self)), np.float32
        )

    def __len__(self) -> int:
        return len(self._rows)

    def times(self, matrix: F32) -> F32:
        """Multiplies the rows by a matrix (d, k)."""
        product = project(self._texts, matrix, self._rows)
        return (product - (self._means @ product)[self._group]) * self._weights

    def transposed_times(self, matrix: F32) -> F32:
        """Multiplies the transpose by a matrix (n, k)."""
        matrix = np.divide(matrix, self._weights, dtype=np.float32)
        return mixtures(
            self._texts, (matrix - (self._means @ matrix)[self._group]) * self._weights**2, self._rows
        )

    @cached_property
    def variance(self) -> float:
        """The sum of the squares of all entries, by Hutchinson's estimate."""
        signs = np.random.default_rng(0).choice(
            np.array([-1, 1], np.float32), (self._texts.counts.shape[1], 16)
        )
        return float((self.times(signs) ** 2).sum()) / signs.shape[1]


def strongest_axes(
    parts: list[tuple[Deviations, float]], lent: F32, shrinkage: float, rank: int = RANK
) -> F32:
    """Finds the axes A of the covariance, by subspace iteration (Halko, Martinsson and Tropp 2011).

    Each part counts for its share of the variance. `lent` (d, m) has further axes, which are added to them.
    """
    scale = FLAT_DIRECTIONS * (1 - shrinkage) / shrinkage
    # Texts that are all the same have only rounding for their variance.
    scaled = [
        (part, np.float32(np.sqrt(scale * share / part.variance)))
        for part, share in parts
        if part.variance > 1e-6
    ]
    bounds = np.cumsum([len(part) for part, _ in scaled], dtype=int)

    def spanned(basis: F32) -> F32:
        *own, rest = np.split(basis, bounds)
        axes = lent @ rest
        for (part, factor), rows in zip(scaled, own, strict=True):
            axes += part.transposed_times(factor * rows)
        return axes

    n = bounds.max(initial=0) + lent.shape[1]
    basis = np.random.default_rng(0).standard_normal((n, max(1, min(rank, n))), np.float32)
    for _ in range(SUBSPACE_ROUNDS if n else 0):
        axes = spanned(basis)
        basis = np.linalg.qr(
            np.vstack([*(factor * part.times(axes) for part, factor in scaled), lent.T @ axes])
        ).Q
    axes = spanned(basis)
    # Along the principal axes, each can be rounded by a scale of its own.
    return axes @ np.linalg.eigh(axes.T @ axes).eigenvectors
