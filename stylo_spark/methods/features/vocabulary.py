"""The corpus's most widespread words, and texts' profiles over them. No labels and no English needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stylo_spark.kernels.bags import bags
from stylo_spark.kernels.sums import column_moments, root_sums
from stylo_spark.kernels.tokens import look_up
from stylo_spark.markers.characters import are_words
from stylo_spark.markers.ragged import starts_of
from stylo_spark.markers.streams import PassageCounts
from stylo_spark.methods.features.tally import Features, Tally, per_entry, with_values

# The two families of a profile. Unlike markers, they depend on the vocabulary that was fitted.
TOKENS, ROOTS = "tokens", "roots"
ROOT_UNIT = 1024  # square roots are kept as integers, so that their sums are exact


def spread_of(passages: PassageCounts, excluded: Sequence[str]) -> pa.Table:
    """For each word: the passages that have it, and its count."""
    tokens, whole = passages.vocabulary, passages.counts
    spread, counts = column_moments(whole)[:2].astype(np.int64, order="C")
    table = pa.table({"token": tokens, "spread": spread, "count": counts}).filter(
        (spread > 0) & are_words(tokens)
    )
    return table.filter(pc.invert(pc.is_in(table["token"], pa.array(excluded, pa.string()))))


def add_spreads(tables: Sequence[pa.Table]) -> pa.Table:
    grouped = pa.concat_tables(tables).group_by("token", use_threads=False)
    summed = grouped.aggregate([("spread", "sum"), ("count", "sum")])
    return pa.table({"token": summed["token"], "spread": summed["spread_sum"], "count": summed["count_sum"]})


def most_widespread(spreads: pa.Table, size: int) -> pa.Table:
    order = [("spread", "descending"), ("count", "descending"), ("token", "ascending")]
    return spreads.take(pc.select_k_unstable(spreads, size, order))


@dataclass
class Vocabulary:
    tokens: pa.Array  # words from the most frequent down. In models of version 1, punctuation follows.
    n_words: int
    rates: NDArray[np.float64]  # each token's share of the corpus

    @classmethod
    def of(cls, widespread: pa.Table, all_words: int) -> "Vocabulary":
        rows = widespread.sort_by([("count", "descending"), ("token", "ascending")])
        return cls(rows["token"].combine_chunks(), len(rows), rows["count"].to_numpy() / all_words)

    def __len__(self) -> int:
        return len(self.tokens)

    def count(self, passages: PassageCounts) -> Tally:
        """Our tokens' counts in each passage, out of all its words, and its punctuation if we have any."""
        columns = pc.index_in(passages.vocabulary, self.tokens).fill_null(len(self)).to_numpy()
        matrix, counted = passages.counts, are_words(passages.vocabulary) | (self.n_words < len(self))
        counts = bags(look_up(columns, matrix.indices), matrix.indptr, len(self), matrix.data)
        return Tally(counts, (matrix @ counted.astype(np.int64)).clip(1))

    def profile(self, passages: PassageCounts) -> Features:
        words = passages.counts @ are_words(passages.vocabulary).astype(np.int64)
        return profile(
            self.count(passages), passages.sizes, np.add.reduceat(words, starts_of(passages.sizes))
        )


def root_rates(passages: Tally) -> csr_array:
    """The square root makes a token's sampling noise the same whatever its rate."""
    rates = passages.counts.data.astype(np.float32)
    rates /= per_entry(passages.counts, passages.totals.astype(np.float32))
    return with_values(passages.counts, np.sqrt(rates, out=rates))


def profile(passages: Tally, sizes: NDArray[np.int64], words: NDArray[np.int64]) -> Features:
    """Text i is the next sizes[i] passages.

    `tokens` has its counts, out of its words. `roots` has the mean of its passages' root rates, weighted
    by the root of its length: a long book says more about its author than a short one, but it is still
    one subject and one narrator.
    """
    weights = np.rint(np.sqrt(words)).astype(np.int64).clip(1)
    counts, roots = root_sums(passages.counts, passages.totals, sizes, ROOT_UNIT, weights / sizes)
    return {
        TOKENS: Tally(counts, words.copy()),
        ROOTS: Tally(with_values(counts, roots), ROOT_UNIT * weights),
    }
