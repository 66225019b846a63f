"""The n-grams that each view keeps, and texts' profiles over them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stylo_spark.kernels.compiled import I32, U64
from stylo_spark.kernels.grams import gram_counts, gram_masks, slots_of
from stylo_spark.kernels.tokens import look_up
from stylo_spark.markers.ragged import distinct, starts_of
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.views import VIEWS
from stylo_spark.markers.views.letters import Words
from stylo_spark.markers.views.view import OTHER_WORD, Alphabet, Spelling
from stylo_spark.methods.features.tally import Features, Tally, stack
from stylo_spark.methods.features.vocabulary import ROOTS, TOKENS, profile
from stylo_spark.store.arrays import Arrays

WORDS = Words.name
# Of one text. Beyond this, what is left to learn is what sets its work apart, which no more text removes.
MOST_PASSAGES = 32
PASSAGES_FOR_KEYS = 500
PASSAGES_AT_ONCE = 128  # their n-grams stay in the processor's cache


def roots_of(view: str) -> str:
    return f"{view}-roots"


def counts_of(view: str) -> str:
    return f"{view}-counts"


# Each view's two families. They are far larger than a short text's tokens, so only long texts' are stored.
VIEW_OF = {family(view): view for view in VIEWS for family in (roots_of, counts_of)}


class Space(NamedTuple):
    """One view, as a method compares texts in it."""

    name: str
    roots: str  # the families
    counts: str


OWN_WORDS = Space(WORDS, ROOTS, TOKENS)


@dataclass
class Grams:
    words: pa.Array  # from the most frequent down
    excluded: pa.Array
    keys: dict[str, U64]  # by view, from the most widespread down
    _last: tuple[pa.Array, I32, dict[str, Spelling]] | None = field(
        default=None, init=False, compare=False, repr=False
    )

    def pack(self) -> Arrays:
        keys = {f"keys.{view}": keys for view, keys in self.keys.items()}
        return {"words": self.words, "excluded": self.excluded, **keys}

    @classmethod
    def unpack(cls, arrays: Arrays) -> "Grams":
        keys = {view: arrays[f"keys.{view}"] for view in VIEWS if f"keys.{view}" in arrays}
        return cls(arrays["words"], arrays["excluded"], keys)

    @cached_property
    def markers(self) -> dict[str, list[str]]:
        words = self.words.to_pylist()
        return {
            view: [VIEWS[view].marker(key, words) for key in keys.tolist()]
            for view, keys in self.keys.items()
        }

    def alphabet(self, texts: Streams) -> Alphabet:
        return Alphabet.of(texts.vocabulary, self.words, self.excluded)

    def most_widespread(self, view: str, passages: Streams, size: int) -> U64:
        n = len(passages.lengths)
        passages = passages.take(np.arange(0, n, -(-n // PASSAGES_FOR_KEYS)))
        windows, bounds = VIEWS[view].windows(passages, VIEWS[view].spelling(self.alphabet(passages)))
        once = [
            distinct(each[n - 1 :] & mask)
            for each in np.split(windows, bounds[1:-1])
            for n, mask in gram_masks(VIEWS[view].orders)
        ]
        found, spread = np.unique(np.concatenate(once), return_counts=True)
        order = np.argsort(-spread, kind="stable")
        # An n-gram of one passage cannot link two texts, and "any other word" is no marker.
        ranked = found[order[(spread[order] > 1) & (found[order] != OTHER_WORD)]][: 2 * size]
        kept = ranked[np.sort(np.unique(slots_of(ranked), return_index=True)[1])][:size]
        return kept if len(kept) else np.array([OTHER_WORD], np.uint64)

    def count(self, view: str, passages: Streams) -> Tally:
        """Each passage's kept n-grams, out of all that it has."""
        spelling, n = VIEWS[view].spelling(self.alphabet(passages)), len(passages.lengths)
        batches = passages.batches(np.append(np.arange(0, max(1, n), PASSAGES_AT_ONCE), n))
        return stack([{view: self._count(view, few, spelling)} for few in batches])[view]

    def profile(self, texts: Streams, views: Sequence[str] | None = None) -> Features:
        """As `vocabulary.profile` gives, for each view, from a sample of each text's passages."""
        passages, sizes = texts.sample(MOST_PASSAGES)
        starts, (is_word, spellings) = starts_of(sizes), self._spelled(passages)
        firsts = np.unique(starts // PASSAGES_AT_ONCE, return_index=True)[1]
        batches = passages.batches(np.append(starts[firsts], sizes.sum()))
        blocks = []
        for few, counts in zip(batches, np.split(sizes, firsts[1:]), strict=True):
            ends = np.cumsum(few.lengths)[np.cumsum(counts) - 1]
            by_text = np.split(look_up(is_word, few.tokens), ends[:-1])
            words = np.array([np.count_nonzero(text) for text in by_text]).clip(1)
            block: Features = {}
            for view in views or self.keys:
                found = profile(self._count(view, few, spellings[view]), counts, words)
                block |= {roots_of(view): found[ROOTS], counts_of(view): found[TOKENS]}
            blocks.append(block)
        return stack(blocks)

    def _spelled(self, texts: Streams) -> tuple[I32, dict[str, Spelling]]:
        """Which tokens are words, and each view's spelling. A shard's texts come with one vocabulary."""
        last = self._last
        if not last or last[0] is not texts.vocabulary:
            alphabet = self.alphabet(texts)
            spellings = {view: VIEWS[view].spelling(alphabet) for view in self.keys}
            last = self._last = texts.vocabulary, alphabet.is_word.astype(np.int32), spellings
        return last[1:]

    def _count(self, view: str, passages: Streams, spelling: Spelling) -> Tally:
        windows, bounds = VIEWS[view].windows(passages, spelling)
        return Tally(*gram_counts(windows, bounds, VIEWS[view].orders, self.keys[view]))
