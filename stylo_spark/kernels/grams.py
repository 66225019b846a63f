"""N-grams of symbols, each packed into 64 bits, and the counts of those that are kept."""

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import F32, I32, I64, U64, U, compiled
from stylo_spark.kernels.sums import cut_to
from stylo_spark.kernels.tokens import GOLDEN
from stylo_spark.kernels.vectors import lowest_bit

SLOTS_A_KEY = 16  # so that about one key in thirty finds its slot taken, and is dropped
COPIED_AT_ONCE = 8  # symbols. Few words are longer, and a loop of one length is the quickest.

SEEN = np.dtype([("key", "u8"), ("spread", "i4"), ("last", "i4")])  # The last passage is numbered from 1.

Orders = tuple[int, int]  # the shortest and the longest n-grams


def symbol_bits(orders: Orders) -> int:
    """How many bits of a key each symbol takes. No processor shifts by all 64."""
    return min(32, 64 // orders[1])


def gram_masks(orders: Orders) -> list[tuple[int, np.uint64]]:
    """Each length, and the bits of a window that are its n-gram."""
    return [(n, U(2 ** (symbol_bits(orders) * n) - 1)) for n in range(orders[0], orders[1] + 1)]


def gram_windows(units: I32, offsets: I64, starts: I64, symbols: I32, orders: Orders) -> tuple[U64, I64]:
    """For each symbol of each passage, the symbols that end with it; and the offsets of each passage's.

    Unit u is spelled symbols[starts[u] : starts[u + 1]]. No symbol may be 0.

    Reference:
        for passage in np.split(units, offsets[1:-1]):
            text = [int(s) for u in passage for s in symbols[starts[u] : starts[u + 1]]]
            yield [
                sum(symbol << symbol_bits(orders) * i for i, symbol in enumerate(text[end::-1])) % 2**64
                for end in range(len(text))
            ]
    """
    several, spare = bool((np.diff(starts) > 1).any()), np.zeros(COPIED_AT_ONCE, np.int32)
    text = np.empty((_spelled(units, starts) if several else len(units)) + len(spare), np.int32)
    _spell(units, offsets, starts, np.append(symbols, spare), several, text, bounds := np.zeros_like(offsets))
    _roll(text, bounds, U(symbol_bits(orders)), windows := np.empty(bounds[-1], U))
    return windows, bounds


@compiled
def _spelled(units: I32, starts: I64) -> int:
    size = 0
    for unit in units:
        size += starts[np.uint32(unit + 1)] - starts[np.uint32(unit)]
    return size


@compiled
def _spell(
    units: I32, offsets: I64, starts: I64, symbols: I32, several: bool, text: I32, bounds: I64
) -> None:
    """It copies past a unit's end, and the next unit writes over that."""
    used = U(0)
    for passage in range(len(offsets) - 1):
        for i in range(U(offsets[passage]), U(offsets[passage + 1])):
            start, stop = U(starts[np.uint32(units[i])]), U(starts[np.uint32(units[i] + 1)])
            text[used] = symbols[start]
            if several:
                for j in range(U(1), U(COPIED_AT_ONCE)):
                    text[used + j] = symbols[start + j]
                for j in range(U(COPIED_AT_ONCE), stop - start):
                    text[used + j] = symbols[start + j]
            used += stop - start
        bounds[passage + 1] = used


@compiled
def _roll(text: I32, bounds: I64, bits: np.uint64, windows: U64) -> None:
    for passage in range(len(bounds) - 1):
        window = U(0)
        for i in range(U(bounds[passage]), U(bounds[passage + 1])):
            windows[i] = window = window << bits | U(text[i])


def gram_spreads(windows: U64, bounds: I64, orders: Orders) -> tuple[U64, I32]:
    """Lists, in order, the n-grams that several passages have, and how many have each.

    Reference:
        keys = [
            np.unique(np.concatenate([passage[n - 1 :] & mask for n, mask in gram_masks(orders)]))
            for passage in np.split(windows, bounds[1:-1])
        ]
        keys, spreads = np.unique(np.concatenate(keys), return_counts=True)
        return keys[spreads > 1], spreads[spreads > 1]
    """
    found = []
    for n, mask in gram_masks(orders):
        table, passage = np.zeros(0, SEEN), 0
        while passage < len(bounds) - 1:
            # The table is kept small for the cache's sake, and grows when a passage might half fill it.
            seen = table[table["key"] > 0]
            table = np.zeros(
                2 ** int(4 * (len(seen) + bounds[passage + 1] - bounds[passage])).bit_length(), SEEN
            )
            passage = _spread(windows, bounds, passage, n, mask, seen, table)
        found.append(table[table["spread"] > 1])
    seen = np.concatenate(found)
    order = np.argsort(seen["key"])
    return seen["key"][order], seen["spread"][order]


@compiled
def _spread(
    windows: U64, bounds: I64, first: int, n: int, mask: np.uint64, seen: np.ndarray, table: np.ndarray
) -> int:
    """Fills the table with what was `seen`, and then passages from `first`. Gives the one it ended at."""
    for each in seen:
        table[_slot(table, each["key"])] = each
    used = len(seen)
    for passage in range(first, len(bounds) - 1):
        if 2 * (used + bounds[passage + 1] - bounds[passage]) > len(table):
            return passage
        for i in range(U(bounds[passage] + n - 1), U(bounds[passage + 1])):
            key = windows[i] & mask
            entry = table[_slot(table, key)]
            used += entry["key"] == 0
            entry["spread"] += entry["last"] != passage + 1
            entry["key"], entry["last"] = key, passage + 1
    return len(bounds) - 1


@compiled
def _slot(table: np.ndarray, key: np.uint64) -> np.uint64:
    slot = key * GOLDEN >> U(64 - lowest_bit(U(len(table))))
    while table[slot]["key"] != key and table[slot]["key"] != 0:
        slot = (slot + U(1)) & U(len(table) - 1)
    return slot


def slots_of(keys: U64, size: int) -> U64:
    """Places keys in the hash table of a view that keeps at most `size` of them."""
    return keys * GOLDEN >> U(64 - (SLOTS_A_KEY * size).bit_length())


def gram_table(kept: U64, size: int) -> np.ndarray:
    """Makes the hash table from a key's slot to its column. No two kept keys may share a slot."""
    # An empty slot may name any column, since the key will not match.
    table = np.zeros(2 ** (SLOTS_A_KEY * size).bit_length(), np.uint32)
    table[slots_of(kept, size)] = np.arange(len(kept))
    return table


def gram_profiles(
    windows: U64, bounds: I64, sizes: I64, orders: Orders, markers: tuple[U64, np.ndarray, F32], scales: F32
) -> tuple[csr_array, np.ndarray]:
    """Counts each text's kept n-grams, and sums its passages' unit vectors. Text i is sizes[i] passages.

    A passage's entry is the root of its count times the marker's weight. Sums are scaled to 16 bits.

    Reference:
        kept, _, weights = markers
        counts = np.zeros((len(bounds) - 1, len(kept)))
        for row, passage in zip(counts, np.split(windows, bounds[1:-1])):
            keys = np.concatenate([passage[n - 1 :] & mask for n, mask in gram_masks(orders)])
            row[:] = [(keys == key).sum() for key in kept]
        vectors = np.sqrt(counts) * weights
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
        for rows, scale in zip(np.split(np.arange(len(counts)), np.cumsum(sizes)[:-1]), scales):
            yield counts[rows].sum(axis=0), np.rint(vectors[rows].sum(axis=0) * scale)
    """
    width, masks = len(markers[0]), np.array([mask for _, mask in gram_masks(orders)])
    firsts = np.append(0, np.cumsum(sizes))
    room = int(np.minimum(np.diff(bounds[firsts]) * len(masks), width).sum()) + 1
    starts = np.zeros(len(firsts), np.int32)
    columns, counts, sums = (np.empty(room, kind) for kind in (np.int32, np.int32, np.int16))
    tallies = tuple(np.zeros(width + 1, kind) for kind in (np.int32,) * 3 + (np.float32,) * 2)
    texts, met = (windows, bounds, firsts, scales), np.zeros(width // 64 + 1, U)
    _profile(texts, orders[0], masks, markers, tallies, met, (starts, columns, counts, sums))
    cut_to(starts[-1], columns, counts, sums)
    return csr_array((counts, columns, starts), (len(sizes), width)), sums


@compiled
def _profile(
    texts: tuple, shortest: int, masks: U64, markers: tuple, tallies: tuple, met: U64, out: tuple
) -> None:
    (windows, bounds, firsts, scales), (kept, table, weights) = texts, markers
    tally, listed, total, entries, summed = tallies
    starts, columns, counts, sums = out
    shift, used = U(64 - lowest_bit(U(len(table)))), U(0)
    for text in range(len(scales)):
        for passage in range(firsts[text], firsts[text + 1]):
            distinct = U(0)
            for order in range(len(masks)):
                mask = masks[order]
                for i in range(U(bounds[passage] + shortest + order - 1), U(bounds[passage + 1])):
                    key = windows[i] & mask
                    column = table[key * GOLDEN >> shift]
                    # No branch: whether an n-gram is kept, or new, is too random to predict.
                    hit = kept[column] == key
                    listed[distinct] = column
                    distinct += U(hit & (tally[column] == 0))
                    tally[column] += hit
            square = 1e-18
            for k in range(distinct):
                entries[k] = np.sqrt(np.float32(tally[np.uint32(listed[k])])) * weights[np.uint32(listed[k])]
                square += entries[k] * entries[k]
            inverse = np.float32(1 / np.sqrt(square))
            for k in range(distinct):
                column = np.uint32(listed[k])
                total[column] += tally[column]
                summed[column] += entries[k] * inverse
                tally[column] = 0
                met[column >> U(6)] |= U(1) << (column & U(63))
        for word in range(len(met)):  # The bits give the columns in order.
            while met[word]:
                column = U(64 * word + lowest_bit(met[word]))
                met[word] &= met[word] - U(1)
                columns[used], counts[used] = column, total[column]
                sums[used] = np.rint(summed[column] * scales[text])
                total[column], summed[column] = 0, 0
                used += U(1)
        starts[text + 1] = used
