"""The engines for classic Spark, which has RDDs and broadcast variables."""

import re
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from typing import Any

from py4j.protocol import Py4JError
from pyspark import RDD, SparkFiles

from stylo_spark.edition import code_digest
from stylo_spark.engines.archive import PACKAGE, archive_name, write_archive
from stylo_spark.engines.engine import Step
from stylo_spark.engines.executor import ExecutorTask, Failures, gather, parcelled
from stylo_spark.engines.session import WAIT_VARIABLE, in_background, wait_seconds
from stylo_spark.engines.spark import SparkEngine, is_local, spark_errors
from stylo_spark.engines.worker import Failure, checked
from stylo_spark.errors import InputError, StyloError
from stylo_spark.progress import Advance
from stylo_spark.store import files

POLL_SECONDS = 0.5


class RddEngine(SparkEngine):
    """Large values go through files. On one machine, that is quicker than through the JVM."""

    @property
    def cores(self) -> int:
        return self._spark.defaultParallelism

    @property
    def _retried(self) -> bool:
        # Only local[CORES,TRIES] gives a task on one machine a second try.
        return not is_local(self._spark.master) or "," in self._spark.master

    def _setting(self, key: str) -> str | None:
        return self._spark.getConf().get(key)

    def _send_package(self) -> None:
        """Sends it once for each context, which may outlive this process, as under Livy or Databricks."""
        if is_local(self._spark.master):
            return
        names = (url.rpartition("/")[2].partition("#")[0] for url in self._spark.listArchives)
        sent = {name for name in names if re.fullmatch(rf"{PACKAGE.name}(-\w+)?\.zip", name)}
        if sent - {archive_name(code_digest())}:
            raise InputError(
                "this SparkContext's executors have been sent another version of stylo-spark, and cannot "
                "take a second: restart Spark"
            )
        if not sent:
            # Spark serves the file to every new executor, and removes this folder when the context stops.
            folder = tempfile.mkdtemp(prefix="stylo-spark-", dir=SparkFiles.getRootDirectory())
            self._spark.addArchive(write_archive(folder, code_digest()))

    def _run(self, function: Callable[[Any], Any], items: Sequence[Any], advance: Advance) -> list[Any]:
        parcels = self._job(items, (), partial(parcelled, function, self._scratch), 0, advance)
        results = [parcel.open() for parcel in parcels]
        files.remove(parcel.url for parcel in parcels if parcel.url)
        return results

    def _job(
        self,
        items: Sequence[Any],
        steps: Sequence[Step],
        finish: Callable[..., Any],
        buckets: int,
        advance: Advance,
    ) -> list[Any]:
        if not items:
            return []
        group, failures = uuid.uuid4().hex, self._spark.accumulator(list[Failure](), Failures())
        task = partial(
            ExecutorTask,
            variables=self._variables,
            shared=self._shared,
            retried=self._retried,
            report=failures.add,
        )

        def collect() -> list[Any]:
            self._spark.setJobGroup(group, "stylo-spark", interruptOnCancel=True)
            data: RDD[Any] = self._spark.parallelize(items, len(items))
            for step in steps:
                pieces = data.flatMap(task(partial(_listed, step)).scatter)
                data = pieces.partitionBy(buckets, int).mapPartitionsWithIndex(gather)
            return data.map(task(finish)).collect()

        # On another thread, so that this one is free to show progress and take signals.
        job, done, served = in_background(collect), 0, time.monotonic()
        with spark_errors():
            try:
                while not wait([job], POLL_SECONDS).done and not failures.value:
                    finished, running = self._tasks_of(group)
                    if running or finished > done:
                        served = time.monotonic()
                    elif time.monotonic() - served > wait_seconds():
                        raise StyloError(
                            f"{self._spark.master} has given no executor for {wait_seconds()} s: check "
                            f"that its workers have cores and memory to spare and can reach this machine, "
                            f"or raise {WAIT_VARIABLE}"
                        )
                    advance(finished - done)
                    done = finished
            finally:
                if not job.done():
                    self._spark.cancelJobGroup(group)
            return list(map(checked, failures.value or job.result()))

    def _tasks_of(self, group: str) -> tuple[int, int]:
        """How many of a job's tasks have finished, and how many are running."""
        tracker = self._spark.statusTracker()
        jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(group)))
        stages = [info for job in jobs for info in map(tracker.getStageInfo, job.stageIds) if info]
        return sum(info.numCompletedTasks for info in stages), sum(info.numActiveTasks for info in stages)


class ClassicEngine(RddEngine):
    """Everything goes through Spark."""

    def close(self) -> None:
        with suppress(Py4JError, ConnectionError):
            for _, sent in self._broadcasts:
                self._release(sent)

    def _send(self, value: Any) -> Any:
        with spark_errors():
            return self._spark.broadcast(value)

    def _release(self, sent: Any) -> None:
        sent.destroy()

    def _release_unused(self) -> None:
        with spark_errors():
            super()._release_unused()

    def _run(self, function: Callable[[Any], Any], items: Sequence[Any], advance: Advance) -> list[Any]:
        return self._job(items, (), function, 0, advance)

    _shuffle = RddEngine._job


def _listed(step: Step, item: Any) -> list[tuple[int, Any]]:
    return list(step(item))
