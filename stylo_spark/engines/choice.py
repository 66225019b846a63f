"""Starts the engine that a job asks for."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias

from stylo_spark.engines.engine import Engine
from stylo_spark.engines.local import LocalEngine

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# A session; a master's URL; True for the session that spark-submit describes; or None for no Spark.
SparkChoice: TypeAlias = "SparkSession | str | bool | None"


@contextmanager
def start_engine(spark: SparkChoice, scratch: str, partitions: int | None = None) -> Iterator[Engine]:
    """Starts an engine, and closes it after. Executors must reach `scratch`, which the caller removes."""
    with ExitStack() as running:

        def on_disk() -> str:
            return running.enter_context(TemporaryDirectory(prefix="stylo-spark-"))

        if spark is None or spark is False:
            yield running.enter_context(closing(LocalEngine(on_disk(), partitions)))
            return
        from stylo_spark.engines.classic import ClassicEngine, RddEngine
        from stylo_spark.engines.connect import ConnectEngine
        from stylo_spark.engines.session import context_of, started_spark
        from stylo_spark.engines.spark import is_local

        started: Any = spark
        if spark is True or isinstance(spark, str):
            started = running.enter_context(started_spark(None if spark is True else spark))
        engine: RddEngine | ConnectEngine
        if not (context := context_of(started)):
            engine = ConnectEngine(started, scratch, partitions)
        elif started is not spark and is_local(context.master):
            engine = RddEngine(context, on_disk(), partitions)
        else:
            engine = ClassicEngine(context, scratch, partitions)
        running.callback(engine.close)
        engine.prepare()
        yield engine
