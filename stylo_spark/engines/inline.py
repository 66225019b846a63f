"""The engine that runs each task in turn, in this process: for work outside a job, and for tests."""

from collections.abc import Callable, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from stylo_spark.engines.engine import Engine
from stylo_spark.progress import Advance


class InlineEngine(Engine):
    """It needs no workers, and gives the results of the other engines."""

    @property
    def cores(self) -> int:
        return 1

    def _run(self, function: Callable[[Any], Any], items: Sequence[Any], advance: Advance) -> list[Any]:
        results = []
        with threadpool_limits(1):
            for item in items:
                results.append(function(item))
                advance(1)
        return results
