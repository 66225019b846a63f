"""Which writers have written anything of a text's genre: a play, a novel, a treatise.

Genres differ most in the commonest words, before any whitening. The measure is the same in every language.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.features.products import times
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.style.constants import COMPARABLE_GENRE, DISPERSION, FEWEST_WRITERS, SAME_GENRE


def genre_gaps(ours: F64, theirs: F64, crossed: bool = True) -> F64:
    """Measures squared distances between root rates, less what chance could give. Both are `Sides.counts`."""
    # With Anscombe's 3/8, a word's noise is the same at any rate.
    a, b = (np.sqrt((each[:, 1:] + 3 / 8) / each[:, :1].clip(1)) for each in (ours, theirs))
    # The mean of a chi-square, and two of its deviations.
    chance = DISPERSION / 4 * (a.shape[1] + 2 * np.sqrt(2 * a.shape[1]))
    own, other = (
        (each**2).sum(axis=1) - chance / counts[:, 0].clip(1) for each, counts in ((a, ours), (b, theirs))
    )
    return own[:, None] + other - 2 * times(a, b.T) if crossed else own + other - 2 * (a * b).sum(axis=1)


@dataclass
class GenreProfiles:
    """Counts of the commonest words in sampled texts, for judging genre."""

    counts: F64  # as in `Sides`
    writer: Rows  # numbered from 0, in order
    unit: float = 1  # of the gaps

    @classmethod
    def of(cls, counts: F64, writer: Rows) -> "GenreProfiles":
        """Sets the unit to 1, unless most of several writers are far from all the others."""
        order = np.argsort(writer, kind="stable")
        profiles = cls(counts[order], np.unique(writer[order], return_inverse=True)[1])
        gaps = profiles._by_writer(profiles.counts)
        gaps[np.arange(len(gaps)), profiles.writer] = np.inf
        if gaps.shape[1] >= FEWEST_WRITERS - 1:
            profiles.unit = max(1.0, float(np.median(gaps.min(axis=1))) / SAME_GENRE)
        return profiles

    @cached_property
    def coverage(self) -> float:
        """The share of a usual text that the commonest words make up."""
        return float(np.median(self.counts[:, 1:].sum(axis=1) / self.counts[:, 0]))

    def rivals(self, counts: F64) -> F64:
        """Gives the share of the writers but one who have a text like each of these."""
        alike = self._by_writer(counts) <= COMPARABLE_GENRE * self.unit
        return (alike.sum(axis=1) - 1).clip(0) / max(1, alike.shape[1] - 1)

    def _by_writer(self, counts: F64) -> F64:
        firsts = np.unique(self.writer, return_index=True)[1]
        return np.minimum.reduceat(genre_gaps(counts, self.counts), firsts, axis=1)
