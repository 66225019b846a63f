"""Cuts work into tasks."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Item = TypeVar("Item")


def runs_of(costs: np.ndarray, largest: float, partitions: int) -> list[NDArray[np.int64]]:
    """Consecutive indices in runs of like cost, about `largest` at most.

    There are whole waves of `partitions` runs where there can be, so that no core waits on a last one.
    """
    if not len(costs):
        return []
    ends = np.cumsum(costs, dtype=float)
    count = partitions * max(1, int(np.ceil(ends[-1] / largest / partitions)))
    run = ((ends - costs / 2) * count // max(ends[-1], 1)).clip(max=count - 1)
    return np.split(np.arange(len(costs)), np.flatnonzero(np.diff(run)) + 1)


def batches_of(items: Sequence[Item], costs: ArrayLike, largest: float, partitions: int) -> list[list[Item]]:
    """Divides the items as `runs_of` divides their costs."""
    return [[items[i] for i in run] for run in runs_of(np.asarray(costs), largest, partitions)]
