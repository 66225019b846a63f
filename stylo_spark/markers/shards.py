"""Stored counts. A shard holds the counts of some thousands of texts and never changes."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import I64
from stylo_spark.kernels.packing import from_bytes, to_bytes
from stylo_spark.kernels.shingles import Shingles
from stylo_spark.markers.counting import Counter, Counts, Cuts, TokenTraits, words_of
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.languages import languages_of
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.markers.ragged import Integers, starts_of
from stylo_spark.markers.streams import Streams
from stylo_spark.store.arrays import Arrays, array_groups, load_arrays, save_arrays
from stylo_spark.store.cache import KEY, Shelf, save_index, shard_url

BATCH_CHARACTERS = 2**19  # a batch's arrays stay in the processor's cache
SHARD_WORDS, SHARD_TEXTS = 12_000_000, 16_384
MOST_SPELLINGS = 1_000_000  # that a worker's counter remembers

PACKED = ("width", "sizes", "steps", "long_steps", "counts", "large_counts")
STREAMS = ("vocabulary", "tokens", "forms", "lengths")
INDEX = pa.schema({"key": KEY, "words": pa.int64(), "language": pa.string(), "digest": pa.uint64()}.items())


def pack_matrices(name: str, blocks: Sequence[csr_array]) -> Arrays:
    """The blocks, one below another, in about a byte a column and a byte a count."""
    width = max(block.shape[1] for block in blocks)
    sizes = np.concatenate([np.diff(block.indptr) for block in blocks], dtype=np.int32, casting="same_kind")
    steps = to_bytes(np.concatenate([block.indices for block in blocks]), steps=True)
    counts = to_bytes(np.concatenate([block.data for block in blocks]), steps=False)
    arrays = np.array([width]), sizes, *steps, *counts
    return {f"{name}.{part}": array for part, array in zip(PACKED, arrays, strict=True)}


def unpack_matrix(name: str, arrays: Arrays) -> csr_array:
    """Undoes `pack_matrices`. Up to format 5, columns and counts were stored as they are."""
    if f"{name}.columns" in arrays:
        width, sizes, columns, counts = (
            arrays[f"{name}.{part}"] for part in ("width", "sizes", "columns", "counts")
        )
        columns, counts = columns.astype(np.int32), counts.astype(np.int32)
    else:
        width, sizes, steps, long_steps, counts, large_counts = (arrays[f"{name}.{part}"] for part in PACKED)
        columns, counts = from_bytes(steps, long_steps, True), from_bytes(counts, large_counts, False)
    starts = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=starts[1:])
    return csr_array((counts, columns, starts), shape=(len(sizes), int(width[0])))


_counter = lru_cache(maxsize=1)(Counter)


class ShardWriter:
    """Counts texts, and stores their counts as shards in a folder of the cache."""

    def __init__(self, folder: str, lexicon: Lexicon) -> None:
        if len(_counter(lexicon).vocabulary) > MOST_SPELLINGS:
            _counter.cache_clear()
        self._folder, self._counter = folder, _counter(lexicon)
        self._texts: list[str] = []
        self._cuts: list[Cuts] = []
        self._keys: list[bytes] = []
        self._batches: list[Counts] = []
        self._characters = self._words = 0

    def add(self, key: bytes, text: str, cuts: Cuts = ()) -> None:
        """Queues a text to be counted, and writes a shard when there are enough."""
        self._keys.append(key)
        self._texts.append(text)
        self._cuts.append(cuts)
        self._characters += len(text)
        if self._characters >= BATCH_CHARACTERS or len(self._keys) >= SHARD_TEXTS:
            self._count()
            if self._words >= SHARD_WORDS or len(self._keys) >= SHARD_TEXTS:
                self.flush()

    def flush(self) -> None:
        """Counts the texts that are waiting, and writes their shard and its index."""
        self._count()
        if not self._keys:
            return
        url = shard_url(self._folder, self._keys)
        batches, streams = self._batches, self._counter.streams(self._batches)
        words = np.concatenate([batch.words for batch in batches])
        _save_shard(url, streams, words, [batch.markers for batch in batches])
        digests = np.concatenate([batch.shingles.digests for batch in batches])
        columns = self._keys, words, languages_of(streams), digests
        save_index(url, pa.table(list(columns), schema=INDEX))
        self._keys, self._batches, self._words = [], [], 0

    def _count(self) -> None:
        if self._texts:
            self._batches.append(self._counter.count(self._texts, self._cuts))
            self._words += int(self._batches[-1].words.sum())
            self._texts, self._cuts, self._characters = [], [], 0


def _save_shard(url: str, streams: Streams, words: I64, markers: Sequence[Mapping[str, csr_array]]) -> None:
    arrays = {
        "vocabulary": streams.vocabulary,
        "tokens": streams.tokens.astype(np.min_scalar_type(len(streams.vocabulary))),
        "forms": streams.forms,
        "lengths": streams.lengths,
        "length": words,
    }
    for family in FAMILIES:
        blocks = [batch[family] for batch in markers]
        arrays |= pack_matrices(family, blocks)
        arrays[f"{family}.totals"] = np.concatenate([block.sum(axis=1, dtype=np.int64) for block in blocks])
    save_arrays(url, arrays)


def shelf_at(folder: str) -> Shelf:
    """Describes a folder of the cache that holds shards of counts."""
    return Shelf(folder, INDEX, _merge_shards)


def _merge_shards(url: str, parts: Sequence[tuple[str, Integers]]) -> None:
    streams, words, markers = [], [], []
    for source, rows in parts:
        arrays = load_arrays(source)
        streams.append(_streams(arrays).take(rows).trimmed())
        words.append(arrays["length"][rows])
        markers.append({family: unpack_matrix(family, arrays)[rows] for family in FAMILIES})
    _save_shard(url, Streams.joined(streams), np.concatenate(words), markers)


@lru_cache(maxsize=1)
def load_streams(url: str) -> Streams:
    """Reads a shard's tokens. Format 1 has only each passage's counts, so its tokens come in no order."""
    if "tokens" in (arrays := load_arrays(url, [*STREAMS, "quarters", "passages"])):
        return _streams(arrays)
    quarters = unpack_matrix("quarters", arrays)
    tokens, sizes = np.repeat(quarters.indices, quarters.data), quarters.sum(axis=1)
    order = np.lexsort(
        (np.random.default_rng(0).random(len(tokens)), np.repeat(np.arange(len(sizes)), sizes))
    )
    lengths = np.add.reduceat(sizes, starts_of(4 * arrays["passages"].astype(np.int64)))
    return Streams(arrays["vocabulary"], tokens[order], np.zeros(len(tokens), np.uint8), lengths)


def _streams(arrays: Arrays) -> Streams:
    return Streams(
        arrays["vocabulary"], arrays["tokens"].astype(np.int32), arrays["forms"], arrays["lengths"]
    )


def load_shingles(url: str) -> Shingles:
    """Makes the shingles of a shard's texts. Format 1 has no words in order, but has the sparse sample."""
    if "tokens" not in array_groups(url):
        arrays = load_arrays(url, ["shingles"])
        return Shingles(*(arrays[f"shingles.{field}"] for field in Shingles._fields))
    texts = load_streams(url)
    offsets = np.append(0, np.cumsum(texts.lengths))
    return words_of(texts.tokens, offsets, TokenTraits.of(texts.vocabulary.to_pylist()))[2]
