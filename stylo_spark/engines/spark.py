"""What the engines for classic Spark and for Spark Connect share."""

import os
import pickle
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any
from weakref import WeakSet

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from stylo_spark.engines.archive import PACKAGE
from stylo_spark.engines.engine import Engine
from stylo_spark.engines.executor import FIX_PYTHON, ExecutorTask, PassingFault
from stylo_spark.engines.worker import LIBRARIES, checked, import_for_good
from stylo_spark.errors import StyloError
from stylo_spark.progress import Advance, log, plural, stage

# A group is replaced whole: the driver's key with an executor's session token would be nobody's.
AWS_GROUPS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"),
    ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"),
    ("AWS_REGION", "AWS_DEFAULT_REGION"),
    ("AWS_MAX_ATTEMPTS",),
    ("AWS_REQUEST_CHECKSUM_CALCULATION",),
    ("AWS_RESPONSE_CHECKSUM_VALIDATION",),
)
# Before Spark 4, only this limits a batch of a DataFrame's rows, and its default would hold 10,000 books.
BATCH_SETTING, BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch", 32
CAUSES = {
    "No space left on device": "Spark has no space left for its temporary files: free some, or name other "
    "folders in spark.local.dir and TMPDIR",
    "OutOfMemoryError": "Spark's JVM is out of memory: raise spark.executor.memory, or spark.driver.memory",
}
OTHERWISE = (
    "Spark failed, and its own message is above. If a Python worker died, raise "
    f"spark.executor.memoryOverhead. If one did not start, {FIX_PYTHON}"
)

_prepared: WeakSet[Any] = WeakSet()


class SparkEngine(Engine):
    def __init__(self, spark: Any, scratch: str, partitions: int | None) -> None:
        """`spark` is classic Spark's context, or a Connect session."""
        super().__init__(scratch, partitions)
        self._spark = spark
        self._shared: tuple[tuple[str, int | None], ...] = ()
        # The driver's, for the executors; but not where it has none, or spark.executorEnv gave them some.
        self._variables = {
            name: os.environ.get(name) or None
            for group in AWS_GROUPS
            if any(map(os.environ.get, group))
            and not any(self._setting(f"spark.executorEnv.{name}") for name in group)
            for name in group
        }

    @property
    def _retried(self) -> bool:
        """Whether Spark tries a failed task again."""
        return True

    @property
    def _machine_cores(self) -> int:
        if is_local(self._setting("spark.master") or ""):
            return self.cores
        return int(self._setting("spark.executor.cores") or 1)

    @abstractmethod
    def _setting(self, key: str) -> str | None: ...

    @abstractmethod
    def _send_package(self) -> None:
        """Makes executors run the driver's code, whatever they have installed."""

    def prepare(self) -> None:
        """Sends the package, and runs a first job that starts the executors and tests their Python."""
        if self._spark not in _prepared:
            # A package that is not a folder came by --py-files, so the executors have it.
            if PACKAGE.is_dir():
                with spark_errors():
                    self._send_package()
            self._run(
                partial(import_for_good, *LIBRARIES), [__package__] * min(self.cores, 1000), lambda _: None
            )
            _prepared.add(self._spark)
        log.info(f"Spark: {plural(self.cores, 'core')}")

    def require_shared(self, paths: Sequence[tuple[str, int | None]]) -> None:
        self._shared = tuple(paths)

    def map_rows(self, name: str, function: Callable[[Iterator[Any]], Any], frame: Any) -> list[Any]:
        with stage(name, None) as advance, _small_batches(frame.sparkSession):
            return self._over_partitions(function, frame, advance)

    def _over_partitions(
        self, function: Callable[[Iterator[Any]], Any], frame: Any, advance: Advance
    ) -> list[Any]:
        task = ExecutorTask(function, self._variables, self._shared, self._retried)
        results = []
        with spark_errors():
            for (result,) in self._rows(frame.mapInArrow(task.over_batches, "result binary")):
                results.append(checked(pickle.loads(result)))
                advance(1)
        return results

    def _rows(self, frame: Any) -> Iterator[Any]:
        return iter(frame.collect())


def is_local(master: str | None) -> bool:
    """Tells whether a master's URL is local, or local[...]."""
    return (master or "").partition("[")[0] == "local"


@contextmanager
def _small_batches(session: Any) -> Iterator[None]:
    with ExitStack() as changed:
        with spark_errors(), suppress(PySparkException):  # Managed services refuse most settings.
            if (
                session.version.startswith("3.")
                and not 0 < int(own := session.conf.get(BATCH_SETTING)) <= BATCH_ROWS
            ):
                session.conf.set(BATCH_SETTING, BATCH_ROWS)
                changed.callback(spark_errors()(session.conf.set), BATCH_SETTING, own)
        yield


@contextmanager
def spark_errors() -> Iterator[None]:
    """Raises a StyloError for any of Spark's own errors, which says what to try."""
    try:
        yield
    except (Py4JError, PySparkException, ConnectionError) as error:
        raise explained(error, OTHERWISE) from error


def explained(error: Exception, otherwise: str) -> StyloError:
    """Names the cause of an error of Spark's in one line. If it is not known, Spark's message is logged."""
    said = str(error)
    if fault := re.search(rf"\.{PassingFault.__name__}: (.*)", said):
        return StyloError(fault[1])
    for sign, advice in CAUSES.items():
        if sign in said:
            return StyloError(advice)
    log.error(f"Spark says: {said}")
    return StyloError(otherwise)
