"""How well likelihood ratios separate and how well they are calibrated, from counts that add up exactly."""

import numpy as np
from numpy.typing import NDArray

from stylo_spark.kernels.compiled import F64

STEPS, FARTHEST = 100, 5  # bins in each power of ten, and how many powers on each side of 1
LOGS = np.arange(-FARTHEST * STEPS, FARTHEST * STEPS + 1) / STEPS
PLOTTED_EVERY = 10


def histogram(log10_ratios: F64, same: NDArray[np.bool_]) -> NDArray[np.int64]:
    """(2, len(LOGS)): of the pairs by different authors, and of those by the same."""
    bins = np.rint((log10_ratios.clip(-FARTHEST, FARTHEST) + FARTHEST) * STEPS).astype(int)
    return np.array([np.bincount(bins[kind], minlength=len(LOGS)) for kind in (~same, same)])


def measures(counts: NDArray[np.int64]) -> dict[str, float]:
    """The area under the ROC curve, the equal error rate, and Cllr (Brümmer and du Preez 2006)."""
    different, same = counts / counts.sum(axis=1, keepdims=True)
    missed, accepted = np.append(0, np.cumsum(same)), 1 - np.append(0, np.cumsum(different))
    return {
        "auc": float(same @ (np.cumsum(different) - different / 2)),
        "eer": float(np.interp(0, missed - accepted, missed)),
        "cllr": float(same @ np.log2(1 + 10**-LOGS) + different @ np.log2(1 + 10**LOGS)) / 2,
    }


def tippett(counts: NDArray[np.int64]) -> dict[str, float]:
    """The share of each kind of pair whose log10 ratio is at least each value, within the values met."""
    met = np.flatnonzero(counts.any(axis=0))
    places = range(
        met[0] - met[0] % PLOTTED_EVERY, min(len(LOGS), met[-1] + PLOTTED_EVERY + 1), PLOTTED_EVERY
    )
    return {
        f"{kind} {LOGS[place]:.1f}": float(each[place:].sum() / each.sum())
        for kind, each in zip(("different", "same"), counts, strict=True)
        for place in places
    }
