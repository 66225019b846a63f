"""The same whitening at full rank, applied only to the writers who have many texts.

Their texts show thousands of directions of variation, too many to store. But P (mean - c) for one writer
needs only products with the texts, and is found by conjugate gradients.
"""

from collections.abc import Sequence

import numpy as np

from stylo_spark.kernels.compiled import F32
from stylo_spark.methods.features.products import mixtures, project
from stylo_spark.methods.features.tally import Rows, Tally
from stylo_spark.methods.style.whitening import Deviations, Whitening

STEPS = 4
RIDGE = 0.5  # beside the sum of the texts' squared deviations, as in ridge regression


def discriminants(
    blocks: Sequence[Tally], whitenings: Sequence[Whitening], rows: Rows, writer: Rows
) -> list[F32]:
    """Gives each block's part (d, n_writers) of the weights that best predict who wrote each of `rows`.

    `writer` numbers their writers from 0, and has -1 for any others, whose texts only serve as contrast.
    """
    labels = (writer[:, None] == np.arange(writer.max() + 1)).astype(np.float32)
    labels -= labels.mean(axis=0)
    bounds = np.cumsum([len(each.centre) for each in whitenings])[:-1]
    within, axes = (
        Deviations(np.arange(len(rows)), writer, np.ones(len(rows))),
        [each.damped() for each in whitenings],
    )

    def mixed(shares: F32, of: Rows) -> F32:
        return np.vstack([mixtures(block, shares, of) for block in blocks])

    def preconditioned(weights: F32) -> F32:
        parts = zip(axes, np.split(weights, bounds), strict=True)
        return weights - np.vstack([each @ (each.T @ part) for each, part in parts])

    residual, scores = mixed(labels, rows), np.zeros_like(labels)
    weights, direction, before = np.zeros_like(residual), np.zeros_like(residual), np.float32(1)
    for steps_left in range(STEPS)[::-1]:
        step = preconditioned(residual)
        now = np.einsum("dw,dw->w", residual, step).clip(1e-20)
        direction, before = step + now / before * direction, now
        parts = zip(blocks, np.split(direction, bounds), strict=True)
        along = np.sum([project(block, part, rows) for block, part in parts], axis=0)
        apart = within.of(along[within.rows])
        curvature = (apart**2).sum(axis=0) + RIDGE * np.einsum("dw,dw->w", direction, direction)
        length = now / curvature.clip(1e-20)
        weights += length * direction
        scores += length * along
        if steps_left:
            residual -= length * (mixed(within.shares(apart), rows[within.rows]) + RIDGE * direction)

    # Each writer's weights so far ignore the others. Mixing them makes it ridge regression on the labels.
    scores -= np.mean(scores, axis=0)
    scatter = scores.T @ scores + RIDGE * weights.T @ weights
    mixing = np.linalg.lstsq(scatter, scores.T @ labels, rcond=1e-5)[0]
    return np.split(weights @ mixing, bounds)
