"""Fits the whitening: within-class covariance normalisation, as speaker recognition calls it.

An author's own texts vary along a few strong directions, such as dialogue, tense and topic. Dividing
by that covariance leaves what stays the same from work to work. It needs only sums, taken by fold.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, lapack
from scipy.sparse import csr_array, vstack
from scipy.special import gammaln

from stylo_spark.errors import StyloError
from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.kernels.sums import column_moments
from stylo_spark.markers.streams import PASSAGE_TOKENS
from stylo_spark.methods.features.products import Tiled, given_products
from stylo_spark.methods.features.tally import Rows

FOLDS = 5
# Passage noise averages out over a text, but what sets one work apart from its siblings does not.
BETWEEN_WORKS_WEIGHT = 6
# Standardised, a word seen twice would be as loud as "upon". That matters most in small corpora.
SPREAD_POWER = 0.4
ROWS_AT_ONCE = 2048
NEGLIGIBLE = 0.01  # of the variance that every direction has


def fold_of(digests: np.ndarray) -> Rows:
    """By content, so that neither a text's name nor the other texts can move it."""
    return (digests % np.uint64(FOLDS)).astype(np.int8)


class Whitening:
    """One fold's model: a precision matrix P and a centre c."""

    def __init__(self, precision: F32, centre: F64) -> None:
        self.centre, self._precision = centre, Tiled(precision)
        self._pull = np.einsum("jl,j->l", precision, centre)  # P c
        self._centre_square = float((self._pull * centre).sum())

    def project(self, rates: csr_array) -> tuple[F32, F64]:
        """P (x - c) for each row x, and its whitened length."""
        product, rows = self._precision.times(rates), np.arange(rates.shape[0])
        norms = self._norms(rates, given_products(product, rates, rows, rows))
        product -= self._pull.astype(np.float32)
        return product, norms

    def along_centre(self, rates: csr_array) -> F64:
        """(x - c)ᵀ P c"""
        return rates @ self._pull - self._centre_square

    def norms(self, rates: csr_array) -> F64:
        return self._norms(rates, self._precision.quadratic_forms(rates))

    def _norms(self, rates: csr_array, squares: F64) -> F64:
        return np.sqrt((squares - 2 * (rates @ self._pull) + self._centre_square).clip(0))


@dataclass
class Scatter:
    """One fold's sums over its passages' root rates."""

    products: F32  # of passages, plus the extra weight of their works' means: the upper triangle, packed
    squares: F64  # (d,)
    spreads: Rows  # (d,) how many passages have each token
    authors: Rows  # (n_authors,) those that the fold has
    author_sums: csr_array  # (n_authors, d)
    author_sizes: F64  # (n_authors,) in passages


def scatter_of(roots: csr_array, works: Rows, authors: Rows) -> Scatter:
    products = np.zeros((roots.shape[1],) * 2, np.float32, order="F")
    # Copies can make one work of several authors' texts. Each author's part must vary around that author.
    works = works.astype(np.int64) << 32 | authors
    _, work_sums, sizes = sum_by(roots, works)
    # A work of one passage is its own mean, which saves half the arithmetic on short texts.
    alone = sizes[np.unique(works, return_inverse=True)[1]] == 1
    _add_products(products, roots, np.where(alone, BETWEEN_WORKS_WEIGHT, 1.0))
    _add_products(products, work_sums[sizes > 1], (BETWEEN_WORKS_WEIGHT - 1) / sizes[sizes > 1])
    spreads, _, squares = column_moments(roots)
    return Scatter(lapack.strttp(products)[0], squares, spreads.astype(np.int64), *sum_by(roots, authors))


class Covariance(NamedTuple):
    """Of root rates times `scale`. It is `rest` times the identity, plus a matrix of at most this rank."""

    beyond_rest: F32  # its upper triangle
    rest: float
    rank: int
    scale: F32
    centre: F64

    def precision(self) -> F32:
        """The upper triangle of the inverse, for rates that are not scaled. It overwrites `beyond_rest`."""
        self.beyond_rest[np.diag_indices(len(self.scale))] += self.rest
        factor, failed = lapack.spotrf(self.beyond_rest, overwrite_a=True, clean=False)
        if failed:
            raise StyloError(
                "the covariance of the texts cannot be inverted; raise the setting models.shrinkage"
            )
        precision, _ = lapack.spotri(factor, overwrite_c=True)
        precision *= self.scale
        precision *= self.scale[:, None]
        return precision

    def axes(self) -> tuple[F32, F64]:
        """The eigenvectors and eigenvalues of `beyond_rest`, which are exact if its rank is as stated."""
        probes = np.random.default_rng(0).standard_normal((len(self.scale), self.rank + 8), np.float32)
        basis = np.linalg.qr(blas.ssymm(1, self.beyond_rest, probes)).Q
        variances, vectors = np.linalg.eigh((basis.T @ blas.ssymm(1, self.beyond_rest, basis)).astype(float))
        kept = (variances > NEGLIGIBLE * self.rest) | (variances == variances.max())
        return (basis @ vectors[:, kept]).T, variances[kept].clip(0)


