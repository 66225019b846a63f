"""Texts as their tokens in order, from which every count of the fitted models is made."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from stylo_spark.kernels.bags import bags
from stylo_spark.kernels.compiled import I32, I64, U8
from stylo_spark.kernels.tokens import look_up
from stylo_spark.markers.ragged import Integers, equal_parts, places_within, starts_of

PASSAGE_TOKENS = 1200
TOKENS_A_WORD = 1.2  # in English prose, with its punctuation


def passages_in(lengths: Integers, size: int = PASSAGE_TOKENS) -> I64:
    """Says into how many passages texts of these lengths are cut: at least one each."""
    return np.maximum(1, (lengths.astype(np.int64) + size // 2) // size)


class Streams(NamedTuple):
    vocabulary: pa.Array
    tokens: I32  # of all the texts, end to end
    forms: U8  # each token's case and spacing
    lengths: I64  # (n_texts,) in tokens

    def stretches(self, texts: Integers, starts: Integers, lengths: Integers) -> "Streams":
        """Cuts a stretch of tokens from each of these texts, to be a text of its own."""
        firsts = (starts_of(self.lengths)[texts] + starts).tolist()
        parts = [
            slice(0),
            *(slice(first, first + n) for first, n in zip(firsts, lengths.tolist(), strict=True)),
        ]
        tokens = np.concatenate([self.tokens[part] for part in parts])
        forms = np.concatenate([self.forms[part] for part in parts])
        return Streams(self.vocabulary, tokens, forms, lengths.astype(np.int64))

    def take(self, rows: Integers) -> "Streams":
        """Selects some of the texts."""
        if np.array_equal(rows, np.arange(len(self.lengths))):
            return self
        return self.stretches(rows, np.zeros_like(rows), self.lengths[rows])

    def whole(self) -> "Streams":
        """The texts end to end, as one."""
        return self._replace(lengths=self.lengths.sum(keepdims=True))

    def joined_in(self, sizes: Integers) -> "Streams":
        """Makes one text of the first sizes[0], another of the next sizes[1], and so on."""
        return self._replace(lengths=np.add.reduceat(self.lengths, starts_of(sizes)))

    def joined_by(self, group: Integers) -> "Streams":
        """Puts each group's texts end to end, as one."""
        lengths = np.bincount(np.unique(group, return_inverse=True)[1], self.lengths).astype(np.int64)
        return self.take(np.argsort(group, kind="stable"))._replace(lengths=lengths)

    def batches(self, bounds: Integers) -> Iterator["Streams"]:
        """Texts bounds[i] to bounds[i + 1], for each i, without copying."""
        offsets = np.append(0, np.cumsum(self.lengths))
        for first, last in pairwise(bounds.tolist()):
            part = slice(offsets[first], offsets[last])
            yield Streams(self.vocabulary, self.tokens[part], self.forms[part], self.lengths[first:last])

    def sample(self, most: int, size: int = PASSAGE_TOKENS) -> tuple["Streams", I64]:
        """Up to `most` passages at even steps through each text, and how many each text has given."""
        sizes = passages_in(self.lengths, size)
        taken = np.minimum(sizes, most)
        text = np.repeat(np.arange(len(sizes)), taken)
        nth = (2 * places_within(taken) + 1) * sizes[text] // (2 * taken[text])
        start, stop = (self.lengths[text] * n // sizes[text] for n in (nth, nth + 1))
        if sizes.max(initial=0) <= most:
            return self._replace(lengths=stop - start), taken
        return self.stretches(text, start, stop - start), taken

    def counts(self, sizes: I64) -> csr_array:
        """Counts every token in each passage, when the texts are cut into so many each."""
        return bags(self.tokens, equal_parts(self.lengths, sizes), len(self.vocabulary))

    def trimmed(self) -> "Streams":
        """Drops from the vocabulary the tokens that do not occur."""
        used = self.whole().counts(np.ones(1, int)).toarray()[0] > 0
        if used.all():
            return self
        tokens = look_up(np.cumsum(used, dtype=np.int32) - 1, self.tokens)
        return self._replace(vocabulary=self.vocabulary.filter(used), tokens=tokens)

    @classmethod
    def joined(cls, parts: Sequence["Streams"]) -> "Streams":
        """Concatenates streams, and merges their vocabularies."""
        if len(parts) == 1:
            return parts[0]
        vocabulary = pa.concat_arrays([part.vocabulary for part in parts]).unique()
        tokens = [look_up(pc.index_in(part.vocabulary, vocabulary).to_numpy(), part.tokens) for part in parts]
        forms, lengths = zip(*((part.forms, part.lengths) for part in parts), strict=True)
        return cls(vocabulary, np.concatenate(tokens), np.concatenate(forms), np.concatenate(lengths))
