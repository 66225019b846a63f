"""Index arithmetic for rows of unequal length that lie end to end: row i is the next sizes[i] items."""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer]


def starts_of(sizes: Integers) -> NDArray[np.int64]:
    """The index of each row's first item."""
    return np.cumsum(sizes, dtype=np.int64) - sizes


def places_within(sizes: Integers) -> NDArray[np.int64]:
    """Each item's place in its own row."""
    return np.arange(sizes.sum(), dtype=np.int64) - np.repeat(starts_of(sizes), sizes)


def spans(sizes: Integers, rows: Integers) -> NDArray[np.int64]:
    """The indices of the items of `rows`."""
    return np.repeat(starts_of(sizes)[rows], sizes[rows]) + places_within(sizes[rows])


def equal_parts(sizes: Integers, parts: Integers) -> NDArray[np.int64]:
    """The bounds (parts.sum() + 1) that cut row i into parts[i] nearly equal runs."""
    row = np.repeat(np.arange(len(sizes)), parts)
    return np.append(starts_of(sizes)[row] + sizes[row] * places_within(parts) // parts[row], sizes.sum())


def groups(keys: np.ndarray) -> list[NDArray[np.int64]]:
    """The indices that have each distinct key, in order of key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1) if len(keys) else []


def turns(keys: np.ndarray) -> NDArray[np.int64]:
    """How many times each key has occurred before."""
    ordered, turn = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    turn[ordered] = np.arange(len(keys)) - np.searchsorted(keys[ordered], keys[ordered])
    return turn
