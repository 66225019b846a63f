"""Burrows's Delta (2002) and Cosine Delta (Smith and Aldridge 2011), on the most frequent words' z-scores."""

from abc import abstractmethod
from copy import copy
from typing import Self

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import F64, Rows
from stylo_spark.kernels.held_out import held_out_sums
from stylo_spark.methods.distances.method import Comparison, Models
from stylo_spark.methods.distances.word_lists import WordListMethod
from stylo_spark.methods.features.tally import Features, Tally, every_column, row_sums, with_values
from stylo_spark.methods.features.vocabulary import TOKENS
from stylo_spark.methods.search.pairs import Queries, Targets, all_pairs, sparse
from stylo_spark.settings import Section, Settings

# Words that few texts have can drown the rest. Under 1,000, most corpora lose: see benchmarks/deltas.py.
WORDS_FOR_EACH_IN_USE = 1.5
FEWEST_COSINE_WORDS, MOST_COSINE_WORDS = 1000, 2000


class BurrowsOptions(Section):
    burrows_words: int = Field(500, ge=1)


class CosineOptions(Section):
    cosine_words: int | None = Field(None, ge=1)  # None follows the texts' length


def words_for(coverage: F64) -> int:
    """Chooses the size of Cosine Delta's word list from the fitted models, so it changes only with them."""
    in_use = coverage.sum()  # how many different words of the vocabulary the average text has
    return int(np.clip(round(WORDS_FOR_EACH_IN_USE * in_use, -2), FEWEST_COSINE_WORDS, MOST_COSINE_WORDS))


class _Delta(WordListMethod):
    families, section = (TOKENS,), "delta"

    def __init__(self, settings: Settings, models: Models) -> None:
        super().__init__(settings, models)
        (asked,) = self.options.model_dump().values()
        self._scaling, n_words = models.fitted.scaling(), max(1, models.fitted.vocabulary().n_words)
        self._coverage = np.broadcast_to(self._scaling.coverage, self._scaling.means.shape)[:n_words]
        self._choose(asked or words_for(self._coverage), 0)

    def with_words(self, most: int, culling: float) -> Self:
        variant = copy(self)
        variant._choose(most, culling)
        return variant

    def _choose(self, most: int, culling: float) -> None:
        self.columns, self.culling = np.flatnonzero(self._coverage >= culling)[:most], culling
        self._words = len(self.columns)
        # A culled word keeps its place, with a z-score of 0 in every text.
        self._inverse = np.zeros(self.columns.max(initial=0) + 1)
        self._inverse[self.columns] = self._scaling.inverse_deviations[self.columns]
        self._centre = self._scaling.means[: len(self._inverse)] * self._inverse

    def to_authors(self, given: Comparison) -> F64:
        # Both distances are the same either way round, and it is the texts that must stay sparse.
        queries, texts, held = self.queries(given.authors, 0), given.of_texts(self.targets), given.held
        distinct, slots = np.unique(held.authors, return_inverse=True)
        authors, works = given.authors[TOKENS][distinct], held.sums[TOKENS]
        sums = np.empty((len(held.texts), 3))
        held_out_sums(
            (sparse(texts.values), sparse(works.counts), authors.counts.astype(float).toarray()),
            (held.texts, held.works, slots, (authors.totals[slots] - works.totals).clip(1)),
            (self._inverse, self._centre, np.zeros((2, len(self._centre)))),
            queries.overlap,
            sums,
        )
        return held.put(all_pairs(queries, texts, by_target=True), self._from_sums(*sums.T))

    @abstractmethod
    def _from_sums(self, cross: F64, first: F64, second: F64) -> F64: ...

    def _scaled(self, texts: Features) -> csr_array:
        """z-scores plus the centre, which keeps them sparse."""
        rates = Tally(texts[TOKENS].counts[:, : len(self._inverse)], texts[TOKENS].totals).rates()
        return with_values(rates, rates.data * self._inverse[rates.indices])


class Burrows(_Delta):
    """The mean absolute difference, by way of |a - b| = a + b - 2 min(a, b)."""

    name, Options = "burrows", BurrowsOptions
    description = "Burrows's Delta: the mean gap between standardised rates of the commonest words"

    def queries(self, texts: Features, fold: int = 0) -> Queries:
        scaled = self._scaled(texts)
        return Queries(scaled, row_sums(scaled) / self._words, np.zeros(scaled.shape[0]), overlap=True)

    def targets(self, texts: Features, fold: int = 0) -> Targets:
        scaled = self._scaled(texts)
        return Targets(scaled, row_sums(scaled) / self._words, np.full(scaled.shape[0], 2 / self._words))

    def _from_sums(self, cross: F64, first: F64, second: F64) -> F64:
        return cross / self._words


class CosineDelta(_Delta):
    name, Options = "cosine-delta", CosineOptions
    description = "Cosine Delta: the angle between standardised rates of the commonest words"

    def query_entries(self, words: Rows) -> float:
        return len(self._inverse)

    def queries(self, texts: Features, fold: int = 0) -> Queries:
        scaled = self._scaled(texts)
        inverse = self._inverse_norms(scaled)
        unit = scaled.toarray()
        unit -= self._centre
        unit *= inverse[:, None]
        shifts = (scaled @ self._centre - (self._centre**2).sum()) * inverse
        return Queries(every_column(unit), np.ones(len(unit)), shifts)

    def targets(self, texts: Features, fold: int = 0) -> Targets:
        scaled = self._scaled(texts)
        return Targets(scaled, np.zeros(scaled.shape[0]), self._inverse_norms(scaled))

    def _inverse_norms(self, scaled: csr_array) -> F64:
        squares = row_sums(scaled, scaled.data**2) - 2 * (scaled @ self._centre) + (self._centre**2).sum()
        return _inverse_root(squares)

    def _from_sums(self, cross: F64, first: F64, second: F64) -> F64:
        return 1 - cross * _inverse_root(first) * _inverse_root(second)


def _inverse_root(squares: F64) -> F64:
    return np.where(squares > 1e-6, 1 / np.sqrt(squares.clip(1e-6)), 0)
