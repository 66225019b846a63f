"""The verdicts that differ from the previous run's."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.errors import Damaged
from stylo_spark.markers.ragged import groups
from stylo_spark.progress import log
from stylo_spark.stages.job import Job
from stylo_spark.stages.tasks import batches_of
from stylo_spark.store import files
from stylo_spark.store.parquet import TableWriter, read_parts

COLUMNS = ["doc_id", "best_author", "author", "probability"]
BUCKET_TEXTS, TASK_FILES = 250_000, 32

Piece = tuple[bool, pa.Table]  # whether the verdicts are tonight's, and they


def write_changes(job: Job, ids: pa.Array) -> None:
    """Writes the verdicts with another best or named author. Probabilities drift, so they do not count."""
    if not (run := job.run).previous:
        return
    before = _batches(run.previous.parts.get("verdicts", []))
    now = _batches([entry.url for entry in files.walk(run.tables.folder_of("verdicts"))])
    found = job.engine.map("test the last verdicts", _count, before) if now else []
    if faults := [each for each in found if isinstance(each, Damaged)]:
        log.warning(f"{faults[0]}, so this run's table `changes` is empty")
    elif any(found):
        limits = ids[BUCKET_TEXTS::BUCKET_TEXTS].to_pylist()
        tasks = [*((True, urls) for urls in now), *((False, urls) for urls in before)]
        steps, write = [partial(_by_range, limits)], partial(_write, run.tables)
        job.engine.shuffle("changes", tasks, steps, write, len(limits) + 1)


def _batches(urls: list[str]) -> list[list[str]]:
    return batches_of(urls, np.ones(len(urls)), TASK_FILES, 1)


def _count(urls: list[str]) -> int | Damaged:
    try:
        return len(read_parts("verdicts", urls, COLUMNS))
    except Damaged as error:
        return error


def _by_range(limits: list[str], task: tuple[bool, list[str]]) -> Iterator[tuple[int, Piece]]:
    """A bucket is a range of ids, so the table's files are in order."""
    tonight, urls = task
    rows = read_parts("verdicts", urls, COLUMNS)
    buckets = np.zeros(len(rows), int)
    for limit in limits:
        buckets += pc.greater_equal(rows["doc_id"], limit).to_numpy()
    for members in groups(buckets):
        yield int(buckets[members[0]]), (tonight, rows.take(members))


def _write(tables: TableWriter, bucket: int, pieces: list[Piece]) -> None:
    now = pa.concat_tables(rows if tonight else rows[:0] for tonight, rows in pieces)
    before = pa.concat_tables(rows[:0] if tonight else rows for tonight, rows in pieces)
    before = before.rename_columns(["doc_id", *(f"previous_{name}" for name in COLUMNS[1:])])
    now = now.append_column("now", pa.repeat(True, len(now)))
    before = before.append_column("before", pa.repeat(True, len(before)))
    both = now.join(before, "doc_id", join_type="full outer", use_threads=False)

    def differs(name: str) -> pa.ChunkedArray:
        return pc.not_equal(both[name].fill_null(""), both[f"previous_{name}"].fill_null(""))

    changed = pc.if_else(pc.or_(differs("best_author"), differs("author")), "changed", None)
    change = pc.if_else(both["now"].is_null(), "removed", changed)
    change = pc.if_else(both["before"].is_null(), "added", change)
    rows = both.append_column("change", change).filter(change.is_valid())
    tables.write("changes", bucket, rows.sort_by("doc_id"))
