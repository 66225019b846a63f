"""A whitening that keeps only the strongest directions in which an author's texts vary.

A view has thousands of markers, and a few hundred directions do as well as all of them.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from scipy.linalg import lu, qr
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.kernels.products import add_scaled
from stylo_spark.kernels.sums import column_moments
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.features.products import Tiled, means_of, mixtures
from stylo_spark.methods.features.tally import Rows, Tally, with_values
from stylo_spark.methods.features.vocabulary import root_rates
from stylo_spark.methods.search.pairs import sparse
from stylo_spark.methods.whitening import BETWEEN_WORKS_WEIGHT, length_bias, scale_of
from stylo_spark.store.arrays import Arrays

DIRECTIONS = 192
LENT_SHARE = 0.5  # of the covariance: a reference has more authors, and the corpus the right ones
MOST_ROWS = 1200  # of passages, for how they vary around their work
SPARE_DIRECTIONS = 16  # carried along, so that the last kept ones are right too


@dataclass
class Directions:
    """On scaled root rates, the covariance is `variances` along these axes, and `rest` in all others."""

    scale: F32  # (d,)
    centre: F64  # (d,) not scaled
    axes: np.ndarray  # (k, d) orthonormal, in float16
    variances: F64  # (k,)
    rest: F64  # (1,)

    @classmethod
    def unpack(cls, arrays: Arrays, group: str) -> "Directions":
        return cls(*(arrays[f"{group}.{field.name}"] for field in fields(cls)))

    def whitened(self, rates: np.ndarray) -> np.ndarray:
        """Coordinates in which the covariance is the identity."""
        scaled, axes = rates - self.centre.astype(rates.dtype), self.axes.astype(rates.dtype)
        scaled *= (self.scale / np.sqrt(self.rest)).astype(rates.dtype)
        removed = (1 - np.sqrt(self.rest / self.variances)).astype(rates.dtype)
        scaled -= scaled @ axes.T * removed @ axes
        return scaled

    def rows(self) -> F32:
        """Rows whose products sum to what the covariance has beyond `rest`."""
        return (self.axes * np.sqrt(self.variances - self.rest)[:, None]).astype(np.float32)


class LowRankWhitening:
    """Does what `Whitening` does, with P = S (I - Vᵀ H V) S / rest."""

    def __init__(self, model: Directions) -> None:
        scale = model.scale / np.sqrt(model.rest)
        axes = (model.axes * scale * np.sqrt(1 - model.rest / model.variances)[:, None]).astype(np.float32)
        self.centre, self._weights = model.centre, scale.astype(float) ** 2
        self._centre_along = np.einsum("kd,d->k", axes.astype(float), self.centre)
        self._weighted_centre = self._weights * self.centre
        self._forth, self._back = (
            Tiled(axes.T),
            Tiled(-np.vstack([axes, self._weighted_centre], dtype=np.float32)),
        )
        self._pull = self._weighted_centre - np.einsum("kd,k->d", axes.astype(float), self._centre_along)
        self._centre_square = float((self._pull * self.centre).sum())

    def project(self, rates: csr_array) -> tuple[F32, F64]:
        along = self._along(rates)
        product = self._back.times(np.column_stack([along, np.ones(len(along))]))
        add_scaled(sparse(rates), self._weights, product)
        return product, self._norms(rates, along)

    def along_centre(self, rates: csr_array) -> F64:
        return rates @ self._pull - self._centre_square

    def norms(self, rates: csr_array) -> F64:
        return self._norms(rates, self._along(rates))

    def _along(self, rates: csr_array) -> F64:
        return self._forth.times(rates) - self._centre_along

    def _norms(self, rates: csr_array, along: F64) -> F64:
        squares = with_values(rates, rates.data**2) @ self._weights - 2 * (rates @ self._weighted_centre)
        return np.sqrt(
            (squares + (self._weighted_centre * self.centre).sum() - (along**2).sum(axis=1)).clip(0)
        )


class Lent(NamedTuple):
    """What a reference adds to one view."""

    directions: Directions
    authors: F64  # (n_authors, d) their mean root rates


def own_scale(passages: Tally, roots: csr_array) -> F32:
    spreads, sums, squares = column_moments(roots)
    return scale_of(sums, squares + 1 / _events(passages), spreads, len(passages))


def _events(passages: Tally) -> float:
    return max(1.0, float(np.median(passages.totals)))


class Variation:
    """How some passages vary in one view. Each has its work, its author and its fold."""

    def __init__(self, passages: Tally, works: Rows, authors: Rows, folds: Rows, lent: Lent | None) -> None:
        roots = self.roots = root_rates(passages)
        self.counts, self._lent = column_moments(passages.counts)[1], lent
        self._scale = lent.directions.scale if lent else own_scale(passages, roots)
        rates = (self.counts + 0.5) / max(1, passages.totals.sum())
        self._bias = (length_bias(rates, _events(passages)) * self._scale).astype(np.float32)

        # Copies can make one work of several authors' texts. Each author's part must vary around that author.
        _, first, work = np.unique(
            works.astype(np.int64) << 32 | authors, return_index=True, return_inverse=True
        )
        self._sizes, self._means = np.bincount(work), mixtures(means_of(groups(work), len(work)), roots)
        self._authors, self._folds = authors[first], folds[first]
        several = np.flatnonzero(self._sizes[work] > 1)
        step = max(1, -(-len(several) // MOST_ROWS))
        chosen = several[::step]
        self._within = (roots[chosen].toarray() - self._means[work[chosen]]) * (
            self._scale * np.float32(step**0.5)
        )
        self._within_works = work[chosen]

    def fit(self, fold: int, shrinkage: float) -> Directions:
        """From the other folds, as `fit_fold` does."""
        training = self._folds != fold
        lacking = ~np.isin(self._authors, self._authors[training])
        return self._fit(training, training | lacking, shrinkage)

    def fit_without(self, left_out: Callable[[Rows], np.ndarray], shrinkage: float) -> tuple[Directions, F32]:
        """From the other authors alone, with those authors' means."""
        training = ~left_out(self._authors)
        return self._fit(training, training, shrinkage), self._author_means(training)[1]

    def _fit(self, training: np.ndarray, centred: np.ndarray, shrinkage: float) -> Directions:
        """Both masks are of works: those that show the covariance, and those that give the centre."""
        names, means = self._author_means(training)
        between = self._means[training] - means[np.searchsorted(names, self._authors[training])]
        between *= self._scale * np.sqrt(BETWEEN_WORKS_WEIGHT * self._sizes[training, None], dtype=np.float32)
        rows = np.vstack([between, self._within[training[self._within_works]]])
        width, total = rows.shape[1], _sum_of_squares(rows)
        # With one passage an author nothing varies, and what remains is rounding.
        own = (total > 1e-4 * width) * (1 - LENT_SHARE * bool(self._lent))
        rows *= np.float32(np.sqrt(own * (1 - shrinkage) * width / max(total, 1e-9)))
        floor, blocks = shrinkage, [rows, self._bias]
        _, means = self._author_means(centred)
        if self._lent:
            blocks.append(self._lent.directions.rows() * np.float32(np.sqrt(1 - own)))
            floor = own * shrinkage + (1 - own) * float(self._lent.directions.rest[0])
            means = np.vstack([means, self._lent.authors])
        axes, variances, rest = _strongest(np.vstack(blocks))
        return Directions(
            self._scale,
            means.mean(axis=0, dtype=float),
            axes.astype(np.float16),
            floor + variances.clip(rest),
            np.array([floor + rest]),
        )

    def _author_means(self, works: np.ndarray) -> tuple[Rows, F32]:
        names, author = np.unique(self._authors[works], return_inverse=True)
        sizes = self._sizes[works]
        shares = (sizes / np.bincount(author, sizes)[author]).astype(np.float32)
        membership = csr_array((shares, (author, np.arange(len(author)))), shape=(len(names), len(author)))
        return names, membership @ self._means[works]


