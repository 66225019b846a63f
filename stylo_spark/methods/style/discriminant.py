"""The same whitening at full rank, applied only to the writers who have many texts.

Their texts show thousands of directions of variation, too many to store. But P (mean - c) for one writer
needs only products with the texts, and is found by conjugate gradients.
"""

from collections.abc import Sequence

import numpy as np

from stylo_spark.kernels.compiled import F32
from stylo_spark.kernels.vectors import LANES_32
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
    within = Deviations(np.arange(len(rows)), writer, np.ones(len(rows)))
    # A tile of writers at a time, since the search holds several columns a writer.
    tiles = np.hsplit(labels, range(LANES_32, labels.shape[1], LANES_32))
    weights, found = zip(*(_solved(blocks, whitenings, rows, within, tile) for tile in tiles), strict=True)
    joined, scores = [np.hstack(parts) for parts in zip(*weights, strict=True)], np.hstack(found)
    del weights

    # Each writer's weights so far ignore the others. Mixing them makes it ridge regression on the labels.
    scores -= np.mean(scores, axis=0)
    scatter = scores.T @ scores + RIDGE * sum(part.T @ part for part in joined)
    mixing = np.linalg.lstsq(scatter, scores.T @ labels, rcond=1e-5)[0]
    return [part @ mixing for part in joined]


def _solved(
    blocks: Sequence[Tally], whitenings: Sequence[Whitening], rows: Rows, within: Deviations, labels: F32
) -> tuple[list[F32], F32]:
    """Gives each block's weights and the texts' scores. The whitenings are the preconditioner."""

    def dot(first: Sequence[F32], second: Sequence[F32]) -> F32:
        return np.sum([np.einsum("dw,dw->w", *each) for each in zip(first, second, strict=True)], axis=0)

    residuals, scores = [mixtures(block, labels, rows) for block in blocks], np.zeros_like(labels)
    weights, directions = ([np.zeros_like(each) for each in residuals] for _ in range(2))
    before = np.ones(labels.shape[1], np.float32)
    for steps_left in range(STEPS)[::-1]:
        steps = [each.times(residual) for each, residual in zip(whitenings, residuals, strict=True)]
        now = dot(residuals, steps).clip(1e-20)
        for step, direction in zip(steps, directions, strict=True):
            step += np.multiply(direction, now / before, out=direction)
        directions, before = steps, now
        along = np.sum([project(*each, rows) for each in zip(blocks, directions, strict=True)], axis=0)
        apart = within.of(along[within.rows])
        length = now / ((apart**2).sum(axis=0) + RIDGE * dot(directions, directions)).clip(1e-20)
        scores += length * along
        for block, weight, residual, direction in zip(blocks, weights, residuals, directions, strict=True):
            weight += length * direction
            if steps_left:
                residual -= length * RIDGE * direction
                mixtures(block, -length * within.shares(apart), rows[within.rows], onto=residual)
    return weights, scores
