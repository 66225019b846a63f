"""Damps the directions in which one writer's texts vary, such as dialogue, tense, subject and length.

Speaker recognition calls this within-class covariance normalisation. The covariance is taken to be I + C,
where C lies in the span of a few hundred axes A. Its inverse P is then I - A M Mᵀ Aᵀ for a small matrix M
(Woodbury's identity), so a whitened product is the plain, sparse one less a product of coordinates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.kernels.sums import dense_rows, row_products
from stylo_spark.methods.features.products import (
    Quantised,
    Tiles,
    bands_of,
    mixtures,
    project,
    project_mixtures,
    times,
)
from stylo_spark.methods.features.tally import Rows, Tally

RANK = 192  # Twice as many gain a third of a point.
SUBSPACE_ROUNDS = 2
PROBES = 32  # random directions, along which a whole variance is estimated
FLAT_DIRECTIONS = 2200  # The identity stands for the texts' own variance, spread over so many directions.


@dataclass
class Whitening:
    """One block's centre c and precision matrix P."""

    centre: F32  # (d,)
    axes: Quantised  # (d, k) A
    mixing: F32  # (k, k) M, such that the columns of A M are orthogonal

    @classmethod
    def of(cls, centre: F32, axes: Quantised, deviations: np.ndarray) -> "Whitening":
        """Takes Dᵀ D, within the span of the axes, for C. `deviations` is the product D A."""
        # Not `axes.gram`: up to Python 3.11, the folds' threads would queue for a cached property.
        lengths = np.sqrt((gram := axes.products(axes)).diagonal()).clip(1e-20)
        squares, turn = np.linalg.eigh(gram / lengths / lengths[:, None])
        # A times this is orthonormal. An axis that the others already span is dropped.
        unit = turn * (squares > 1e-4) / np.sqrt(squares.clip(1e-4)) / lengths[:, None]
        variances, turn = np.linalg.eigh((along := deviations @ unit).T @ along)
        mixing = unit @ turn * np.sqrt(variances.clip(0) / (1 + variances))
        return cls(centre.astype(np.float32), axes, mixing.astype(np.float32))

    @classmethod
    def plain(cls, centre: F32) -> "Whitening":
        """Only centres."""
        return cls.of(centre, Quantised.of(np.zeros((len(centre), 1), np.float32)), np.zeros((1, 1)))

    def times(self, matrix: F32) -> F32:
        """Multiplies P by a matrix (d, n)."""
        along, found = self.mixing @ (self.mixing.T @ self.axes.along(matrix)), np.empty_like(matrix)
        along *= self.axes.scales[:, None]
        for band in bands_of(matrix):
            np.subtract(matrix[band], self.axes.values[band].astype(np.float32) @ along, out=found[band])
        return found

    def variation(self) -> F32:
        """Gives Dᵀ again: the directions that P damps, each as long as its deviation."""
        damped = self.axes.dense() @ self.mixing
        return damped / np.sqrt(1 - np.square(damped).sum(axis=0, dtype=float).clip(max=1 - 1e-5), dtype="f")

    def coordinates(self, texts: Tally) -> F32:
        """Gives u for each text x, such that (x - c)ᵀ P (y - c) = (x - c)·(y - c) - u(x)·u(y)."""
        return times(self.axes.times(texts) - self._centre_along, self.mixing)

    def offsets(self, texts: Tally) -> F64:
        """Gives o for each text x, such that (x - c)·(y - c) = x·y - o(x) - o(y)."""
        centre = self.centre.astype(float)
        return row_products(texts.counts, centre) / texts.totals - (centre**2).sum() / 2

    def norms(self, texts: Tally) -> F64:
        """Gives each text's whitened distance from the centre."""
        return whitened_norms(squares_of(texts), self.offsets(texts), self.coordinates(texts))

    def pulls(self, texts: Tally, columns: slice = slice(None), coordinates: F32 | None = None) -> F32:
        """Gives these columns of P (x - c) for each text x. It saves time to give their coordinates."""
        coordinates = self.coordinates(texts) if coordinates is None else coordinates
        found = dense_rows(texts.counts, np.arange(len(texts)), columns)
        found /= texts.totals[:, None].astype(np.float32)
        found -= self.centre[columns]
        found -= times(coordinates, times(self.axes.dense(columns), self.mixing).T)
        return found

    @cached_property
    def _centre_along(self) -> F32:
        return self.axes.times(Tally.of_rates(self.centre[None]))


def squares_of(texts: Tally) -> F64:
    """Gives x·x for each text x."""
    return row_products(texts.counts) / texts.totals / texts.totals


def whitened_norms(squares: F64, offsets: F64, coordinates: F32) -> F64:
    """Puts a whitened length together from its parts. It is never 0, so that it can divide."""
    return np.sqrt((squares - 2 * offsets - (coordinates.astype(float) ** 2).sum(axis=-1)).clip(1e-6))