def fit_fold(by_fold: Mapping[int, Scatter], fold: int, rates: F64, shrinkage: float) -> Covariance:
    """For texts of `fold`, from the other folds."""
    scatters = list(by_fold.values())
    authors = np.concatenate([scatter.authors for scatter in scatters])
    sums = vstack([scatter.author_sums for scatter in scatters], format="csr")
    sizes = np.concatenate([scatter.author_sizes for scatter in scatters])
    training = np.repeat(np.array(list(by_fold)) != fold, [len(scatter.authors) for scatter in scatters])

    # One made-up occurrence keeps an unseen token's deviation above zero.
    squares = sum(scatter.squares for scatter in scatters) + 1 / PASSAGE_TOKENS
    scale = scale_of(sums.sum(axis=0), squares, sum(scatter.spreads for scatter in scatters), sizes.sum())
    products = np.zeros_like(scatters[0].products)
    for other in sorted(by_fold.keys() - {fold}):
        products += by_fold[other].products
    covariance = lapack.stpttr(len(rates), products)[0]
    total = float(covariance.diagonal() @ scale**2)
    _, author_sums, author_sizes = sum_by(sums[training], authors[training], sizes[training])
    _add_products(covariance, author_sums, BETWEEN_WORKS_WEIGHT / author_sizes, sign=-1)
    within = float(covariance.diagonal() @ scale**2)
    # With one passage an author nothing varies, and what remains is rounding.
    covariance *= (1 - shrinkage) * len(rates) / within if within > 1e-4 * total else 0
    covariance *= scale
    covariance *= scale[:, None]
    _add_products(covariance, csr_array(bias := length_bias(rates) * scale), np.ones(4))
    rank = int(sizes[training].sum()) + len(bias)

    # Every author counts alike, or one with most of the text would be the centre and have no direction.
    # An author whom the other folds lack must still count, or with two authors the other would be it.
    counted = training | ~np.isin(authors, authors[training])
    _, author_sums, author_sizes = sum_by(sums[counted], authors[counted], sizes[counted])
    return Covariance(
        covariance, shrinkage, rank, scale, (1 / author_sizes) @ author_sums / len(author_sizes)
    )


def scale_of(sums: F64, squares: ArrayLike, spreads: ArrayLike, passages: float) -> F32:
    """Standardises each token, then turns it down by its rarity. This uses no labels."""
    deviations = np.sqrt((np.asarray(squares) / passages - (sums / passages) ** 2).clip(1e-8))
    weights = np.add(1.0, spreads) ** SPREAD_POWER
    return (weights / np.sqrt(np.mean(weights**2)) / deviations).astype(np.float32)


def length_bias(rates: F64, events: float = PASSAGE_TOKENS) -> F64:
    """A root rate runs low in a short text. Whitening these directions away stops that favouring anyone."""

    def expected_root(tokens: float) -> F64:
        """Of a Poisson count. Past a mean of 30, two terms of its series are exact enough."""
        counts, means = np.arange(80)[:, None], tokens * rates
        chances = np.exp(counts * np.log(means) - means - gammaln(counts + 1))
        roots = np.where(
            means < 30, (chances * np.sqrt(counts)).sum(axis=0), np.sqrt(means) * (1 - 1 / (8 * means))
        )
        return roots / np.sqrt(tokens)

    full = expected_root(events)
    return np.array([expected_root(events / part) - full for part in (2, 4, 8, 16)])


def sum_by(rows: csr_array, groups: Rows, sizes: F64 | None = None) -> tuple[Rows, csr_array, F64]:
    names, group = np.unique(groups, return_inverse=True)
    membership = csr_array(
        (np.ones(len(group)), (group, np.arange(len(group)))), shape=(len(names), len(group))
    )
    return names, membership @ rows, np.bincount(group, sizes, minlength=len(names)).astype(float)


def _add_products(products: F32, rows: csr_array, weights: F64, sign: int = 1) -> None:
    for start in range(0, rows.shape[0], ROWS_AT_ONCE):
        block = rows[start : start + ROWS_AT_ONCE].astype(np.float32).toarray()
        block *= np.sqrt(weights[start : start + ROWS_AT_ONCE, None], dtype=np.float32)
        blas.ssyrk(sign, block.T, beta=1, c=products, overwrite_c=True)
