"""The other writers, against whom a likeness is weighed: a corpus's own, a reference's, or both."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.markers.views import WORDS
from stylo_spark.methods.features.grams import LANGUAGES, Grams, counts_of, vectors_of
from stylo_spark.methods.features.products import Quantised
from stylo_spark.methods.features.tally import Features, Tally
from stylo_spark.methods.style.genres import GenreProfiles

COHORT = 64  # The nearest fifth of so many writers is steady, and they cost a third of what the axes do.


@dataclass
class Population:
    """How many writers there are, and some of them."""

    writers: int
    works: int  # of the corpus's writers who have two or more
    centres: dict[str, F32]  # by block
    cohort: dict[str, Quantised]  # by block: (d, n_cohort) from the centre to each member's mean
    sizes: np.ndarray  # (2, n_cohort) each member's totals, of vectors and of words
    genres: GenreProfiles
    rates: dict[str, F64]  # by view: each shown marker's occurrences in 1,000 words

    def members(self, grams: Grams) -> Features:
        """Gives the cohort's sums again, to within their rounding. They have no words, and every language."""
        (weights, words), shown = self.sizes, len(grams.views[WORDS].names)
        found = {
            counts_of(WORDS): Tally(csr_array((len(words), shown), dtype=np.int64), words),
            LANGUAGES: Tally(csr_array(np.ones((len(words), len(grams.languages) + 1), np.int64)), words),
        }
        for block in grams.vectored:
            sums = (self.cohort[block].dense().T + self.centres[block]) * weights[:, None]
            found[vectors_of(block)] = Tally(csr_array(np.rint(sums).astype(np.int64)), weights)
        return found
