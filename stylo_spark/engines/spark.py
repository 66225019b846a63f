"""What the engines for classic Spark and for Spark Connect share."""

import atexit
import os
import pickle
import shutil
import tempfile
import zipfile
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from stylo_spark.engines.engine import Engine
from stylo_spark.engines.executor import FIX_PYTHON, ExecutorTask
from stylo_spark.engines.worker import LIBRARIES, checked, import_for_good
from stylo_spark.errors import StyloError
from stylo_spark.progress import Advance, log, plural, stage

PACKAGE = Path(__file__).parents[1]
# A group is replaced whole: the driver's key with an executor's session token would be nobody's.
AWS_GROUPS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"),
    ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"),
    ("AWS_REGION", "AWS_DEFAULT_REGION"),
    ("AWS_MAX_ATTEMPTS",),
    ("AWS_REQUEST_CHECKSUM_CALCULATION",),
    ("AWS_RESPONSE_CHECKSUM_VALIDATION",),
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
                self._send_package()
            self._run(
                partial(import_for_good, *LIBRARIES), [__package__] * min(self.cores, 1000), lambda _: None
            )
            _prepared.add(self._spark)
        log.info(f"Spark: {plural(self.cores, 'core')}")

    def require_shared(self, paths: Sequence[tuple[str, int | None]]) -> None:
        self._shared = tuple(paths)

    def map_rows(self, name: str, function: Callable[[Iterator[Any]], Any], frame: Any) -> list[Any]:
        with stage(name, None) as advance:
            return self._over_partitions(function, frame, advance)

    def _over_partitions(
        self, function: Callable[[Iterator[Any]], Any], frame: Any, advance: Advance
    ) -> list[Any]:
        task = ExecutorTask(function, self._variables, self._shared)
        results = []
        with spark_errors():
            for (result,) in self._rows(frame.mapInArrow(task.over_batches, "result binary")):
                results.append(checked(pickle.loads(result)))
                advance(1)
        return results

    def _rows(self, frame: Any) -> Iterator[Any]:
        return iter(frame.collect())


@contextmanager
def spark_errors() -> Iterator[None]:
    """Logs Spark's own errors, and raises a StyloError that says what to try."""
    try:
        yield
    except (Py4JError, PySparkException, ConnectionError) as error:
        log.error(f"Spark says: {error}")
        raise StyloError(
            "Spark failed, and its own message is above. If a Python worker died, raise "
            f"spark.executor.memoryOverhead. If one did not start, {FIX_PYTHON}"
        ) from error


@cache
def package_archive() -> str:
    """The package as a zip, for Spark to unpack into a folder that is on the executors' path.

    Unlike a zip on the path, that lets them use what numba has compiled here, if their processors are alike.
    """
    # Spark serves the file for as long as executors come.
    path = Path(tempfile.mkdtemp(prefix="stylo-spark-"), f"{PACKAGE.name}.zip")
    atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for file in PACKAGE.rglob("*"):
            if "__pycache__" not in file.parts[-2:] or file.suffix in (".nbi", ".nbc"):
                archive.write(file, file.relative_to(PACKAGE))
    return f"{path}#{PACKAGE.name}"
