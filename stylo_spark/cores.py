"""Threads for a task that has cores to itself. The kernels, NumPy and Arrow let go of Python's lock.

Work is only ever cut into pieces that do not depend on each other, so the cores cannot change a result.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

MOST_CORES = 6  # A fit has so many folds, and each core needs memory for one.

Item = TypeVar("Item")
Output = TypeVar("Output")

_cores = ContextVar("cores", default=1)  # A new thread starts with the default, so pools never nest.


def with_cores(cores: int, function: Callable[[Any], Output], item: Any) -> Output:
    """Calls function(item), and lets it use so many cores."""
    token = _cores.set(min(cores, MOST_CORES))
    try:
        return function(item)
    finally:
        _cores.reset(token)


def on_cores(function: Callable[[Item], Output], items: Iterable[Item]) -> list[Output]:
    """`map`, on the cores that this task has."""
    items = list(items)
    if min(_cores.get(), len(items)) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(_cores.get()) as pool:
        return list(pool.map(function, items))
