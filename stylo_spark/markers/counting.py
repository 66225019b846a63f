"""Everything that later stages need from a text, in one pass over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import I32, I64, U64
from stylo_spark.kernels.shingles import Shingles, shingles
from stylo_spark.kernels.tokens import select_words, token_hashes
from stylo_spark.markers.characters import IDEOGRAPH, WORD_CLASSES, character_classes
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.families.family import TokenStream
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.tokens import Tokenizer

# Raise this when a change to the tokenizer, a family or this file alters any count.
COUNTING_VERSION = 3

Cuts = Sequence[tuple[int, int]]  # ranges of word positions to leave out
END = 2**31  # a position past the end of any text


@dataclass
class Counts:
    words: NDArray[np.int64]  # (n_texts,)
    markers: dict[str, csr_array]  # family -> (n_texts, n_markers)
    tokens: NDArray[np.int32]  # these three are as in Streams
    forms: NDArray[np.uint8]
    lengths: NDArray[np.int64]
    shingles: Shingles


class TokenTraits(NamedTuple):
    """What each token of a vocabulary is."""

    is_word: NDArray[np.bool_]
    unspaced: I64  # 1 for a character of a script that has no spaces
    hashes: U64

    @classmethod
    def of(cls, tokens: list[str]) -> "TokenTraits":
        """Looks the tokens up."""
        kinds = character_classes()[np.array([ord(token[0]) for token in tokens], int)]
        return cls(np.isin(kinds, WORD_CLASSES), (kinds == IDEOGRAPH).astype(np.int64), token_hashes(tokens))


def words_of(tokens: I32, offsets: I64, traits: TokenTraits) -> tuple[I32, I64, Shingles]:
    """Keeps the words of some texts. Gives them, their offsets and their shingles."""
    words, bounds = np.empty(len(tokens) + 1, np.int32), np.zeros_like(offsets)
    unspaced = np.zeros(len(offsets) - 1, np.int64)
    select_words(tokens, offsets, traits.is_word, traits.unspaced, words, bounds, unspaced)
    words = words[: bounds[-1]]
    return words, bounds, shingles(words, bounds, traits.hashes, 2 * unspaced > np.diff(bounds))


class Counter:
    """Keep one for many texts: it learns each spelling once."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._tokenizer = Tokenizer()
        self._families = [family(lexicon) for family in FAMILIES.values()]
        self._traits = TokenTraits.of([])

    @property
    def vocabulary(self) -> list[str]:
        """The tokens that it has seen so far, in the order of their numbers."""
        return self._tokenizer.vocabulary

    def count(self, texts: Sequence[str], cuts: Sequence[Cuts] = ()) -> Counts:
        """Tokenizes the texts, leaves out the ranges in `cuts`, and counts markers and shingles."""
        tokens, forms, offsets = self._tokenizer.encode(texts)
        if new := self.vocabulary[len(self._traits.hashes) :]:
            self._traits = TokenTraits._make(map(np.append, self._traits, TokenTraits.of(new)))
        if any(cuts):
            kept = self._kept(tokens, offsets, cuts)
            tokens, forms, offsets = tokens[kept], forms[kept], np.append(0, np.cumsum(kept))[offsets]

        words, word_offsets, found = words_of(tokens, offsets, self._traits)
        streams = (
            TokenStream(self.vocabulary, tokens, offsets),
            TokenStream(self.vocabulary, words, word_offsets),
        )

        return Counts(
            words=np.diff(word_offsets),
            markers={family.name: family.count(*streams) for family in self._families},
            tokens=tokens,
            forms=forms.copy(),
            lengths=np.diff(offsets),
            shingles=found,
        )

    def streams(self, batches: Sequence[Counts]) -> Streams:
        """Joins the tokens of some batches that it has counted."""
        parts = zip(*((batch.tokens, batch.forms, batch.lengths) for batch in batches), strict=True)
        return Streams(pa.array(self.vocabulary, pa.string()), *map(np.concatenate, parts)).trimmed()

    def _kept(
        self, tokens: NDArray[np.int32], offsets: NDArray[np.int64], cuts: Sequence[Cuts]
    ) -> NDArray[np.bool_]:
        """Punctuation goes or stays with the word before it."""
        kept = []
        for text, ranges in zip(np.split(tokens, offsets[1:-1]), cuts, strict=True):
            word_starts = np.append(np.flatnonzero(self._traits.is_word[text]), len(text))
            word_starts[0] = 0
            keep = np.ones(len(text), bool)
            for start, stop in np.minimum(ranges, len(word_starts) - 1):
                keep[word_starts[start] : word_starts[stop]] = False
            kept.append(keep)
        return np.concatenate(kept)
