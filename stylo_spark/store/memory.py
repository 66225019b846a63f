"""What a worker keeps between tasks. Stored counts never change, so it keeps those that it used last."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Protocol, TypeVar

KEPT_BYTES = 500 * 2**20


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Value = TypeVar("Value", bound=Sized)

_kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()


def kept(load: Callable[..., Value]) -> Callable[..., Value]:
    """As `lru_cache`, but all such functions share one allowance of bytes."""

    @wraps(load)
    def recalled(*arguments: Hashable) -> Value:
        if (key := (load, arguments)) not in _kept:
            _kept[key] = (value := load(*arguments)), value.nbytes
            while len(_kept) > 1 and sum(size for _, size in _kept.values()) > KEPT_BYTES:
                _kept.popitem(last=False)
        _kept.move_to_end(key)
        return _kept[key][0]

    return recalled
