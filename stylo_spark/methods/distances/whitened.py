"""The cosine between whitened root rates: the most accurate method, which gives the verdicts.

With P the precision matrix and c the centre, the cosine of x and y is (x - c)ᵀ P (y - c) over their
lengths. So only a query is multiplied by P, and the texts that it is compared with stay sparse.
Authors are compared in every view. Neighbours are found by words alone, which costs a tenth as much.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.markers.characters import with_final_sigmas
from stylo_spark.methods.distances.method import Comparison, Cosines, VerdictMethod
from stylo_spark.methods.features.grams import OWN_WORDS, Space
from stylo_spark.methods.features.products import Tiled, given_products
from stylo_spark.methods.features.tally import Features, Rows, Tally
from stylo_spark.methods.features.vocabulary import ROOTS
from stylo_spark.methods.search.pairs import Queries, Targets, every_column

SHORTEST = 0.1  # a vector shorter than this is the centre itself, give or take rounding


class Whitened(VerdictMethod):
    name, families, folded = "whitened", (ROOTS,), True
    description = "Words, letters and punctuation, discounting what varies within one author's own work"

    @property
    def spaces(self) -> list[Space]:
        return self.models.fitted.spaces

    def centre(self, space: Space, fold: int) -> F64:
        return self.models.fitted.whitening_of(space.roots, fold).centre

    def markers(self, space: Space) -> list[str]:
        if space == OWN_WORDS:
            return list(map(with_final_sigmas, self.models.fitted.vocabulary().tokens.to_pylist()))
        return self.models.fitted.grams().markers[space.name]

    def query_entries(self, words: Rows) -> float:
        return len(self.models.fitted.vocabulary())

    def queries(self, texts: Features, fold: int) -> Queries:
        pulls, norms, shifts = self._projected(ROOTS, texts[ROOTS], fold)
        weights = every_column(pulls * _inverse(norms)[:, None])
        return Queries(weights, np.ones(len(norms)), shifts * _inverse(norms), dense=True)

    def targets(self, texts: Features, fold: int) -> Targets:
        roots = texts[ROOTS]
        return Targets(roots.rates(), np.zeros(len(roots)), _inverse(self._norms(ROOTS, roots, fold)))

    def compare(self, given: Comparison) -> dict[str, Cosines]:
        return {space.name: self._compare(space, given) for space in self.spaces}

    def _compare(self, space: Space, given: Comparison) -> Cosines:
        family, held = space.roots, given.held
        texts = self._projected(family, given.texts[family], given.fold)
        authors, cohort = given.authors[family], self.models.fitted.cohort(space.name)
        everyone = [authors, cohort] if cohort else [authors]
        author_norms = np.concatenate([self._norms(family, each, given.fold) for each in everyone])
        norms = np.tile(author_norms, (len(texts.norms), 1))
        means = given.of_authors(self, family, lambda: [each.rates() for each in everyone])
        along = texts.along_all(means)
        if len(held.texts):
            # The mean without a work is (mean - share * work) / (1 - share), which is linear in both.
            sums = held.sums[family]
            share = np.where(held.emptied, 0, sums.totals / authors.totals[held.authors])
            along_author = texts.along(means[0], *held.cells)
            if held.one_each and sums.same_as(given.texts[family]):
                work_norms, cross = texts.norms, along_author
            else:
                works = self._projected(family, sums, given.fold)
                work_norms, cross = works.norms, works.along(means[0], np.arange(len(sums)), held.authors)
            along_work = texts.along(sums.rates(), held.texts, held.works)
            along[held.cells] = (along_author - share[held.works] * along_work) / (1 - share[held.works])
            squares = author_norms[held.authors] ** 2 - 2 * share * cross + (share * work_norms) ** 2
            rest = np.sqrt(squares.clip(0)) / (1 - share)
            # Where the work is much of the author, that subtraction would magnify float32's rounding.
            large = np.flatnonzero(share > 0.25)
            rest[large] = self._norms(family, authors[held.authors[large]] - sums[large], given.fold)
            norms[held.cells] = rest[held.works]
        cosines = (along * _inverse(texts.norms)[:, None] * _inverse(norms)).clip(-1, 1)
        cosines[held.cells] = np.where(held.emptied[held.works], -np.inf, cosines[held.cells])
        return Cosines(cosines, norms, texts.norms, texts.pulls)

    def _projected(self, family: str, roots: Tally, fold: int) -> "_Projected":
        whitening, rates = self.models.fitted.whitening_of(family, fold), roots.rates()
        return _Projected(*whitening.project(rates), whitening.along_centre(rates))

    def _norms(self, family: str, roots: Tally, fold: int) -> F64:
        if roots.norms is None:
            return self.models.fitted.whitening_of(family, fold).norms(roots.rates())
        return roots.norms[:, fold]


class _Projected(NamedTuple):
    pulls: F32  # P (x - c) for each text x
    norms: F64
    shifts: F64  # (x - c)ᵀ P c

    def along(self, rates: csr_array, texts: Rows, partners: Rows) -> F64:
        """(x - c)ᵀ P (y - c), for text texts[i] and row partners[i]."""
        return given_products(self.pulls, rates, texts, partners) - self.shifts[texts]

    def along_all(self, blocks: list[csr_array]) -> F64:
        """The same for every text and every row, summed in float32."""
        tiled = Tiled(self.pulls.T)
        return np.hstack([tiled.times(rates).T for rates in blocks]) - self.shifts[:, None]


def _inverse(norms: F64) -> F64:
    return np.where(norms > SHORTEST, 1 / norms.clip(SHORTEST), 0)
