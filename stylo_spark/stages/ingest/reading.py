"""Reads sources on the workers: for the first time, or again for some of their texts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.corpus import Source, Text, read_sources
from stylo_spark.errors import StyloError
from stylo_spark.markers.ragged import groups
from stylo_spark.settings import Input
from stylo_spark.stages.job import Job
from stylo_spark.stages.tasks import batches_of
from stylo_spark.store import files
from stylo_spark.store.cache import key_of

TASK_BYTES = 40 * 2**20
FILE_BYTES = 4096  # opening a file takes about as long as counting this much

Found = Iterator[tuple[bytes, str, list[dict[str, Any]]]]  # a key, its text and the rows that ask for it


class Wanted(NamedTuple):
    sources: Mapping[bytes, Source]
    rows: pa.Table  # each text's `source_key` and `key`, and any notes


def source_tasks(sources: Sequence[Source], partitions: int, most: int = TASK_BYTES) -> list[list[Source]]:
    """Divides the sources into tasks of about `most` bytes."""
    return batches_of(sources, np.array([source.size + FILE_BYTES for source in sources]), most, partitions)


def read_again(
    job: Job, name: str, wanted: Wanted, use: Callable[[Found], None], most: int = TASK_BYTES
) -> None:
    """Reads the wanted texts in tasks of about `most` bytes, each of which calls `use` with its share."""
    keys = wanted.rows["source_key"].unique()
    tasks = source_tasks([wanted.sources[key] for key in keys.to_pylist()], job.engine.partitions, most)
    task_of = np.repeat(np.arange(len(tasks)), [len(task) for task in tasks])
    by_task = groups(task_of[pc.index_in(wanted.rows["source_key"], keys).to_numpy()])
    shares = [
        Wanted({key_of(source.key): source for source in task}, wanted.rows.take(rows))
        for task, rows in zip(tasks, by_task, strict=True)
    ]
    job.engine.map(name, partial(_use, use, job.settings.input), shares)


def _use(use: Callable[[Found], None], reading: Input, wanted: Wanted) -> None:
    use(_find(wanted, reading))


def _find(wanted: Wanted, reading: Input) -> Found:
    asked: dict[bytes, dict[bytes, list[dict[str, Any]]]] = defaultdict(partial(defaultdict, list))
    for row in wanted.rows.to_pylist():
        asked[row["source_key"]][row["key"]].append(row)
    for source, found in read_sources(list(wanted.sources.values()), reading):
        pending = asked[key_of(source.key)]
        for text in found:
            if isinstance(text, Text) and (key := key_of(text.text)) in pending:
                yield key, text.text, pending.pop(key)
            if not pending:
                break
        else:
            name = files.printable(source.url)
            raise StyloError(f"{name} changed while the run was reading it; run it again")