def _sum_of_squares(rows: F32) -> float:
    return float(np.einsum("ij,ij->i", rows, rows).sum(dtype=float))


def _strongest(rows: F32) -> tuple[F32, F64, float]:
    """The leading eigenvectors and eigenvalues of rowsᵀ rows, and the mean of the other eigenvalues."""
    width, sketch = rows.shape[1], rows
    if len(rows) > 2 * DIRECTIONS:  # by subspace iteration (Halko, Martinsson and Tropp 2011)
        basis = np.random.default_rng(0).standard_normal(
            (len(rows), DIRECTIONS + SPARE_DIRECTIONS), np.float32
        )
        # Only the last basis need be orthonormal.
        basis = lu(rows @ (rows.T @ basis), permute_l=True, check_finite=False)[0]
        sketch = qr(rows @ (rows.T @ basis), mode="economic", check_finite=False)[0].T @ rows
    sketch = sketch.astype(float)
    variances, vectors = np.linalg.eigh(sketch @ sketch.T)
    kept = np.argsort(-variances)[: min(DIRECTIONS, width)]
    kept = kept[: max(1, int((variances[kept] > 1e-6 * variances.max()).sum()))]
    variances = variances[kept].clip(1e-12)
    axes = (vectors[:, kept] / np.sqrt(variances)).T @ sketch
    others = _sum_of_squares(rows) - variances.sum()
    return axes.astype(np.float32), variances, max(0, others) / max(1, width - len(kept))
