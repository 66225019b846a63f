"""Integers in a byte each, with the few that do not fit set aside. Bytes compress well, and soon."""

import numpy as np

from stylo_spark.kernels.compiled import U8, U, compiled

ASIDE = 255


def to_bytes(values: np.ndarray, steps: bool) -> tuple[U8, np.ndarray]:
    """Packs the values or, with `steps`, the step to each from the last.

    Reference:
        given = np.diff(values, prepend=0) if steps else values
        fits = (given >= 0) & (given < 255)
        return np.where(fits, given, 255), given[~fits]
    """
    small, large = np.empty(len(values), np.uint8), np.empty(len(values) + 1, values.dtype)
    large = large[: _split(values, steps, small, large)]
    bounds = large.min(initial=0), large.max(initial=0)
    return small, large.astype(next(kind for kind in "hiq" if all(np.array(bounds).astype(kind) == bounds)))


def from_bytes(small: U8, large: np.ndarray, steps: bool) -> np.ndarray:
    """Undoes `to_bytes`.

    Reference:
        given = small.astype(int)
        given[small == 255] = large
        return np.cumsum(given) if steps else given
    """
    values = np.empty(len(small), np.promote_types(large.dtype, np.int32))
    _join(small, np.append(large, 0).astype(values.dtype), steps, values)
    return values


@compiled
def _split(values: np.ndarray, steps: bool, small: U8, large: np.ndarray) -> int:
    last, used = 0, 0
    for k in range(len(values)):
        value, last = values[k] - last, values[k] * steps
        small[k], large[U(used)] = value if 0 <= value < ASIDE else ASIDE, value
        used += small[k] == ASIDE
    return used


@compiled
def _join(small: U8, large: np.ndarray, steps: bool, values: np.ndarray) -> None:
    last, used, kept = 0, U(0), -1 if steps else 0
    for k in range(len(small)):
        aside = small[k] == ASIDE
        # Sums in place of a branch, which could not be foreseen.
        last = (last & kept) + small[k] + aside * (large[min(used, U(len(large) - 1))] - ASIDE)
        values[k], used = last, used + U(aside)
