"""Which writers have written anything of a text's language and genre: a play, a novel, a treatise.

Genres differ most in the commonest words, before any whitening. The measure is the same in every language.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import pdist

from stylo_spark.kernels.compiled import F64
from stylo_spark.markers.ragged import starts_of
from stylo_spark.methods.features.products import times
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.style.constants import (
    COMPARABLE_GENRE,
    DISPERSION,
    FAR_APART,
    GENRE_AXES,
    ORDINARY,
    SAME_GENRE,
)

ROOT_VARIANCE = DISPERSION / 4  # of the root of a word's count, at any rate (Anscombe)


def genre_gaps(ours: F64, theirs: F64, crossed: bool = True) -> F64:
    """Measures squared distances between root rates, less what chance could give. Both are `Sides.counts`."""
    a, b = _roots(ours), _roots(theirs)
    # The mean of a chi-square, and two of its deviations.
    chance = ROOT_VARIANCE * (a.shape[1] + 2 * np.sqrt(2 * a.shape[1]))
    own, other = (
        (each**2).sum(axis=1) - chance / counts[:, 0].clip(1) for each, counts in ((a, ours), (b, theirs))
    )
    return own[:, None] + other - 2 * times(a, b.T) if crossed else own + other - 2 * (a * b).sum(axis=1)


@dataclass
class GenreProfiles:
    """Counts of the commonest words in sampled texts, for judging genre."""

    counts: F64  # as in `Sides`
    writer: Rows
    language: Rows

    @cached_property
    def unit(self) -> float:
        """Of the gaps. It is 1, unless most texts are far from those of all other writers."""
        gaps = np.where(self.writer[:, None] == self.writer, np.inf, genre_gaps(self.counts, self.counts))
        several = len(np.unique(self.writer)) > GENRE_AXES + 1  # Fewer may each have a genre of their own.
        return max(1.0, float(np.median(gaps.min(axis=1))) / SAME_GENRE) if several else 1

    def rivals(self, counts: F64, language: Rows) -> F64:
        """Gives the share of the writers but one for whom each of these texts would be ordinary."""
        axes, means, languages, variances, noise = self._writers
        # Short texts show their genre on the main axes alone, and long ones in every word.
        order = np.argsort(self._owner, kind="stable")
        gaps = np.minimum.reduceat(
            genre_gaps(counts, self.counts[order]), starts_of(np.bincount(self._owner)), axis=1
        )
        spread = variances + (ROOT_VARIANCE / counts[:, :1].clip(1) - noise).clip(0)
        squares = ((times(_roots(counts), axes)[:, None] - means) ** 2 / spread[:, None]).sum(axis=-1)
        alike = (
            (squares <= ORDINARY) & (gaps <= COMPARABLE_GENRE * self.unit) & (language[:, None] == languages)
        )
        return (alike.sum(axis=1) - 1).clip(0) / max(1, len(np.unique(self.writer)) - 1)

    @cached_property
    def _owner(self) -> Rows:
        """Numbers each text's writer, anew for each language."""
        return np.unique([self.writer, self.language], axis=1, return_inverse=True)[1].ravel()

    @cached_property
    def _writers(self) -> tuple[F64, F64, Rows, F64, float]:
        """The main axes, each writer's mean in each language, the variances round them, and chance's part."""
        owner, sizes = self._owner, np.bincount(self._owner)
        languages = self.language[np.unique(owner, return_index=True)[1]]
        roots, mass = _roots(self.counts), 1 / sizes[owner]  # Every writer counts alike.

        def means_by(group: Rows) -> F64:
            members = (np.arange(group.max() + 1)[:, None] == group) * mass
            return members @ roots / members.sum(axis=1, keepdims=True).clip(1e-9)

        apart, means = roots - means_by(self.language)[self.language], means_by(owner)
        axes = np.linalg.eigh((apart.T * mass) @ apart).eigenvectors[:, -GENRE_AXES:]
        own = (roots - means[owner]) @ axes
        variances, turn = np.linalg.eigh((own.T * mass) @ own / max(1e-9, (1 - 1 / sizes).sum()))
        noise = ROOT_VARIANCE * np.average(1 / self.counts[:, 0], weights=mass)
        # Long texts vary so little that mere style would pass for genre.
        means, variances = means @ axes @ turn, variances.clip(2 * SAME_GENRE / ORDINARY)
        # So it would where most writers are far apart.
        pairs = pdist(means / np.sqrt(variances), "sqeuclidean")[pdist(languages[:, None]) == 0]
        usual = np.quantile(pairs, 0.5, method="lower") if len(pairs) else 0
        return axes @ turn, means, languages, variances * max(1, FAR_APART * usual / ORDINARY), noise


def _roots(counts: F64) -> F64:
    return np.sqrt((counts[:, 1:] + 3 / 8) / counts[:, :1].clip(1))
