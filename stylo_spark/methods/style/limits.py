"""The one place that holds a ratio back, or declines it, for what the trials cannot show."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.style.calibration import Calibration
from stylo_spark.methods.style.constants import FOREIGN_SHARE, MODERN, OTHER_GENRE, OUT_OF_GENRE, SAME_GENRE
from stylo_spark.methods.style.genres import genre_gaps
from stylo_spark.methods.style.population import Population
from stylo_spark.methods.style.space import Pairs, Sides

Mask = NDArray[np.bool_]


@dataclass
class Ratios:
    """Likelihood ratios of some pairs: one person wrote both sides, against two of the population did."""

    scores: F64  # how alike the sides are, on the scale of a cosine; -inf where there is no known side
    logs: F64  # natural logarithms, as far as the trials go
    floors: F64  # what is added to a ratio, since the known side lacks the questioned one's genre
    doubles: F64  # the chance that a stranger writes just like the known side, which no trial would show
    printed: Mask  # only the punctuation speaks for one writer, and the words say otherwise
    unlike: Mask  # The population is not of the sides' language or period, so there is no ratio.

    def log10(self) -> F64:
        """Gives each ratio's common logarithm within all its limits, or NaN where it is declined."""
        ratios = np.exp(self.logs)
        declined = self.unlike | (self.doubles == 1) | np.isinf(self.scores)
        return np.log10(np.where(declined, np.nan, (ratios + self.floors) / (1 + self.doubles * ratios)))

    def at(self, cells: tuple) -> "Ratios":
        """Picks some pairs."""
        return Ratios(*(getattr(self, field.name)[cells] for field in fields(self)))

    def put(self, cells: tuple, others: "Ratios") -> None:
        """Replaces some pairs."""
        for field in fields(self):
            getattr(self, field.name)[cells] = getattr(others, field.name)

    def without(self, gone: Mask) -> "Ratios":
        """Gives the same ratios, as if these known sides did not exist."""
        scores, logs = (np.where(gone, -np.inf, each) for each in (self.scores, self.logs))
        return Ratios(scores, logs, self.floors * ~gone, self.doubles, self.printed, self.unlike)


def limited(
    pairs: Pairs,
    sides: tuple[Sides, Sides],
    whole: Calibration,
    by_words: Calibration,
    population: Population,
) -> Ratios:
    """Calibrates some pairs of sides, and applies every limit."""
    (questioned, known), genres = sides, population.genres
    crossed = pairs.cosines.ndim == 3
    down = np.s_[:, None] if crossed else np.s_[:]
    # With no labels there were no trials, and each work stands for a writer.
    works = whole.works or population.writers
    strangers = works * max(1, population.writers - 1)

    # A printer may have set the punctuation. It counts for no more than one stranger in all that were tried.
    words = by_words.log_ratios(pairs.by_words())
    punctuation = whole.log_ratios(pairs) - words
    logs = words + _within(punctuation, strangers, strangers)
    scores = whole.scores(logs)
    printed = (punctuation > np.log(strangers)) & (words < 0) & (words + punctuation > 0)

    # A ratio fades as a side gets shorter than any trial, and as the pair gets more modern than old books.
    trust = (2 - (questioned.modernity[down] + known.modernity) / MODERN).clip(0, 1)
    familiar = [
        side.counts[:, 1:].sum(axis=1) / side.words >= FOREIGN_SHARE * genres.coverage for side in sides
    ]
    trust *= familiar[0][down] & familiar[1]
    unlike = trust == 0
    trust *= np.minimum(1, np.minimum(questioned.words[down], known.words) / whole.least[0])
    # n trials cannot show that anything is rarer than one in n.
    logs = _within(logs * trust.clip(1e-6), works + 1, strangers)

    gaps = genre_gaps(questioned.counts, known.counts, crossed) / genres.unit
    floors = OUT_OF_GENRE * ((gaps - SAME_GENRE) / (OTHER_GENRE - SAME_GENRE)).clip(0, 1)
    # Only writers of the text's genre show how near a stranger may come. Each pair of writers is one try.
    tries = population.writers * (population.writers - 1) * genres.rivals(questioned.counts)
    doubles = np.zeros_like(logs) + (1 / (1 + tries))[down]
    return Ratios(scores, logs, floors, doubles, printed, unlike)


def _within(logs: F64, lowest: float, highest: float) -> F64:
    """Bends log ratios, so that they stay between 1 / lowest and highest."""
    ratios = np.exp(logs.clip(-500, 500))
    return np.log((ratios + 1 / lowest) / (1 + ratios / highest))
