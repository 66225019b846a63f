"""Lists a job's inputs. Files need no engine, so a wrong path is refused before one starts."""

import os
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stylo_spark.corpus import Labels, Source, find_sources, read_labels
from stylo_spark.corpus.records import Unreadable
from stylo_spark.corpus.rows import header_of
from stylo_spark.errors import InputError
from stylo_spark.settings import Settings
from stylo_spark.stages.job import Job
from stylo_spark.store import files
from stylo_spark.store.tables import DATAFRAME

MOST_SAMPLES = 256


@dataclass(frozen=True)
class Inputs:
    corpus: str
    labels: Labels | None
    sources: list[Source]
    background: list[Source]
    exported: str | None = None  # the folder that holds a DataFrame's rows
    columns: tuple[str, ...] = ()  # all that the DataFrame has, of which only some are written there

    def local_sample(self) -> list[tuple[str, int | None]]:
        """Some of the local files, with their sizes: one a folder, at as deep a level as keeps them few."""
        paths = (source.url for source in (*self.sources, *self.background) if not files.is_s3(source.url))
        found = {tuple(os.path.dirname(path).split("/")): path for path in paths}
        while len(found) > MOST_SAMPLES:
            depth = max(map(len, found)) - 1
            found = {folder[:depth]: path for folder, path in found.items()}
        return [(path, os.path.getsize(path)) for path in found.values() if os.path.isfile(path)]


def find_inputs(
    corpus: str | None,
    labels: str | None,
    questioned: Sequence[str],
    ours: Sequence[str | None],
    settings: Settings,
) -> Inputs:
    """Lists what to read. `corpus` is None for a DataFrame. `ours` are paths with no texts, such as OUT."""
    markers, reading = settings.markers, settings.input
    not_texts = (*ours, labels, markers.function_words, markers.exclude, settings.models.reference)
    find = partial(find_sources, exclude=[path for path in not_texts if path], settings=reading)
    return Inputs(
        corpus=DATAFRAME if corpus is None else corpus,
        labels=read_labels(labels, reading) if labels else None,
        sources=find(corpus, questioned),
        background=find(markers.background) if markers.background else [],
    )


def with_rows(job: Job, inputs: Inputs, frame: Any) -> Inputs:
    """Has the executors write a DataFrame's rows as Parquet, and adds those files to the inputs."""
    reading, folder = job.settings.input, files.join(job.run.scratch, "rows")
    try:
        header = header_of(tuple(frame.columns), reading)
    except Unreadable as error:
        raise InputError(f"the DataFrame: {error}") from None
    # Spark stumbles over a name with a dot, so the columns go by their places until they are written.
    places = {name: f"c{frame.columns.index(name)}" for name in header.own if name}
    chosen = frame.toDF(*(f"c{place}" for place in range(len(frame.columns)))).select(*places.values())
    write = partial(_write_rows, folder, list(places), reading.part_bytes)
    parts = job.engine.map_rows("read the DataFrame", write, chosen)
    # Not all that is in the folder: a task that was tried twice has left files from both tries.
    rows = [Source(url, "", size, "") for part in parts for url, size in part]
    return replace(inputs, sources=[*inputs.sources, *rows], exported=folder, columns=header.columns)


def _write_rows(
    folder: str, names: list[str], most: int, batches: Iterator[pa.RecordBatch]
) -> list[tuple[str, int]]:
    """Writes files of about `most` bytes of rows. Returns each one's URL and that size."""
    written: list[tuple[str, int]] = []
    waiting: list[pa.RecordBatch] = []
    size = 0
    for batch in chain(batches, [None]):
        if batch:
            waiting.append(batch)
            size += batch.nbytes
        if waiting and (batch is None or size >= most):
            url, sink = files.join(folder, f"{secrets.token_hex(12)}.parquet"), pa.BufferOutputStream()
            pq.write_table(pa.Table.from_batches(waiting).rename_columns(names), sink)
            files.write(url, sink.getvalue())
            written.append((url, size))
            waiting, size = [], 0
    return written
