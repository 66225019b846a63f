"""The style map: principal components of the commonest tokens' root rates."""

import numpy as np

from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.features.tally import Tally

MAPPED_TOKENS, AXES = 300, 50


def style_coordinates(tokens: Tally) -> tuple[F64, F64]:
    """The texts on the strongest axes, and their squared distances from the centre over all axes.

    Not whitened: a whitening draws together the texts that it was fitted to, and a map would show that.
    """
    rates = np.sqrt(tokens.rates().toarray())
    rates = rates[:, np.argsort(-rates.mean(axis=0), kind="stable")[:MAPPED_TOKENS]]
    scores = (rates - rates.mean(axis=0)) / rates.std(axis=0).clip(1e-9)
    scores /= np.linalg.norm(scores, axis=1, keepdims=True).clip(1e-9)
    left, strengths, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    axes, spreads = (left * strengths)[:, :AXES], left**2 @ strengths**2
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return axes.round(4) + 0.0, spreads.round(4)  # adding 0 turns -0 into 0
