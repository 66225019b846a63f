"""N-grams of symbols, each packed into 64 bits, and the counts of those that are kept."""

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import I32, I64, U64, U, compiled
from stylo_spark.kernels.sums import empty_tally
from stylo_spark.kernels.tokens import GOLDEN

TABLE_BITS = 17  # a few thousand keys then seldom share a slot, and the table stays in the processor's cache
COPIED_AT_ONCE = 8  # symbols. Few words are longer, and a loop of one length is the quickest.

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


def slots_of(keys: U64) -> U64:
    return keys * GOLDEN >> U(64 - TABLE_BITS)


def gram_counts(windows: U64, bounds: I64, orders: Orders, kept: U64) -> tuple[csr_array, I64]:
    """Each passage's counts of the kept n-grams, and its number of all. No two kept keys may share a slot.

    Reference:
        for passage in np.split(windows, bounds[1:-1]):
            keys = np.concatenate([passage[n - 1 :] & mask for n, mask in gram_masks(orders)])
            yield [(keys == key).sum() for key in kept], len(keys)
    """
    width, (lengths, masks) = len(kept), map(np.array, zip(*gram_masks(orders), strict=True))
    totals = (np.diff(bounds)[:, None] - lengths + 1).clip(0).sum(axis=1)
    # An empty slot may name any column, since the key will not match. Adding 0 to the same one would queue.
    table = np.resize(np.arange(width, dtype=np.uint16), 2**TABLE_BITS)
    table[slots_of(kept)] = np.arange(width)
    columns, counts = np.empty((2, np.minimum(totals, width).sum() + 1), np.int32)
    starts, tally = np.zeros(len(bounds), np.int32), np.zeros(width, np.int32)
    _count(windows, bounds, orders[0], masks, table, kept, tally, starts, columns, counts)
    return csr_array((counts[: starts[-1]], columns[: starts[-1]], starts), (len(totals), width)), totals


@compiled
def _count(
    windows: U64,
    bounds: I64,
    shortest: int,
    masks: U64,
    table: np.ndarray,
    kept: U64,
    tally: I32,
    starts: I32,
    columns: I32,
    counts: I32,
) -> None:
    for passage in range(len(bounds) - 1):
        for order in range(len(masks)):
            mask = masks[order]
            for i in range(U(bounds[passage] + shortest + order - 1), U(bounds[passage + 1])):
                key = windows[i] & mask
                column = table[key * GOLDEN >> U(64 - TABLE_BITS)]
                # No branch: whether an n-gram is kept is too random to predict.
                tally[column] += kept[column] == key
        starts[passage + 1] = empty_tally(tally, U(starts[passage]), columns, counts)
