"""Divides a text's windows among a given number of hands."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert
from scipy.sparse import diags_array
from scipy.sparse.linalg import LinearOperator, eigsh

from stylo_spark.methods.paragraphs.markov import DRAWS, HmmFit, ParagraphScores, draw_shares, fit_hmm
from stylo_spark.methods.paragraphs.rows import Array

NEAR = 2  # Windows so few apart share a scene, and so never vouch for each other.
SMOOTHING = 1.5  # windows, for the first guess
ROUNDS = 6
# The hands were chosen to fit these very scores, so their log odds are taken at a discount.
DISCOUNT = 0.7


class Products:
    """The dot products of all pairs of windows that are over `near` apart. The matrix is never formed."""

    def __init__(self, vectors: Array, near: int) -> None:
        n, offsets = len(vectors), range(-near, near + 1)
        band = [np.einsum("id,id->i", vectors[: n - abs(k)], vectors[abs(k) :]) for k in offsets]
        self._vectors = vectors
        self._near_products = diags_array(band, offsets=offsets, dtype=float)
        self._near_pairs = diags_array([np.ones(n - abs(k)) for k in offsets], offsets=offsets)

    def times(self, weights: Array) -> Array:
        """Multiplies the table of products by these weights."""
        return self._vectors @ (self._vectors.T @ weights.astype(np.float32)) - self._near_products @ weights

    def pairs(self, weights: Array) -> Array:
        """`times`, if every product were 1."""
        return weights.sum(axis=0) - self._near_pairs @ weights

    def means(self, members: Array) -> tuple[Array, Array]:
        """The mean product for each two groups, in which noise cancels, and the pairs behind it."""
        pairs = (members.T @ self.pairs(members)).clip(1e-3)
        return members.T @ self.times(members) / pairs, pairs


@dataclass(frozen=True)
class Division:
    scores: ParagraphScores
    hmm: HmmFit

    def plausible_shares(self, sizes: Array, random: np.random.Generator) -> Array:
        """(DRAWS, n_hands), for windows of these sizes."""
        return np.array([draw_shares(self.scores, self.hmm, sizes, random) for _ in range(DRAWS)])

    @property
    def members(self) -> Array:
        """(n_windows, n_hands) probabilities"""
        return self.hmm.posterior


def divide(centred: Array, hands: int) -> Division:
    """Each window is scored against the hands' other windows, and the chain then says whose it is."""
    products, members = Products(centred, 0), _first_guess(centred, hands)
    for _ in range(ROUNDS):
        scores = products.times(members) / (products.pairs(members) + 0.5) @ helmert(hands).T
        centres = members.T @ scores / (members.sum(axis=0)[:, None] + 1e-9)
        noise = scores - members @ centres
        variances, axes = np.linalg.eigh(noise.T @ noise / len(noise))
        standard = axes * np.sqrt(DISCOUNT / variances.clip(1e-12))
        # The centres are this text's own, so it has no bias.
        evidence = ParagraphScores(scores @ standard, np.ones(len(scores)), centres @ standard, 1e-3, 0)
        hmm = fit_hmm(evidence, list(range(hands)), 1, 0.05)
        members = hmm.posterior
    return Division(evidence, hmm)


def _first_guess(centred: Array, hands: int) -> Array:
    """k-means, on the principal components of the smoothed windows."""
    from scipy.ndimage import gaussian_filter1d
    from sklearn.cluster import KMeans

    n, products = len(centred), Products(centred, 0)
    # Centring has taken this much from every product.
    shortfall = np.einsum("id,id", centred, centred) / n**2

    def smoothed(weights: Array) -> Array:
        weights = gaussian_filter1d(weights, SMOOTHING, axis=0)
        return gaussian_filter1d(
            products.times(weights) + shortfall * products.pairs(weights), SMOOTHING, axis=0
        )

    start = np.random.default_rng(0).standard_normal(n)
    operator = LinearOperator((n, n), smoothed, dtype=float)
    values, vectors = eigsh(operator, hands - 1, which="LA", v0=start, tol=1e-3)
    places = vectors * np.sqrt(values.clip(1e-12))
    return np.eye(hands)[KMeans(hands, n_init=3, random_state=0).fit_predict(places)]
