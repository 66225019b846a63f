"""What every engine offers: map, shuffle and broadcast."""

import weakref
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import pyarrow as pa

from stylo_spark.cores import with_cores
from stylo_spark.engines.parcels import Parcel, pack
from stylo_spark.progress import Advance, stage
from stylo_spark.store import files

Item = TypeVar("Item")
Output = TypeVar("Output")
Value = TypeVar("Value", covariant=True)

Step = Callable[[Any], Iterable[tuple[int, Any]]]
Bucket = tuple[int, list[Any]]  # its number and its pieces


class Broadcast(Generic[Value]):
    """A value that is sent to each worker once, however many tasks use it."""

    def __init__(self, value: Value, sent: Any) -> None:
        self.value, self._sent = value, sent

    def __getstate__(self) -> dict[str, Any]:
        return {"_sent": self._sent}

    @cached_property
    def value(self) -> Value:
        """The value that was sent."""
        return self._sent.value


class Engine(ABC):
    """An engine need only say how to run tasks. Shuffles and broadcasts then go through files."""

    def __init__(self, scratch: str, partitions: int | None) -> None:
        self._scratch, self._partitions = scratch, partitions
        self._broadcasts: list[tuple[weakref.ref[Broadcast[Any]], Any]] = []

    @property
    @abstractmethod
    def cores(self) -> int:
        """How many tasks can run at once."""

    @property
    def _machine_cores(self) -> int:
        """How many of them one task can reach."""
        return self.cores

    @abstractmethod
    def _run(
        self, function: Callable[[Item], Output], items: Sequence[Item], advance: Advance
    ) -> list[Output]:
        """Runs one task an item, and tells `advance` how many more have finished."""

    @property
    def partitions(self) -> int:
        """The fewest tasks into which a stage should split its work."""
        return self._partitions or self.cores

    def broadcast(self, value: Item) -> Broadcast[Item]:
        """Sends a value to the workers. It is released at the first stage after the driver drops it."""
        shared = Broadcast(value, sent := self._send(value))
        self._broadcasts.append((weakref.ref(shared), sent))
        return shared

    def map(self, name: str, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        """Runs one task an item. The results come to the driver, in order, so keep them small.

        A lone task may use all the cores of its machine or executor.
        """
        if not items:
            return []
        self._release_unused()
        if len(items) == 1:
            function = partial(with_cores, self._machine_cores, function)
        with stage(name, len(items)) as advance:
            return self._run(function, items, advance)

    def shuffle(
        self,
        name: str,
        items: Sequence[Any],
        steps: Sequence[Step],
        finish: Callable[[int, list[Any]], Output],
        buckets: int,
    ) -> list[Output]:
        """Regroups data between tasks, and returns what `finish` makes of each bucket that has any.

        Each step yields (bucket, piece). The first step takes an item. Later steps take the list of one
        bucket's pieces, in any order. `finish` takes the bucket's number and that list.
        """
        if not items:
            return []
        self._release_unused()
        steps = [steps[0], *(partial(_on_pieces, step) for step in steps[1:])]
        last = partial(with_cores, self._machine_cores if buckets == 1 else 1, partial(_on_bucket, finish))
        with stage(name, len(items) + buckets * len(steps)) as advance:
            return self._shuffle(items, steps, last, buckets, advance)

    def map_rows(
        self, name: str, function: Callable[[Iterator[pa.RecordBatch]], Output], frame: Any
    ) -> list[Output]:
        """Runs one task for each partition of a Spark DataFrame."""
        raise NotImplementedError

    def require_shared(self, paths: Sequence[tuple[str, int | None]]) -> None:  # noqa: B027
        """Makes tasks fail on a machine that lacks these local files, or has them at other sizes."""

    def close(self) -> None:  # noqa: B027
        """Frees what the job holds."""

    def _send(self, value: Any) -> Any:
        """Something small, whose `value` is this one on any worker."""
        return pack([value], self._scratch)[0]

    def _release(self, sent: Any) -> None:
        files.remove(filter(None, [sent.url]))

    def _release_unused(self) -> None:
        for unused in [entry for entry in self._broadcasts if not entry[0]()]:
            self._broadcasts.remove(unused)
            self._release(unused[1])

    def _shuffle(
        self,
        items: Sequence[Any],
        steps: Sequence[Step],
        finish: Callable[..., Output],
        buckets: int,
        advance: Advance,
    ) -> list[Output]:
        written: set[str] = set()
        for number, step in enumerate(steps):
            by_bucket: dict[int, list[Parcel]] = defaultdict(list)
            task = partial(_scatter, partial(_gather, step) if number else step, self._scratch)
            for parcels in self._run(task, items, advance):
                for bucket, parcel in parcels.items():
                    by_bucket[bucket].append(parcel)
                    written.add(parcel.url)
            items = [(bucket, by_bucket[bucket]) for bucket in sorted(by_bucket)]
        results = self._run(partial(_gather, finish), items, advance)
        files.remove(filter(None, written))
        return results


def _scatter(step: Step, scratch: str, item: Any) -> dict[int, Parcel]:
    by_bucket = defaultdict(list)
    for bucket, piece in step(item):
        by_bucket[bucket].append(piece)
    return dict(zip(by_bucket, pack(list(by_bucket.values()), scratch), strict=True))


def _gather(function: Callable[[Bucket], Output], packed: tuple[int, list[Parcel]]) -> Output:
    number, parcels = packed
    return function((number, [piece for parcel in parcels for piece in parcel.open()]))


def _on_pieces(step: Step, bucket: Bucket) -> Iterable[tuple[int, Any]]:
    return step(bucket[1])


def _on_bucket(finish: Callable[[int, list[Any]], Output], bucket: Bucket) -> Output:
    return finish(*bucket)
