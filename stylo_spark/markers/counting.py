"""Everything that later stages need from a text, in one pass over it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stylo_spark.kernels.shingles import Shingles, shingles
from stylo_spark.kernels.tokens import select_words, token_hashes
from stylo_spark.markers.characters import IDEOGRAPH, WORD_CLASSES, character_classes
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.families.family import TokenStream
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.tokens import Tokenizer

# Raise this when a change to the tokenizer, a family or this file alters any count.
COUNTING_VERSION = 2

# English prose and verse have 8% or more of these, and other languages next to none.
ENGLISH_SIGNS = frozenset({"the", "and", "of", "to", "that", "with", "it", "you", "this", "not", "his", "my"})
ENGLISH_SHARE = 0.06  # of its words, for a text to pass as English

UNSPACED = 2**32  # one sum counts both: English signs below this, and characters of unspaced scripts above

Cuts = Sequence[tuple[int, int]]  # ranges of word positions to leave out
END = 2**31  # a position past the end of any text


@dataclass
class Counts:
    words: NDArray[np.int64]  # (n_texts,)
    english: NDArray[np.int64]  # (n_texts,) how many of the words are ENGLISH_SIGNS
    markers: dict[str, csr_array]  # family -> (n_texts, n_markers)
    tokens: NDArray[np.int32]  # these three are as in Streams
    forms: NDArray[np.uint8]
    lengths: NDArray[np.int64]
    shingles: Shingles


class Counter:
    """Keep one for many texts: it learns each spelling once."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._tokenizer = Tokenizer()
        self._families = [family(lexicon) for family in FAMILIES.values()]
        # By token number.
        self._is_word, self._traits = np.zeros(0, bool), np.zeros(0, np.int64)
        self._hash = np.zeros(0, np.uint64)

    @property
    def vocabulary(self) -> list[str]:
        """The tokens that it has seen so far, in the order of their numbers."""
        return self._tokenizer.vocabulary

    def count(self, texts: Sequence[str], cuts: Sequence[Cuts] = ()) -> Counts:
        """Tokenizes the texts, leaves out the ranges in `cuts`, and counts markers and shingles."""
        tokens, forms, offsets = self._tokenizer.encode(texts)
        self._learn(self.vocabulary[len(self._hash) :])
        if any(cuts):
            kept = self._kept(tokens, offsets, cuts)
            tokens, forms, offsets = tokens[kept], forms[kept], np.append(0, np.cumsum(kept))[offsets]

        words, word_offsets = np.empty(len(tokens) + 1, np.int32), np.zeros_like(offsets)
        traits = np.zeros(len(texts), np.int64)
        select_words(tokens, offsets, self._is_word, self._traits, words, word_offsets, traits)
        unspaced, english = divmod(traits, UNSPACED)
        words = words[: word_offsets[-1]]

        streams = (
            TokenStream(self.vocabulary, tokens, offsets),
            TokenStream(self.vocabulary, words, word_offsets),
        )

        return Counts(
            words=np.diff(word_offsets),
            english=english,
            markers={family.name: family.count(*streams) for family in self._families},
            tokens=tokens,
            forms=forms.copy(),
            lengths=np.diff(offsets),
            shingles=shingles(words, word_offsets, self._hash, 2 * unspaced > np.diff(word_offsets)),
        )

    def streams(self, batches: Sequence[Counts]) -> Streams:
        """Joins the tokens of some batches that it has counted."""
        parts = zip(*((batch.tokens, batch.forms, batch.lengths) for batch in batches), strict=True)
        return Streams(pa.array(self.vocabulary, pa.string()), *map(np.concatenate, parts)).trimmed()

    def _learn(self, new: list[str]) -> None:
        if not new:
            return
        self._hash = np.append(self._hash, token_hashes(new))
        kinds = character_classes()[[ord(token[0]) for token in new]]
        english = np.array([token in ENGLISH_SIGNS for token in new])
        self._is_word = np.append(self._is_word, np.isin(kinds, WORD_CLASSES))
        self._traits = np.append(self._traits, english + UNSPACED * (kinds == IDEOGRAPH))

    def _kept(
        self, tokens: NDArray[np.int32], offsets: NDArray[np.int64], cuts: Sequence[Cuts]
    ) -> NDArray[np.bool_]:
        """Punctuation goes or stays with the word before it."""
        kept = []
        for text, ranges in zip(np.split(tokens, offsets[1:-1]), cuts, strict=True):
            word_starts = np.append(np.flatnonzero(self._is_word[text]), len(text))
            word_starts[0] = 0
            keep = np.ones(len(text), bool)
            for start, stop in np.minimum(ranges, len(word_starts) - 1):
                keep[word_starts[start] : word_starts[stop]] = False
            kept.append(keep)
        return np.concatenate(kept)


def mostly_english(english: NDArray[np.int64], words: NDArray[np.int64]) -> bool:
    """Whether at least half of some texts are English, given these two of their counts."""
    return bool(np.mean(english >= ENGLISH_SHARE * words) >= 0.5)
