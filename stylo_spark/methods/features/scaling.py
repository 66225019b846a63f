"""Each token's mean rate and deviation over the corpus, which turn rates into z-scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.features.tally import Tally, with_values

RATE_UNIT = 2**20  # rates are summed as integers, so the order of the texts cannot matter


def rate_moments(tokens: Tally) -> NDArray[np.object_]:
    """The sums (3, n_tokens) of the texts' rates to the powers 0, 1 and 2, as Python integers."""
    units = np.rint(tokens.rates().data * RATE_UNIT).astype(np.int64)
    return np.array([with_values(tokens.counts, units**power).sum(axis=0) for power in range(3)], object)


@dataclass
class Scaling:
    means: F64
    inverse_deviations: F64  # 0 for a word whose rate never varies
    coverage: F64 | float = 1  # the share of the texts that have the word. Models of version 1 lack it.

    @classmethod
    def of(cls, moments: NDArray[np.object_], texts: int) -> "Scaling":
        """Computes the means and deviations from the summed `rate_moments` of so many texts."""
        having, sums, squares = moments
        variances = (texts * squares - sums**2).astype(float) / max(1, texts * (texts - 1)) / RATE_UNIT**2
        inverse = np.divide(1, np.sqrt(variances), out=np.zeros(len(sums)), where=variances > 0)
        return cls(sums.astype(float) / texts / RATE_UNIT, inverse, having.astype(float) / texts)
