"""The corpus's most widespread words, which the Deltas compare. No labels and no English needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stylo_spark.kernels.bags import bags
from stylo_spark.kernels.sums import column_moments
from stylo_spark.kernels.tokens import look_up
from stylo_spark.markers.characters import are_words
from stylo_spark.markers.streams import Streams, passages_in
from stylo_spark.methods.features.tally import Tally

TOKENS = "tokens"  # the family of their counts. Unlike markers, it depends on the vocabulary that was fitted.


def spread_of(texts: Streams, excluded: Sequence[str]) -> pa.Table:
    """Counts each word's occurrences, and the passages that have it."""
    tokens, whole = texts.vocabulary, texts.counts(passages_in(texts.lengths))
    spread, counts = column_moments(whole)[:2].astype(np.int64, order="C")
    table = pa.table({"token": tokens, "spread": spread, "count": counts})
    table = table.filter((spread > 0) & are_words(tokens))
    return table.filter(pc.invert(pc.is_in(table["token"], pa.array(excluded, pa.string()))))


def add_spreads(tables: Sequence[pa.Table]) -> pa.Table:
    """Adds up tables from `spread_of`, word by word."""
    grouped = pa.concat_tables(tables).group_by("token", use_threads=False)
    summed = grouped.aggregate([("spread", "sum"), ("count", "sum")])
    return pa.table({"token": summed["token"], "spread": summed["spread_sum"], "count": summed["count_sum"]})


def top_words(spreads: pa.Table, size: int) -> pa.Table:
    """Keeps the `size` words that most passages have."""
    order = [("spread", "descending"), ("count", "descending"), ("token", "ascending")]
    return spreads.take(pc.select_k_unstable(spreads, size, order))


@dataclass
class Vocabulary:
    tokens: pa.Array  # words from the most frequent down. In models of version 1, punctuation follows.
    n_words: int
    rates: NDArray[np.float64]  # each token's share of the corpus

    @classmethod
    def of(cls, widespread: pa.Table, all_words: int) -> "Vocabulary":
        """Orders the chosen words by frequency, and gives each its share of `all_words`."""
        rows = widespread.sort_by([("count", "descending"), ("token", "ascending")])
        return cls(rows["token"].combine_chunks(), len(rows), rows["count"].to_numpy() / all_words)

    def __len__(self) -> int:
        return len(self.tokens)

    def count(self, texts: Streams) -> Tally:
        """Counts our words in each text, out of all its words."""
        columns = pc.index_in(texts.vocabulary, self.tokens).fill_null(len(self)).to_numpy()
        offsets = np.append(0, np.cumsum(texts.lengths))
        counts = bags(look_up(columns, texts.tokens), offsets, len(self))
        counts.sort_indices()
        words = bags(look_up((~are_words(texts.vocabulary)).astype(np.int32), texts.tokens), offsets, 1)
        return Tally(counts, words.sum(axis=1, dtype=np.int64))
