"""What every pipeline does before its first stage and after its last."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from stylo_spark.configuration import read_settings
from stylo_spark.corpus import read_plain_text
from stylo_spark.engines.choice import SparkChoice, start_engine
from stylo_spark.errors import Damaged, InputError, StyloError
from stylo_spark.markers.lexicon import Lexicon, english_function_words, parse_word_list
from stylo_spark.progress import log, plural
from stylo_spark.report import remove_report, standing_report, write_report
from stylo_spark.saved.stored import find_reference
from stylo_spark.settings import MarkerSettings, Settings
from stylo_spark.shortages import shortages_explained
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.ingest.inputs import Inputs, find_inputs, with_rows
from stylo_spark.stages.job import Job
from stylo_spark.stages.nights.compact import compact
from stylo_spark.store import files
from stylo_spark.store.cache import Cache
from stylo_spark.store.damage import clear_cache
from stylo_spark.store.results import Result
from stylo_spark.store.runs import begin_run

REPAIRS = 4

Path = str | os.PathLike
Paths = Path | Iterable[Path]
Names = str | Iterable[str] | None
Overrides = Mapping[str, Any] | None


@dataclass(frozen=True)
class Request:
    """A command's arguments, checked and in one form."""

    corpus: str | None  # None for a DataFrame
    frame: Any
    out: str
    spark: SparkChoice
    labels: str | None
    questioned: list[str]
    config: str | None
    settings: Settings

    @classmethod
    def of(
        cls,
        corpus: Any,
        out: Path,
        spark: SparkChoice,
        labels: Path | None,
        questioned: Paths,
        settings: Overrides,
        config: Path | None,
        options: Mapping[str, Any],
    ) -> "Request":
        """Gathers a job's arguments. `options`, the settings with arguments of their own, win if given."""
        is_path = isinstance(corpus, Path)
        if not is_path and not hasattr(corpus, "mapInArrow"):
            raise InputError(f"the corpus must be a path or a Spark DataFrame, not {type(corpus).__name__}")
        if not is_path and not spark:
            raise InputError("a DataFrame as the corpus needs spark=, the SparkSession that it belongs to")
        if not isinstance(spark, str | bool | None) and not hasattr(spark, "createDataFrame"):
            raise InputError(f"spark takes a SparkSession or a master's URL, not {type(spark).__name__}")
        if not isinstance(settings, Mapping | None):
            raise InputError('settings takes a dictionary, such as {"kld.mu": 500}; give a file as config=')
        labels, config = (None if path is None else os.fspath(path) for path in (labels, config))
        paths = [
            os.fspath(path) for path in ([questioned] if isinstance(questioned, Path) else questioned or ())
        ]
        chosen = read_settings(
            config, settings or {}, {key: value for key, value in options.items() if value}
        )
        return cls(
            os.fspath(corpus) if is_path else None,
            corpus,
            os.fspath(out),
            spark,
            labels,
            paths,
            config,
            chosen,
        )


@shortages_explained()
def perform(command: str, request: Request, work: Callable[[Job, Inputs], Result]) -> Result:
    """Does the work in a new job. All of the cache can be derived, so damage to it only costs a new start."""
    for _ in range(REPAIRS):
        try:
            with _start_job(command, request) as (job, inputs):
                return work(job, inputs)
        except Damaged as error:
            if not clear_cache(files.absolute(request.out), error):
                raise
    raise StyloError(f"files in the cache of {request.out} go bad as they are written; check its disk")


@contextmanager
def _start_job(command: str, request: Request) -> Iterator[tuple[Job, Inputs]]:
    """Unless the block commits, OUT is left as it was."""
    corpus, labels, questioned = request.corpus, request.labels, request.questioned
    settings = request.settings
    lexicon = _lexicon(settings.markers)
    inputs = find_inputs(corpus, labels, questioned, (request.out, request.config), settings)
    reference = find_reference(settings.models.reference)
    with (
        begin_run(
            request.out, command, corpus=corpus, settings=settings, labels=labels, questioned=questioned
        ) as run,
        start_engine(request.spark, run.scratch, settings.spark.partitions) as engine,
    ):
        # An executor that lacked these would reject the texts as missing, and write where nobody reads.
        if request.spark:
            heartbeat = [] if files.is_s3(run.out) else [(run.heartbeat, None)]
            engine.require_shared([*heartbeat, *inputs.local_sample()])
        cache = Cache(run.cache, run.previous.keeps if run.previous else ())
        job = Job(engine, run, cache, settings, lexicon, reference)
        yield job, with_rows(job, inputs, request.frame) if corpus is None else inputs


def _lexicon(markers: MarkerSettings) -> Lexicon:
    own, exclude = markers.function_words, markers.exclude
    words = parse_word_list(read_plain_text(own), own) if own else english_function_words()
    excluded = parse_word_list(read_plain_text(exclude), exclude, 1) if exclude else ()
    if len(kept := tuple(word for word in words if word not in excluded)) < 2:
        raise InputError(f"{exclude} leaves fewer than two function words")
    return Lexicon(kept, excluded)


def commit_job(
    job: Job, corpus: Corpus, tables: Iterable[str], counted: int, state: Overrides = None
) -> Result:
    """Compacts the cache, and commits the run's tables and state."""
    compact(job, (state or {}).get("model"))
    texts = len(corpus.catalog)
    result = job.run.commit(
        tables=tables, texts=texts, texts_counted=counted, state=state, keeps=job.cache.keeps
    )
    log.info(f"Committed run {result.run_id}: {plural(texts, 'text')}, {counted:,} counted anew")
    return result


def with_report(result: Result) -> Result:
    """Writes the report. The result is committed by now, so a failure is only a warning."""
    try:
        with shortages_explained():
            return replace(result, report=standing_report(result.out) or write_report(result.out))
    except StyloError as error:
        log.warning(f"The tables are committed, but there is no report: {error}")
    # The previous run's page would pass for this one's.
    try:
        remove_report(result.out)
    except (StyloError, OSError):
        log.warning(f"The report in {result.out}, if there is one, is an earlier run's")
    return result
