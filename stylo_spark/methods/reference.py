"""Other writers, who lend a small corpus how authors vary between works and how near strangers come."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from stylo_spark.kernels.compiled import F64
from stylo_spark.markers.streams import Streams
from stylo_spark.methods.directions import Directions, Lent
from stylo_spark.methods.features.grams import WORDS, Grams
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.features.vocabulary import root_rates
from stylo_spark.methods.verdicts.kinds import Kinds
from stylo_spark.methods.verification.population import Population
from stylo_spark.methods.whitening import sum_by
from stylo_spark.store.arrays import Arrays

FEWEST_AUTHORS = 5
# A corpus is comparable if this share of its authors could pass for the reference's.
USUAL_AUTHORS = 0.75


@dataclass
class Reference:
    grams: Grams
    views: dict[str, Lent]
    kinds: Kinds
    population: Population | None  # None if its writers give too few pairs of works

    def pack(self) -> Arrays:
        arrays = self.grams.pack() | self.kinds.pack() | (self.population.pack() if self.population else {})
        for view, lent in self.views.items():
            arrays |= {f"{view}.{name}": values for name, values in vars(lent.directions).items()}
            arrays[f"{view}.authors"] = lent.authors.astype(np.float16)
        return arrays

    @classmethod
    def unpack(cls, arrays: Arrays) -> "Reference":
        grams = Grams.unpack(arrays)
        views = {
            view: Lent(Directions.unpack(arrays, view), arrays[f"{view}.authors"].astype(float))
            for view in grams.keys
        }
        return cls(grams, views, Kinds.unpack(arrays), Population.unpack(arrays))

    def keeping(self, authors: NDArray[np.bool_]) -> "Reference":
        kinds = self.kinds[authors[self.kinds.author]]
        views = {view: lent._replace(authors=lent.authors[authors]) for view, lent in self.views.items()}
        return replace(self, views=views, kinds=replace(kinds, author=(np.cumsum(authors) - 1)[kinds.author]))

    def suited_to(self, passages: Streams, authors: Rows) -> "Reference | None":
        """Without its authors who seem to be the corpus's own. None if the corpus is of another sort.

        It is of another sort if its authors lie farther out than ours do, or resemble each other more.
        """
        model = self.views[WORDS].directions
        ours = model.whitened(self.views[WORDS].authors)
        our_norms = np.linalg.norm(ours, axis=1)
        ours /= our_norms[:, None]
        theirs, norms = self._directions(passages, authors)
        nearest, their_nearest = _nearest(ours), _nearest(theirs)
        usual = (norms <= our_norms.max()) & (their_nearest <= np.quantile(nearest, 0.9))
        strangers = (ours @ theirs.T).max(axis=1) <= nearest.max()
        return (
            self.keeping(strangers)
            if usual.mean() >= USUAL_AUTHORS and strangers.sum() >= FEWEST_AUTHORS
            else None
        )

    def _directions(self, passages: Streams, authors: Rows) -> tuple[F64, F64]:
        """Each author's, and its length. That comes from two halves of the passages, whose noise cancels."""
        roots, order = root_rates(self.grams.count(WORDS, passages)), np.argsort(authors, kind="stable")
        half = np.empty(len(authors), np.int64)
        half[order] = np.arange(len(authors)) % 2
        names, sums, sizes = sum_by(roots, 2 * authors.astype(np.int64) + half)
        halves = self.views[WORDS].directions.whitened(sums.toarray() / sizes[:, None])
        owners, half_of = np.unique(names // 2, return_index=True)
        # An author of one passage has it as both halves.
        first, last = halves[half_of], halves[np.searchsorted(names // 2, owners, "right") - 1]
        # Where noise is nearly all that there is, the product may even be negative.
        squares = np.maximum((first * last).sum(axis=1), ((first + last) ** 2).sum(axis=1) / 16)
        return (first + last) / 2 / np.sqrt(squares)[:, None], np.sqrt(squares)


def _nearest(directions: F64) -> F64:
    """Each author's highest cosine with another."""
    return (directions @ directions.T - np.diag(np.full(len(directions), np.inf))).max(axis=1)
