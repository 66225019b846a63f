"""The engine that uses this machine's cores, and no Java."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, as_completed, wait
from typing import Any

import loky

from stylo_spark.engines.engine import Engine
from stylo_spark.engines.pool import keep_pool, take_pool
from stylo_spark.engines.worker import checked, run_task
from stylo_spark.errors import StyloError
from stylo_spark.progress import Advance

GRACE_SECONDS = 1  # for running tasks to finish after a failure, before they are killed


class LocalEngine(Engine):
    def __init__(self, scratch: str, partitions: int | None) -> None:
        super().__init__(scratch, partitions)
        self._pool = take_pool()
        self._tasks: list[Future[Any]] = []
        self._broken = False

    @property
    def cores(self) -> int:
        return loky.cpu_count()

    def close(self) -> None:
        """Ends the engine's work. After a failure, no task may write while the run removes its files."""
        running = [task for task in self._tasks if not task.cancel()]
        if self._broken or wait(running, GRACE_SECONDS).not_done:
            self._pool.shutdown(kill_workers=True)
        else:
            keep_pool(self._pool)

    def _run(self, function: Callable[[Any], Any], items: Sequence[Any], advance: Advance) -> list[Any]:
        aws = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
        try:
            self._tasks = [self._pool.submit(_run_task, function, item, aws) for item in items]
            for task in as_completed(self._tasks):
                checked(task.result())
                advance(1)
        except loky.BrokenProcessPool as error:
            self._broken = True
            raise StyloError(
                "a worker process died, most likely for lack of memory: "
                "set LOKY_MAX_CPU_COUNT to use fewer cores"
            ) from error
        return [task.result() for task in self._tasks]


def _run_task(function: Callable[[Any], Any], item: Any, aws: dict[str, str]) -> Any:
    """The driver's AWS variables may have changed since this worker started."""
    return run_task(function, item, {name: None for name in os.environ if name.startswith("AWS_")} | aws)
