"""Are two authors one person? The ratio of their sums, with a prior that falls with the number of authors."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from stylo_spark.kernels.compiled import F64, NOBODY, Rows
from stylo_spark.methods.search.pairs import leaders
from stylo_spark.methods.style.constants import NEIGHBOURS, SECOND_NAME
from stylo_spark.methods.style.limits import Ratios


class Likeness(NamedTuple):
    """Some authors (the rows) against others."""

    other: Rows  # NOBODY in an empty place
    scores: F64
    log10: F64  # NaN where the ratio is declined

    @classmethod
    def of(cls, forth: Ratios, back: Ratios, others: Rows) -> "Likeness":
        """Averages the two ways round, since neither author is the questioned one."""
        ours, theirs = (each.log10_of_sums() for each in (forth, back))
        scores = (forth.scores + back.scores.T) / 2
        return cls(np.broadcast_to(others, scores.shape), scores, (ours + theirs.T) / 2)

    @classmethod
    def empty(cls, n: int) -> "Likeness":
        """Makes `n` lists with nobody in them."""
        return cls(*(np.full((n, NEIGHBOURS + 1), each) for each in (NOBODY, -np.inf, np.nan)))

    def nearest(self, *more: "Likeness") -> "Likeness":
        """Keeps the nearest authors of each row, of these and of `more`."""
        joined = list(map(np.hstack, zip(self, *more, strict=True)))
        order = np.argsort(joined[0], kind="stable")  # so that ties go to the first name
        other, scores, log10 = (np.take_along_axis(each, order, 1) for each in joined)
        places = leaders(np.where(np.isnan(log10), -np.inf, scores), NEIGHBOURS + 1)
        kept = zip((other, scores, log10), Likeness.empty(len(other)), strict=True)
        return Likeness(
            *(np.where(places == NOBODY, no, np.take_along_axis(each, places, 1)) for each, no in kept)
        )


def links(near: Likeness) -> tuple[Rows, F64, F64]:
    """Takes every author's nearest. Gives them in order of ratio, with its logarithm and the probability.

    Trials set texts against authors, so they cannot show how near two whole authors may come. The pair's own
    neighbours do: no ratio is above one over the chance that a stranger comes as near.
    """
    n, everyone = len(near.other), np.arange(len(near.other))[:, None]
    chance = np.sqrt(_chances(near, everyone, near.scores) * _chances(near, near.other, near.scores))
    log10 = -np.log10(10**-near.log10 + chance)
    order = np.argsort(-log10, kind="stable")
    other, log10 = (np.take_along_axis(each, order, 1) for each in (near.other, log10))
    return other, log10, expit(np.log(10) * log10 + np.log(SECOND_NAME / (n - 1)))


def _chances(near: Likeness, author: Rows, scores: F64) -> F64:
    """That a stranger scores so high with the author, by the peaks over a threshold (Pickands 1975).

    The highest scores fall off exponentially. Their mean excess is estimated, so the tail is Lomax's.
    """
    n, listed = len(near.other), (near.other != NOBODY).sum(axis=1)
    peaks = np.minimum(listed - 1, np.clip(n // 3, 2, NEIGHBOURS)).clip(0)
    found = np.nan_to_num(near.scores, neginf=0)
    threshold = found[np.arange(n), peaks]
    excess = (found - threshold[:, None]) * (np.arange(NEIGHBOURS + 1) < peaks[:, None])
    # The nearest may be the author's other name, so it counts only as being above the second.
    total = (excess[:, 1] + excess[:, 1:].sum(axis=1)).clip(1e-9)
    beyond = (1 + (scores - threshold[author]) / total[author]).clip(0.1)
    return np.minimum(1, peaks[author].clip(1) / (n - 1) * beyond ** -(peaks[author] - 1.0).clip(0))
