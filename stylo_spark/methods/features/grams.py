"""The n-grams that each view keeps, and texts as sparse vectors over them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack

from stylo_spark.cores import on_cores
from stylo_spark.kernels.compiled import F32, I64, U64
from stylo_spark.kernels.grams import (
    gram_profiles,
    gram_spreads,
    gram_table,
    gram_windows,
    slots_of,
    symbol_bits,
)
from stylo_spark.markers.languages import languages_of
from stylo_spark.markers.ragged import starts_of
from stylo_spark.markers.streams import PASSAGE_TOKENS, Streams
from stylo_spark.markers.views import (
    BLOCKS,
    MASK,
    SUBJECT,
    VIEWS,
    Characters,
    Phrases,
    Spelling,
    Units,
    View,
    Words,
)
from stylo_spark.methods.features.tally import Features, Tally, stack, with_values

# Of one text. Beyond this, what is left to learn is what sets its work apart, which no more text removes.
MOST_PASSAGES = 32
USUAL_LENGTHS, SHORTEST_PASSAGE = 3, 400  # A passage is so many times the median text, in tokens.
SHOWN_MARKERS = 3000  # of each view: the most widespread, whose rates a reader can check
# Vectors are kept as integers, so that their sums are exact. An entry is about 40, and at most this times the
# root of the words in MOST_PASSAGES, which fits in 16 bits.
VECTOR_UNIT = 128
TOKENS_AT_ONCE, TOKENS_FOR_CHOOSING = 400_000, 2_000_000
# Half as many markers cost a point among 3,000 posts, and gain one among 70 essays.
GROWTH_POWER, MOST_GROWTH = 0.3, 1.5
UNKNOWN = 1  # the number of any symbol outside the alphabet, whose own numbers follow
LANGUAGES = "languages-counts"  # the family of words in each of `Grams.languages`, and then in any other
VIEWS_OF = BLOCKS | {SUBJECT: (SUBJECT,)}  # The subject has a vector too, but is no evidence of a hand.


def vectors_of(block: str) -> str:
    """Names the family of a block's vectors. A row's total is its weight, and its rates are its mean."""
    return f"{block}-vectors"


def counts_of(view: str) -> str:
    """Names the family of the plain counts of a view's first markers. A row's total is its words."""
    return f"{view}-counts"


def shown_views(block: str) -> list[str]:
    """Names the views of a block that evidence is taken from. Phrases would repeat words and frames."""
    return [view for view in BLOCKS[block] if view != Phrases.name]


def families_of(blocks: Sequence[str]) -> list[str]:
    """Names all the families of a model that has these blocks."""
    common = [vectors_of(SUBJECT), LANGUAGES] if blocks else []
    return [family for family, block in BLOCK_OF.items() if block in blocks] + common


BLOCK_OF = {
    family: block for block in BLOCKS for family in (vectors_of(block), *map(counts_of, shown_views(block)))
} | {vectors_of(SUBJECT): SUBJECT}


@dataclass
class Markers:
    """One view's n-grams, from the most widespread down."""

    view: str
    alphabet: pa.Array
    keys: U64
    weights: F32
    room: int  # for so many keys in their hash table

    @classmethod
    def choose(cls, view: View, units: Units, size: int) -> "Markers":
        """Keeps the n-grams that most passages have."""
        spelling = view.spell(units)
        uses = np.repeat(np.bincount(units.stream, minlength=len(units.tokens)), np.diff(spelling.starts))
        table = pa.table({"symbol": spelling.symbols, "uses": uses}).filter(pc.field("symbol") != MASK)
        table = table.group_by("symbol", use_threads=False).aggregate([("uses", "sum")])
        ranked = table.sort_by([("uses_sum", "descending"), ("symbol", "ascending")])["symbol"]
        alphabet = ranked.combine_chunks()[: view.alphabet]
        windows, bounds = _windows(view, alphabet, spelling, units)
        # An n-gram of one passage cannot link two texts.
        (keys, spread), passages = gram_spreads(windows, bounds, view.orders), len(bounds) - 1
        order = np.flatnonzero(spread <= max(2, view.widest * passages))
        order = order[view.masks | ~(_symbols(view, keys[order]) == UNKNOWN).any(axis=1)]
        order = order[np.argsort(-spread[order], kind="stable")][: 2 * size]
        order = order[np.sort(np.unique(slots_of(keys[order], size), return_index=True)[1])][:size]
        # With no marker there would be no column. No n-gram has the key 0.
        keys, spread = keys[order], spread[order]
        if not len(order):
            keys, spread = np.zeros(1, np.uint64), np.ones(1, int)
        # A stored model must hold no word but those of its markers.
        used = np.isin(np.arange(len(alphabet)) + UNKNOWN + 1, _symbols(view, keys))
        alphabet = pc.if_else(used, alphabet, "")[: np.flatnonzero(np.append(True, used))[-1]]
        weights = (1 - np.log(spread / passages)) ** view.rarity_power
        return cls(view.name, alphabet, keys, weights.astype(np.float32), size)

    @cached_property
    def names(self) -> list[str]:
        """The markers that may be shown, written for a person to read."""
        return self.named(slice(SHOWN_MARKERS))

    def named(self, columns: slice | I64) -> list[str]:
        """Writes some of the markers."""
        view, alphabet = VIEWS[self.view], ["", MASK, *self.alphabet.to_pylist()]
        spelled = _symbols(view, self.keys[columns]).tolist()
        return [view.show([alphabet[symbol] for symbol in symbols if symbol]) for symbols in spelled]

    def profile(self, units: Units, sizes: I64, scales: F32) -> tuple[csr_array, csr_array]:
        """Gives each text's counts and scaled sum of vectors. Text i is sizes[i] passages of `units`."""
        view = VIEWS[self.view]
        windows = _windows(view, self.alphabet, view.spell(units), units)
        counts, sums = gram_profiles(*windows, sizes, view.orders, self._lookup, scales)
        return counts, with_values(counts, sums)

    @cached_property
    def _lookup(self) -> tuple[U64, np.ndarray, F32]:
        return self.keys.copy(), gram_table(self.keys, self.room), self.weights.copy()


