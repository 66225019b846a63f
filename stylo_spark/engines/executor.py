"""What a task does on a Spark executor, which may be on another machine with other settings.

Like worker.py, this imports none of our libraries.
"""

import os
import pickle
import socket
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pyspark import AccumulatorParam, TaskContext

from stylo_spark.engines.worker import Failure, Variables, run_task
from stylo_spark.errors import InputError

FIX_PYTHON = "set PYSPARK_PYTHON to an environment like the driver's; see docs/deploy.md"


class PassingFault(Exception):
    """Makes Spark try a task again. If it gives up, the driver finds this name and message in its error."""


@dataclass(frozen=True)
class ExecutorTask:
    """Keys travel in here, as Spark logs its settings and its executors' environment, but never a task."""

    function: Callable[[Any], Any]
    variables: Variables = field(repr=False)
    shared: tuple[tuple[str, int | None], ...]
    retried: bool  # whether Spark tries a task again when it raises
    report: Callable[[list[Failure]], None] | None = None

    def __call__(self, item: Any) -> Any:
        if isinstance(item, Failure):
            return item
        context = TaskContext.get()
        try:
            result = run_task(self._checked, item, self.variables, context.cpus() if context else 1)
        except ModuleNotFoundError as error:
            result = Failure(InputError(f"the executors' Python has no {error.name}: {FIX_PYTHON}"))
        if isinstance(result, Failure) and result.may_pass and self.retried:
            message, host = " ".join(str(result.error).splitlines()), f" on {socket.gethostname()}:"
            raise PassingFault(message if host in message else f"a task failed{host} {message}")
        if isinstance(result, Failure) and self.report:
            self.report([result])
        return result

    def scatter(self, item: Any) -> list[tuple[int, Any]]:
        """Runs a step of a shuffle. A failure becomes a piece, so that it always reaches the driver."""
        pieces = self(item)
        return [(0, pieces)] if isinstance(pieces, Failure) else pieces

    def over_batches(self, batches: Iterator[Any]) -> Iterator[Any]:
        """Runs the task for mapInArrow, and yields one row, which holds the result."""
        import pyarrow as pa

        yield pa.record_batch({"result": [pickle.dumps(self(batches))]})

    def _checked(self, item: Any) -> Any:
        _check_shared(self.shared)
        return self.function(item)


@cache
def _check_shared(shared: tuple[tuple[str, int | None], ...]) -> None:
    for path, size in shared:
        if not os.path.exists(path) or size not in (None, os.path.getsize(path)):
            raise InputError(
                f"the executor on {socket.gethostname()} does not see {path} as the driver does: "
                "on a cluster, use s3:// or a folder that every machine mounts at the same path"
            )


class Failures(AccumulatorParam[list[Failure]]):
    """Keeps the first failure."""

    def zero(self, value: list[Failure]) -> list[Failure]:
        """Starts with no failure."""
        return []

    def addInPlace(self, value1: list[Failure], value2: list[Failure]) -> list[Failure]:
        """Keeps the first failure."""
        return value1 or value2


def gather(bucket: int, pairs: Iterable[tuple[int, Any]]) -> list[Any]:
    """One bucket's number and pieces, as one item."""
    pieces = [piece for _, piece in pairs]
    failures = [piece for piece in pieces if isinstance(piece, Failure)]
    if failures:
        return failures[:1]
    return [(bucket, pieces)] if pieces else []


def parcelled(function: Callable[[Any], Any], scratch: str, item: Any) -> Any:
    """Calls the function, and packs its result as a parcel."""
    from stylo_spark.engines.parcels import pack

    return pack([function(item)], scratch)[0]
