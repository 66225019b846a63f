"""The engine for Spark Connect, which has only DataFrames. Broadcasts and shuffles go through the store."""

import pickle
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
from pyspark.errors import PySparkException

from stylo_spark.engines.archive import write_archive
from stylo_spark.engines.parcels import Parcel, pack
from stylo_spark.engines.spark import SparkEngine, spark_errors
from stylo_spark.progress import Advance


class ConnectEngine(SparkEngine):
    @cached_property
    def cores(self) -> int:
        """How many tasks can run at once. Connect does not tell, but a range has a partition a core."""
        with spark_errors():
            return self._spark.range(10**5).selectExpr("spark_partition_id()").distinct().count()

    def _setting(self, key: str) -> str | None:
        # Managed services refuse to show most settings.
        try:
            return self._spark.conf.get(key, None)
        except PySparkException:
            return None

    def _send_package(self) -> None:
        # The server keeps a copy. A session that outlives this process may have an earlier one.
        with TemporaryDirectory(prefix="stylo-spark-") as folder:
            self._spark.addArtifacts(write_archive(folder, uuid.uuid4().hex), archive=True)

    def _run(self, function: Callable[[Any], Any], items: Sequence[Any], advance: Advance) -> list[Any]:
        if not items:
            return []
        rows = [(number, cloudpickle.dumps(item)) for number, item in enumerate(items)]
        tasks = self._spark.createDataFrame(rows, "task long, item binary").repartitionByRange(
            len(rows), "task"
        )
        found = self._over_partitions(partial(_run_rows, function, self._scratch), tasks, advance)
        results = {number: parcel for part in found for number, parcel in part.items()}
        return [results[number].open() for number in range(len(items))]

    def _rows(self, frame: Any) -> Iterator[Any]:
        """Rows arrive while the job runs, so that a failure need not wait for its end."""
        self._spark.addTag(tag := uuid.uuid4().hex)
        try:
            yield from frame.toLocalIterator()
        finally:
            self._spark.removeTag(tag)
            self._spark.interruptTag(tag)


def _run_rows(function: Callable[[Any], Any], scratch: str, batches: Iterator[Any]) -> dict[int, Parcel]:
    """Large results go through the store too, since a message from the server may not pass 128 MB."""
    results = {
        row["task"]: function(pickle.loads(row["item"])) for batch in batches for row in batch.to_pylist()
    }
    return dict(zip(results, pack(list(results.values()), scratch), strict=True))