class _Batch(NamedTuple):
    """Some texts that are profiled together."""

    units: Units
    sizes: I64  # each text's passages
    words: I64


@dataclass
class Grams:
    """The markers of every view, and what is left out of a text before they are counted."""

    views: dict[str, Markers]
    excluded: pa.Array
    punctuation: bool
    passage_tokens: int  # A longer text is cut up, or its length alone would set it apart from the others.
    languages: pa.Array  # of the texts that the markers were chosen from; NULL if unknown

    @classmethod
    def choose(
        cls,
        texts: Streams,
        blocks: Sequence[str],
        vocabulary: int,
        excluded: Sequence[str],
        punctuation: bool,
        languages: pa.Array | None = None,
    ) -> "Grams":
        """Chooses the markers from some of the passages. More texts can support more of them."""
        usual = int(np.clip(USUAL_LENGTHS * np.median(texts.lengths), SHORTEST_PASSAGE, PASSAGE_TOKENS))
        passages, left_out = _passages(texts, usual)[0], pa.array(excluded, pa.string())
        step = -(-int(passages.lengths.sum()) // TOKENS_FOR_CHOOSING)
        units = Units.of(passages.take(np.arange(0, len(passages.lengths), step)), left_out, punctuation)
        growth = min(MOST_GROWTH, (len(texts.lengths) / 1000) ** GROWTH_POWER)
        views = (VIEWS[view] for block in (*blocks, SUBJECT) for view in VIEWS_OF[block])
        sizes = {view: int(view.size * growth**view.grows * vocabulary / Words.size) + 1 for view in views}
        chosen = {
            each.view: each for each in on_cores(lambda view: Markers.choose(view, units, sizes[view]), sizes)
        }
        return cls(chosen, left_out, punctuation, usual, languages_of(texts, languages).unique().sort())

    @property
    def blocks(self) -> list[str]:
        """The blocks whose views it has."""
        return [block for block, views in BLOCKS.items() if views[0] in self.views]

    @property
    def vectored(self) -> list[str]:
        """All that a text has a vector for: the blocks, and then the subject."""
        return [*self.blocks, SUBJECT]

    @property
    def compared(self) -> list[str]:
        """The families that a comparison needs."""
        return [*map(vectors_of, self.vectored), counts_of(Words.name), LANGUAGES]

    def only(self, blocks: Sequence[str]) -> "Grams":
        """Keeps the views of these blocks."""
        kept = (view for block in (*blocks, SUBJECT) for view in VIEWS_OF[block])
        return replace(self, views={view: self.views[view] for view in kept})

    @property
    def shown(self) -> list[tuple[str, str, slice]]:
        """Each view that has plain counts, after its block, and where those markers are in the block."""
        found = []
        for block in self.blocks:
            widths = np.array([len(self.views[view].keys) for view in BLOCKS[block]])
            for view, start, width in zip(BLOCKS[block], starts_of(widths), widths, strict=True):
                if view in shown_views(block):
                    found.append((block, view, slice(start, start + min(SHOWN_MARKERS, width))))
        return found

    def is_subject(self, marker: str, view: str) -> bool:
        """Tells whether a marker, as it is shown, is one of the uncommon words that measure the subject."""
        return view != Characters.name and marker in self._subject_words

    @cached_property
    def _subject_words(self) -> frozenset[str]:
        return frozenset(self.views[SUBJECT].names)

    def profile(
        self, texts: Streams, families: Sequence[str] | None = None, languages: pa.Array | None = None
    ) -> Features:
        """Gives each text's row of these families, by default all, from a sample of its passages.

        It saves time to give the texts' `languages`, as far as they are known.
        """
        families = families or families_of(self.blocks)
        passages, sizes = _passages(texts, self.passage_tokens)
        starts = starts_of(sizes)
        firsts = np.unique(starts_of(passages.lengths)[starts] // TOKENS_AT_ONCE, return_index=True)[1]
        parts = passages.batches(np.append(starts[firsts], sizes.sum()))
        batches = on_cores(self._batch, zip(parts, np.split(sizes, firsts[1:]), strict=True))
        found: Features = {}
        # Stacking copies, so the blocks take turns.
        for block in dict.fromkeys(BLOCK_OF[family] for family in families if family in BLOCK_OF):
            found |= stack(on_cores(partial(self._profile, block, families), batches))
        if LANGUAGES in families:
            n, words = len(self.languages), np.concatenate([batch.words for batch in batches])
            spoken = pc.index_in(languages_of(texts, languages), self.languages).fill_null(n).to_numpy()
            cells = np.arange(len(words)), spoken
            found[LANGUAGES] = Tally(csr_array((words, cells), (len(words), n + 1), np.int32), words)
        return {family: found[family] for family in families}

    def _batch(self, texts: tuple[Streams, I64]) -> _Batch:
        units, sizes = Units.of(texts[0], self.excluded, self.punctuation), texts[1]
        so_far = np.append(0, np.cumsum(units.is_word[units.stream]))
        return _Batch(units, sizes, np.diff(so_far[units.offsets[np.append(0, np.cumsum(sizes))]]).clip(1))

    def _profile(self, block: str, families: Sequence[str], batch: _Batch) -> Features:
        units, sizes, words = batch
        # A long book says more about its author than a short one, but it is one subject and one narrator.
        weights = VECTOR_UNIT * np.rint(np.sqrt(words)).astype(np.int64)
        scales = (weights / sizes).astype(np.float32)
        views = {view: self.views[view].profile(units, sizes, scales) for view in VIEWS_OF[block]}
        found = {vectors_of(block): Tally(hstack([sums for _, sums in views.values()], "csr"), weights)}
        for view in (view for view in views if counts_of(view) in families):
            found[counts_of(view)] = Tally(views[view][0][:, :SHOWN_MARKERS], words)
        return found


def _passages(texts: Streams, size: int) -> tuple[Streams, I64]:
    return texts.sample(MOST_PASSAGES * PASSAGE_TOKENS // size, size)


def _windows(view: View, alphabet: pa.Array, spelling: Spelling, units: Units) -> tuple[U64, I64]:
    symbols = pc.index_in(spelling.symbols, alphabet).fill_null(-1).to_numpy() + np.int32(UNKNOWN + 1)
    return gram_windows(units.stream, units.offsets, spelling.starts, symbols, view.orders)


def _symbols(view: View, keys: U64) -> np.ndarray:
    """(n_keys, longest order): each key's symbols in order, after zeros if it is shorter."""
    bits = symbol_bits(view.orders)
    return keys[:, None] >> (bits * np.arange(view.orders[1], dtype=np.uint64)[::-1]) & np.uint64(2**bits - 1)