class Deviations:
    """The matrix whose rows are some texts less their group's mean, each weighted. It is never formed."""

    def __init__(self, rows: Rows, group: Rows, weights: F64) -> None:
        _, group, sizes = np.unique(group, return_inverse=True, return_counts=True)
        several = sizes[group] > 1
        self.rows, self._group = rows[several], group[several]
        self._weights = np.sqrt(weights[several], dtype=np.float32)[:, None]
        shares = weights[several] / np.bincount(group, weights)[self._group]
        self._means = csr_array(
            (shares, (self._group, np.arange(len(self)))), (len(sizes), len(self)), np.float32
        )

    def __len__(self) -> int:
        return len(self.rows)

    def of(self, products: F32) -> F32:
        """Turns the products of its `rows` with some matrix into those of the deviations."""
        return (products - (self._means @ products)[self._group]) * self._weights

    def shares(self, matrix: F32) -> F32:
        """Gives the mixtures of its `rows` that are the transpose's product with a matrix (n, k)."""
        matrix = np.divide(matrix, self._weights, dtype=np.float32)
        return (matrix - (self._means @ matrix)[self._group]) * self._weights**2


Parts = Sequence[tuple[Deviations, float]]  # each with its share of the variance


class Variation:
    """How some texts vary in one block. The deviations' `rows` number these texts."""

    def __init__(self, texts: Tally, rows: Rows, lent: F32, shrinkage: float) -> None:
        """`lent` (d, m) has further deviations, which are added to the texts' own."""
        self._texts, self._rows, self._lent = texts, rows, lent
        self._scale = FLAT_DIRECTIONS * (1 - shrinkage) / shrinkage
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (len(lent), PROBES))
        products = project(texts, np.hstack([signs / np.float32(np.sqrt(PROBES)), lent]), rows)
        self._probed, self._with_lent, self._lent_gram = *np.hsplit(products, [PROBES]), lent.T @ lent

    def strongest_axes(self, parts: Parts, most: int = RANK) -> tuple[Quantised, F32]:
        """Gives the axes, by subspace iteration (Halko, Martinsson and Tropp 2011), and D A."""
        scaled = self._scaled(parts)
        bounds = np.cumsum([len(part) for part, _ in scaled], dtype=int)
        used = np.unique(np.concatenate([np.zeros(0, int), *(part.rows for part, _ in scaled)]))
        rows, places = self._rows[used], [used.searchsorted(part.rows) for part, _ in scaled]

        def shares_of(basis: F32) -> tuple[F32, F32]:
            """Gives Dᵀ times a basis, as a mixture of the texts and one of what is lent."""
            *own, rest = np.split(basis, bounds)
            shares = np.zeros((len(rows), basis.shape[1]), np.float32)
            for (part, factor), place, weights in zip(scaled, places, own, strict=True):
                shares[place] += part.shares(factor * weights)
            return shares, rest

        def deviations(products: F32, lent: F32) -> F32:
            """Gives D A, from the products of the texts with A, and of what is lent."""
            own = zip(scaled, places, strict=True)
            return np.vstack([*(factor * part.of(products[place]) for (part, factor), place in own), lent])

        n, across = bounds.max(initial=0) + self._lent.shape[1], self._with_lent[used]
        basis = np.random.default_rng(0).standard_normal((n, max(1, min(most, n))), np.float32)
        for _ in range(SUBSPACE_ROUNDS if n else 0):
            shares, rest = shares_of(basis)
            products = project_mixtures(self._texts, shares, rows) + across @ rest
            image = deviations(products, across.T @ shares + self._lent_gram @ rest).astype(float)
            # Its singular vectors lead to the principal axes, each of which can be rounded by its own scale.
            squares, turn = np.linalg.eigh(image.T @ image)
            basis = (image @ (turn / np.sqrt(squares.clip(1e-20 + 1e-12 * squares[-1])))).astype(np.float32)
        shares, rest = shares_of(basis)
        # Unlike @, np.dot is quick when only one column is lent.
        found = Quantised.of(mixtures(self._texts, shares, rows, onto=np.dot(self._lent, rest)))
        # `found.times` would keep its tiles, a second copy of the axes, to the end of the fit.
        return found, deviations(Tiles([found]).times(self._texts, rows), found.along(self._lent).T)

    def _scaled(self, parts: Parts) -> Parts:
        """Gives each part its factor. Its variance, the sum of all its squares, is Hutchinson's estimate."""
        variances = (float((part.of(self._probed[part.rows]) ** 2).sum()) for part, _ in parts)
        # Texts that are all the same have only rounding for their variance.
        return [
            (part, math.sqrt(self._scale * share / variance))
            for (part, share), variance in zip(parts, variances, strict=True)
            if variance > 1e-6
        ]
