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
    within = [Deviations(block, rows, writer, np.ones(len(rows))) for block in blocks]
    axes = [each.axes.dense() @ each.mixing for each in whitenings]

    def scatter_times(weights: F32) -> F32:
        parts = zip(within, np.split(weights, bounds), strict=True)
        along = np.sum([each.times(part) for each, part in parts], axis=0)
        return np.vstack([each.transposed_times(along) for each in within]) + np.float32(RIDGE) * weights

    def preconditioned(weights: F32) -> F32:
        parts = zip(axes, np.split(weights, bounds), strict=True)
        return weights - np.vstack([each @ (each.T @ part) for each, part in parts])

    residual = np.vstack([mixtures(block, labels, rows) for block in blocks])
    weights, direction, before = np.zeros_like(residual), np.zeros_like(residual), np.float32(1)
    for _ in range(STEPS):
        step = preconditioned(residual)
        now = np.einsum("dw,dw->w", residual, step).clip(1e-20)
        direction = step + now / before * direction
        image, before = scatter_times(direction), now
        length = now / np.einsum("dw,dw->w", direction, image).clip(1e-20)
        weights += length * direction
        residual -= length * image

    # Each writer's weights so far ignore the others. Mixing them makes it ridge regression on the labels.
    scores = sum(
        project(block, part, rows) for block, part in zip(blocks, np.split(weights, bounds), strict=True)
    )
    scores -= np.mean(scores, axis=0)
    scatter = scores.T @ scores + RIDGE * weights.T @ weights
    mixing = np.linalg.lstsq(scatter, scores.T @ labels, rcond=1e-5)[0]
    return np.split(weights @ mixing, bounds)
