"""Sparse count matrices from runs of token numbers."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import I32, I64, U, compiled
from stylo_spark.kernels.sums import cut_to


def bags(items: I32, offsets: NDArray[np.integer], width: int, weights: I32 | None = None) -> csr_array:
    """Counts the items between each two offsets, or sums their positive weights. Leaves out item `width`.

    A row lists its columns in order of first appearance, which depends on that text alone.

    Reference:
        weights = np.ones_like(items) if weights is None else weights
        runs = map(slice, offsets[:-1], offsets[1:])
        return [np.bincount(items[run], weights[run], minlength=width)[:width] for run in runs]
    """
    offsets = offsets.astype(np.int64)
    room = int(np.minimum(np.diff(offsets), width).sum()) + 1
    columns, counts = np.empty(room, np.int32), np.empty(room, np.int32)
    starts = np.zeros(len(offsets), np.int32 if room < 2**31 else np.int64)
    _fill(items, weights, offsets, np.zeros(width + 1, np.int32), starts, columns, counts)
    return csr_array((*cut_to(starts[-1], counts, columns), starts), shape=(len(offsets) - 1, width))


@compiled
def _fill(
    items: I32, weights: I32 | None, offsets: I64, tally: I32, starts: I32, columns: I32, counts: I32
) -> None:
    used = U(0)
    for row in range(len(offsets) - 1):
        first = used
        tally[-1] = 1  # never new, so never listed
        for i in range(U(offsets[row]), U(offsets[row + 1])):
            # No branch: whether a token is new to the row is too random to predict.
            item = np.uint32(items[i])
            columns[used] = item
            used += U(tally[item] == 0)
            tally[item] += 1 if weights is None else weights[i]
        for j in range(first, used):
            counts[j] = tally[np.uint32(columns[j])]
            tally[np.uint32(columns[j])] = 0
        starts[row + 1] = used
