"""Ratios for one case, where a few texts by other people are all that shows how strangers write.

Texts of one kind differ from any reference in the same ways, and so look alike. Here the sides are centred
on the others instead, and measured by how near each comes to those. The calibration is the prior.
"""

from dataclasses import dataclass

import numpy as np

from stylo_spark.kernels.compiled import F64
from stylo_spark.markers.views import WORDS
from stylo_spark.methods.features.grams import LANGUAGES, vectors_of
from stylo_spark.methods.features.tally import Features, Rows
from stylo_spark.methods.style.calibration import Calibration, Calibrations, Spread, Weights
from stylo_spark.methods.style.constants import OTHERS_DRIFT, SUBJECT_LIKENESS
from stylo_spark.methods.style.genres import GenreProfiles
from stylo_spark.methods.style.limits import Ratios, calibrated, faded, within_genre
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.space import Pairs, Traits, pairs_of, word_counts


@dataclass
class Cohort:
    """Some pairs of sides, and the sides that are the other writers. Every side is a mean of texts."""

    shares: F64  # (n_sides, n_texts)
    pairs: Rows  # (2, n_pairs)
    others: Rows

    def centred(self, products: F64) -> tuple[F64, F64]:
        """Gives each pair's product and its sides' norms, about the mean of the others who are not in it.

        `products` (n_blocks, n_texts, n_texts) are about any point.
        """
        products, pairs, others = self.shares @ products @ self.shares.T, self.pairs, self.others
        rest = (pairs[:, :, None] != others).all(axis=0)
        n, among = rest.sum(axis=1), products[:, others][:, :, others] * ~np.eye(len(others), dtype=bool)
        # An other's product with itself is left out of the centre's square, or its noise would be likeness.
        square = (rest @ among * rest).sum(axis=-1) / (n * (n - 1))
        offsets = (products[..., others][:, pairs] * rest).sum(axis=-1) / n - square[:, None] / 2
        norms = np.sqrt((products[:, pairs, pairs] - 2 * offsets).clip(1e-6))
        return products[:, pairs[0], pairs[1]] - offsets.sum(axis=1), norms

    def standard_scores(self, products: F64) -> F64:
        """Gives each pair's cosines, in deviations of the further pairs that have one of the others."""
        products, norms = self.centred(products)
        cosines, strangers = products / norms.prod(axis=1), np.isin(self.pairs, self.others).any(axis=0)
        squares = cosines**2 * strangers
        variances = (squares.sum(axis=1, keepdims=True) - squares) / (strangers.sum() - strangers)
        return cosines / np.sqrt(variances).clip(0.01)


def ratios_among(
    reference: StyleModel, texts: Features, lent: Features, members: np.ndarray, pairs: Rows, others: Rows
) -> Ratios:
    """Weighs pairs of sides, given which texts are each side's `members`. They are all of one language.

    `texts` are in the case's own markers, and `lent` in the reference's. Those give a second score in each
    block, if the reference knows the language.
    """
    blocks, weights = reference.grams.blocks, members * lent[vectors_of(WORDS)].totals
    cohort = Cohort(weights / weights.sum(axis=1, keepdims=True), pairs, others)
    scores, trust = cohort.standard_scores(reference.space.products(texts, texts)), np.ones(pairs.shape[1])
    if not lent[LANGUAGES].counts[0, -1]:
        placed = reference.space.sides(lent)
        found = pairs_of(placed, placed, reference.space.products(lent, lent))
        norms = placed.norms.T[:, :, None] * placed.norms.T[:, None]
        scores[:-1] = (scores[:-1] + cohort.standard_scores(found.cosines * norms)) / 2
        # Two sides of another kind than the others leave them together, along the axes that are damped.
        trust = faded(cohort.centred(found.drifts * norms)[0].mean(axis=0) / OTHERS_DRIFT)

    counts, nothing, n = members @ word_counts(texts), np.zeros_like(scores[:-1], np.float32), len(others)
    sides = (Traits(words, 0 * words, *[0 * scores[:-1]] * 3) for words in counts[pairs, 0])
    cosines, overlap = scores[:-1].astype(np.float32), scores[-1].astype(np.float32)
    ratios = calibrated(
        Pairs(cosines, nothing, overlap.clip(0), nothing[0], *sides), _untried(blocks, n), n, trust
    )
    genres = GenreProfiles(counts[others], others, 0 * others)
    rivals = genres.rivals(counts, np.zeros(len(counts), int))
    return within_genre(ratios, counts[pairs[0]], counts[pairs[1]], rivals[pairs[0]], genres, n)


def _untried(blocks: list[str], writers: int) -> Calibrations:
    """The calibrations of standard scores, trusted as far as so many writers warrant."""

    def prior(n: int, subject: float = 0) -> Calibration:
        weights = Weights.prior(n)
        weights.shifts[-2] = -2 * subject  # The overlap's unit is two deviations.
        return Calibration(blocks=blocks[:n], spread=Spread.mean([], n), weights=weights, works=writers)

    return Calibrations(prior(len(blocks)), prior(1), prior(1, SUBJECT_LIKENESS))
