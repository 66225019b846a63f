"""The model of style, as a method: the most accurate one, which gives the verdicts.

Authors are compared in every block. Neighbours are found by words alone, which costs a twentieth as much. The
cosine of x and y is (x - c)ᵀ P (y - c) over their lengths. So only a query is multiplied by P, and the texts
that it is compared with stay sparse.
"""

import numpy as np

from stylo_spark.markers.views import WORDS
from stylo_spark.methods.distances.method import Method
from stylo_spark.methods.features.grams import vectors_of
from stylo_spark.methods.features.tally import Features, Rows, every_column
from stylo_spark.methods.search.pairs import Queries, Targets
from stylo_spark.methods.style.space import FOLDS

WORD_VECTORS = vectors_of(WORDS)


class Whitened(Method):
    """The whitened cosine. The profiles store each text's length in each fold."""

    name, families, folded, gives_verdicts = "whitened", (WORD_VECTORS,), True, True
    description = "Words, letters and punctuation, discounting what varies within one author's own work"

    def query_entries(self, words: Rows) -> float:
        return len(self.models.fitted.vocabulary())

    def queries(self, texts: Features, fold: int) -> Queries:
        whitening, vectors = self.models.fitted.style(fold).space.whitenings[WORDS], texts[WORD_VECTORS]
        pulls = whitening.pulls(vectors) / whitening.norms(vectors)[:, None]
        shifts = (pulls * whitening.centre).sum(axis=1)
        return Queries(every_column(pulls), np.ones(len(pulls)), shifts)

    def targets(self, texts: Features, fold: int) -> Targets:
        vectors = texts[WORD_VECTORS]
        assert vectors.norms is not None
        # Without labels, there is only the last fold.
        return Targets(vectors.rates(), np.zeros(len(vectors)), 1 / vectors.norms[:, fold - FOLDS - 1])
