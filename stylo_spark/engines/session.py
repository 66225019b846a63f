"""Starts and stops Spark, for a job that is not given a session."""

import os
import shutil
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TypeVar
from urllib.parse import urlsplit

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from stylo_spark.engines.archive import PACKAGE
from stylo_spark.engines.spark import explained, is_local
from stylo_spark.errors import InputError, StyloError

Value = TypeVar("Value")

WAIT_VARIABLE, WAIT_SECONDS = "STYLO_SPARK_WAIT_SECONDS", 600
LEAST_START_SECONDS = 120
CONNECT_SECONDS = 10
QUICK_JVM = "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

ANYWHERE = {
    "spark.app.name": "stylo-spark",
    "spark.ui.showConsoleProgress": "false",
    # Executors fetch their own input, so no task gains by waiting for a particular one.
    "spark.locality.wait": "0",
    "spark.driver.maxResultSize": "0",
}
ON_ONE_MACHINE = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.executorEnv.PYTHONPATH": str(PACKAGE.parent),
    # Otherwise a stray random.py in the current folder would shadow Python's own.
    "spark.executorEnv.PYTHONSAFEPATH": "1",
}


@contextmanager
def started_spark(master: str | None) -> Iterator[SparkContext | SparkSession]:
    """Starts Spark, or borrows a running session. Without a master, spark-submit's is used.

    Classic Spark gives only its context: a session would start Spark SQL, which takes 4 s and is not needed.
    """
    try:
        active = SparkSession.active()
    except PySparkException:
        pass
    else:
        yield active
        return
    limit = max(wait_seconds(), LEAST_START_SECONDS)
    # On another thread, since a cluster may queue the application for ever.
    starting = in_background(partial(_start, master))
    if not wait([starting], limit).done:
        raise StyloError(f"Spark did not start within {limit} s; is its master up? See {WAIT_VARIABLE}")
    try:
        spark = starting.result()
    except ImportError as error:
        raise InputError(f"Spark Connect needs more libraries, from pyspark[connect]: {error}") from None
    except (Py4JError, PySparkException, ValueError) as error:
        raise explained(error, "Spark did not start, and its own message is above") from error
    with ExitStack() as running:
        running.callback(_stop, spark)
        yield spark
        # spark-submit stops a local Spark as it ends, and 2 s sooner than if that has been done already.
        if not master and isinstance(spark, SparkContext) and is_local(spark.master):
            running.pop_all()


def _stop(spark: SparkContext | SparkSession) -> None:
    with suppress(Py4JError, PySparkException, ConnectionError):
        spark.stop()


def _start(master: str | None) -> SparkContext | SparkSession:
    if (url := master or os.environ.get("SPARK_REMOTE", "")).startswith("sc://"):
        return SparkSession.builder.remote(url).getOrCreate()
    if master:
        _prepare_jvm(master)
    settings = (
        ANYWHERE | (ON_ONE_MACHINE if is_local(master) else {}) | ({"spark.master": master} if master else {})
    )
    if not master or master.startswith("spark://"):
        # This reaches the JVM, after which a SparkConf holds the user's settings.
        SparkContext.setSystemProperty("spark.app.name", ANYWHERE["spark.app.name"])
        settings |= _exclusion(SparkConf().setAll(list(settings.items())))
    context = SparkContext(conf=SparkConf().setAll(list(settings.items())))
    if not context.getConf().get("spark.log.level"):
        context.setLogLevel("ERROR")
    return context


def _exclusion(conf: SparkConf) -> dict[str, str]:
    """Settings that keep tasks from a sick executor, whose cores are always the first to be free."""
    tries = int(conf.get("spark.task.maxFailures") or 4)
    chosen = any(key.startswith(("spark.excludeOnFailure.", "spark.blacklist.")) for key, _ in conf.getAll())
    if chosen or tries < 2 or is_local(conf.get("spark.master")):
        return {}
    return {
        "spark.excludeOnFailure.enabled": "true",
        "spark.excludeOnFailure.task.maxTaskAttemptsPerNode": str(tries - 1),
        # A whole machine is never given up, since a cluster may have only one.
        "spark.excludeOnFailure.stage.maxFailedExecutorsPerNode": "1000000",
        "spark.excludeOnFailure.application.maxFailedExecutorsPerNode": "1000000",
    }


def _prepare_jvm(master: str) -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=home and os.path.join(home, "bin")):
        raise InputError(
            "--master needs Java 17 or later: install it or set JAVA_HOME, or leave --master out"
        )
    # A stage's results pass through the JVM, and those of a large vocabulary outgrow Spark's 1 GiB.
    os.environ.setdefault("SPARK_DRIVER_MEMORY", "8g")
    if is_local(master):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        # This JVM only schedules, so a quick start is worth more than its peak speed.
        os.environ.setdefault("SPARK_SUBMIT_OPTS", QUICK_JVM)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    elif master.startswith("spark://") and "," not in master:
        # Spark itself would try the address for a minute, and then say only that it has stopped.
        try:
            address = urlsplit(master)
            socket.create_connection((address.hostname, address.port or 0), CONNECT_SECONDS).close()
        except ValueError:
            raise InputError("--master must name a host and a port, as in spark://HOST:7077") from None
        except OSError as error:
            raise StyloError(f"cannot reach the Spark master {master}: {error.strerror or error}") from None


def context_of(spark: SparkContext | SparkSession) -> SparkContext | None:
    """Gives a session's SparkContext, or None for Spark Connect."""
    try:
        return spark if isinstance(spark, SparkContext) else spark.sparkContext
    except (AttributeError, NotImplementedError):
        return None


def wait_seconds() -> int:
    """How long to wait for a master, or for an executor when there is none."""
    given = os.environ.get(WAIT_VARIABLE) or str(WAIT_SECONDS)
    if not given.isdecimal():
        raise InputError(f"{WAIT_VARIABLE} must be a whole number of seconds, not {given!r}")
    return int(given)


def in_background(function: Callable[[], Value]) -> Future[Value]:
    """Calls a function in a thread that, unlike a ThreadPoolExecutor's, lets the process exit."""
    future: Future[Value] = Future()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future
