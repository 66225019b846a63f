"""Ratios for one case, where a few texts by other people are all that shows how strangers write.

Texts of one kind differ from any reference in the same ways, and so look alike. Here the sides are centred
on the others instead, and measured by how near each comes to those. The calibration is the prior.
"""

import numpy as np

from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.style.calibration import Calibration, Calibrations, Spread, Weights
from stylo_spark.methods.style.constants import SUBJECT_LIKENESS
from stylo_spark.methods.style.space import Pairs, Traits


def standard_scores(products: F64, pairs: Rows, others: Rows) -> F64:
    """Gives each pair's cosine in each block, in deviations of the pairs that have one of the `others`.

    `products` (n_blocks, n, n) are of all the sides, and `pairs` is (2, n_pairs).
    """
    rest = (pairs[:, :, None] != others).all(axis=0)  # No side is part of its own centre.
    strangers, n = ~rest.all(axis=1), rest.sum(axis=1)
    among = products[:, others][:, :, others] * ~np.eye(len(others), dtype=bool)
    # Each other's product with itself is left out of the centre's square, or its noise would be a likeness.
    square = (rest @ among * rest).sum(axis=-1) / (n * (n - 1))
    offsets = (products[:, pairs][..., others] * rest).sum(axis=-1) / n - square[:, None] / 2
    norms = np.sqrt((products[:, pairs, pairs] - 2 * offsets).clip(1e-6))
    cosines = (products[:, pairs[0], pairs[1]] - offsets.sum(axis=1)) / norms.prod(axis=1)
    squares = cosines**2 * strangers
    variances = (squares.sum(axis=1, keepdims=True) - squares) / (strangers.sum() - strangers)
    return cosines / np.sqrt(variances).clip(0.01)


def untried(blocks: list[str], writers: int) -> Calibrations:
    """Gives the calibrations of standard scores, trusted as far as so many writers warrant."""

    def prior(n: int, subject: float = 0) -> Calibration:
        weights = Weights.prior(n)
        weights.shifts[-2] = -2 * subject  # The overlap's unit is two deviations.
        return Calibration(blocks=blocks[:n], spread=Spread.mean([], n), weights=weights, works=writers)

    return Calibrations(prior(len(blocks)), prior(1), prior(1, SUBJECT_LIKENESS))


def pairs_from(scores: F64, words: F64) -> Pairs:
    """Takes standard scores, the last of which is the subject's, and the two sides' lengths."""
    nothing = np.zeros_like(scores[:-1])
    sides = (Traits(each, nothing[0], nothing, nothing, nothing) for each in words)
    drifts = nothing.astype(np.float32)
    return Pairs(scores[:-1], drifts, scores[-1].clip(0), drifts[0], *sides)
