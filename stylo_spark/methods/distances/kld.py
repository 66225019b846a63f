"""Relative entropy between Dirichlet-smoothed models (Zhao and Zobel 2007, equations 1 and 2).

A model is (count + mu * background) / (total + mu), whose logarithm is

    log(mu * background) - log(total + mu) + log(1 + count / (mu * background))

Only the last term depends on both the text and the marker, and it is zero wherever the count is.
"""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, hstack

from stylo_spark.kernels.compiled import F64, Rows
from stylo_spark.kernels.held_out import log_likelihoods
from stylo_spark.methods.distances.method import Comparison, Models, OneClassMethod
from stylo_spark.methods.features.tally import Features, Tally, every_column, row_sums, with_values
from stylo_spark.methods.search.pairs import Queries, Targets, all_pairs, sparse
from stylo_spark.settings import Section, Settings

# Function words are the paper's best markers, and pairs' divergences run twice as large as theirs.
MIXTURE = {"words": 0.6, "tags": 0.2, "pairs": 0.2}


class KldOptions(Section):
    mu: float = Field(1000 * math.sqrt(10), gt=0)
    smooth_query: bool = False


class _Kld(OneClassMethod):
    """Relative entropy on one family."""

    section, Options = "kld", KldOptions

    def __init__(self, settings: Settings, models: Models) -> None:
        super().__init__(settings, models)
        (self._family,) = self.families
        self._background = models.background[self._family]
        self._mu, self._smooth_query = self.options.mu, self.options.smooth_query
        self._prior = self._mu * self._background

    def query_entries(self, words: Rows) -> float:
        markers = len(self._background)
        return markers if self._smooth_query else min(markers, super().query_entries(words))

    def queries(self, texts: Features, fold: int = 0) -> Queries:
        rates = self._rates(texts)
        offsets = row_sums(rates, rates.data * np.log2(rates.data / self._prior[rates.indices]))
        return Queries(rates, offsets, np.zeros(len(offsets)))

    def targets(self, texts: Features, fold: int = 0) -> Targets:
        tally = texts[self._family]
        values = np.log2(1 + tally.counts.data / self._prior[tally.counts.indices])
        offsets = np.log2(tally.totals + self._mu)
        return Targets(with_values(tally.counts, values), offsets, np.ones(len(tally)))

    def to_authors(self, given: Comparison) -> F64:
        queries = given.of_texts(self.queries)
        held_out = self._to_claims(queries, given, None, *given.held.cells)
        return given.held.put(all_pairs(queries, self.targets(given.authors)), held_out)

    def to_everyone_else(self, given: Comparison, everyone: Features, texts: Rows, claimed: Rows) -> F64:
        return self._to_claims(given.of_texts(self.queries), given, everyone[self._family], texts, claimed)

    def _rates(self, texts: Features) -> csr_array:
        tally = texts[self._family]
        if self._smooth_query:
            return every_column((tally.counts.toarray() + self._prior) / (tally.totals[:, None] + self._mu))
        if tally.totals.all():
            return tally.rates()
        # A text with no marker at all is the background, as it would be under any smoothing.
        counts, empty = tally.rates(), np.flatnonzero(tally.totals == 0)
        width, at = counts.shape[1], np.repeat(counts.indptr[empty], counts.shape[1])
        starts = counts.indptr + width * np.append(0, np.cumsum(tally.totals == 0))
        columns = np.insert(counts.indices, at, np.tile(np.arange(width), len(empty)))
        values = np.insert(counts.data, at, np.tile(self._background, len(empty)))
        return csr_array((values, columns, starts), shape=counts.shape)

    def _to_claims(
        self, queries: Queries, given: Comparison, everyone: Tally | None, texts: Rows, claimed: Rows
    ) -> F64:
        """The distance from each claimed author or, given everyone's sum, from all the others."""
        authors, held = given.authors[self._family], given.held.sums[self._family]
        order, sign = np.argsort(claimed, kind="stable"), -1 if everyone else 1
        counts = everyone.counts.toarray()[0].astype(float) if everyone else np.zeros(len(self._prior))
        totals = (everyone.totals if everyone else 0) + sign * authors.totals + self._mu
        held_starts = np.searchsorted(given.held.texts, np.arange(len(queries) + 1))
        likelihoods = np.empty(len(texts))
        log_likelihoods(
            sparse(queries.weights),
            (texts[order].astype(np.int64), claimed[order].astype(np.int64)),
            (sparse(authors.counts), totals, self._prior),
            sparse(held.counts),
            (held_starts, given.held.works, given.held.authors.astype(np.int64), held.totals),
            bool(everyone),
            counts,
            likelihoods,
        )
        return queries.offsets[texts] - likelihoods[np.argsort(order)]


class KldWords(_Kld):
    name, families = "kld-words", ("words",)
    description = "Zhao and Zobel's relative entropy on function words"


class KldTags(_Kld):
    name, families = "kld-tags", ("tags",)
    description = "Relative entropy on parts of speech"


class KldPairs(_Kld):
    name, families = "kld-pairs", ("pairs",)
    description = "Relative entropy on pairs of parts of speech"


class KldMixed(OneClassMethod):
    name, families = "kld-mixed", tuple(MIXTURE)
    description = "Relative entropy on function words, parts of speech and their pairs, combined"
    section, Options = "kld", KldOptions

    def __init__(self, settings: Settings, models: Models) -> None:
        super().__init__(settings, models)
        parts = (kind(settings, models) for kind in (KldWords, KldTags, KldPairs))
        self._parts = [(MIXTURE[part.families[0]], part) for part in parts]

    @property
    def parts(self) -> Sequence[tuple[float, _Kld]]:
        return self._parts

    def query_entries(self, words: Rows) -> float:
        return max(part.query_entries(words) for _, part in self._parts)

    def queries(self, texts: Features, fold: int = 0) -> Queries:
        each = [(weight, part.queries(texts)) for weight, part in self._parts]
        weights = hstack([weight * queries.weights for weight, queries in each], format="csr")
        offsets = np.sum([weight * queries.offsets for weight, queries in each], axis=0)
        return Queries(weights, offsets, np.zeros(len(offsets)))

    def targets(self, texts: Features, fold: int = 0) -> Targets:
        each = [(weight, part.targets(texts)) for weight, part in self._parts]
        values = hstack([targets.values for _, targets in each], format="csr")
        offsets = np.sum([weight * targets.offsets for weight, targets in each], axis=0)
        return Targets(values, offsets, np.ones(len(offsets)))

    def to_everyone_else(self, given: Comparison, everyone: Features, texts: Rows, claimed: Rows) -> F64:
        each = [w * part.to_everyone_else(given, everyone, texts, claimed) for w, part in self._parts]
        return np.sum(each, axis=0)
