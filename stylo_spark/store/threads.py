"""Small requests side by side, where S3's latency is all of the cost."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

THREADS = 16
FEW_THREADS = 4  # for files that may be large

Item = TypeVar("Item")
Output = TypeVar("Output")


def side_by_side(
    function: Callable[[Item], Output], items: Iterable[Item], threads: int = THREADS
) -> Iterator[Output]:
    """`map` on threads. It works only a little ahead of its reader, so that results do not pile up."""
    ahead: deque[Future[Output]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            ahead.append(pool.submit(function, item))
            if len(ahead) == 2 * threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
