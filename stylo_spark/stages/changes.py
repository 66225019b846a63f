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
from stylo_spark.store import files
from stylo_spark.store.parquet import TableWriter, count_rows, read_parts

COLUMNS = ["doc_id", "best_author", "author", "probability"]
BUCKET_TEXTS, TASK_FILES = 250_000, 32

Piece = tuple[int, bool, pa.Table] | Damaged  # a bucket, whether the verdicts are tonight's, and they


def write_changes(job: Job, ids: pa.Array) -> None:
    """Probabilities drift a little every night, so only another best author or named author is a change."""
    run, limits = job.run, ids[BUCKET_TEXTS::BUCKET_TEXTS].to_pylist()
    now = [entry.url for entry in files.walk(files.join(run.tables.folder, "verdicts"))]
    if not run.previous or not now:
        return
    before = run.previous.parts.get("verdicts", [])
    tasks = [
        (urls is now, urls[first : first + TASK_FILES])
        for urls in (now, before)
        for first in range(0, len(urls), TASK_FILES)
    ]
    steps, write = [partial(_by_range, limits)], partial(_write, run.tables)
    try:
        had_verdicts, faults = any(count_rows(before)), list[Damaged | None]()
    except Damaged as error:
        had_verdicts, faults = False, [error]
    if had_verdicts:
        faults = job.engine.shuffle("changes", tasks, steps, write, len(limits) + 1)
    if fault := next(filter(None, faults), None):
        log.warning(f"{fault}, so this run's table `changes` is empty")


def _by_range(limits: list[str], task: tuple[bool, list[str]]) -> Iterator[tuple[int, Piece]]:
    """A bucket is a range of ids, so the table's files are in order."""
    tonight, urls = task
    try:
        rows = read_parts("verdicts", urls, COLUMNS)
    except Damaged as error:
        if tonight:
            raise
        yield from ((bucket, error) for bucket in range(len(limits) + 1))
        return
    buckets = np.zeros(len(rows), int)
    for limit in limits:
        buckets += pc.greater_equal(rows["doc_id"], limit).to_numpy()
    for members in groups(buckets):
        yield (bucket := int(buckets[members[0]])), (bucket, tonight, rows.take(members))


def _write(tables: TableWriter, pieces: list[Piece]) -> Damaged | None:
    whole = [piece for piece in pieces if not isinstance(piece, Damaged)]
    if faults := [piece for piece in pieces if isinstance(piece, Damaged)]:
        return faults[0]
    now, before = (
        pa.concat_tables(rows if tonight == side else rows[:0] for _, tonight, rows in whole)
        for side in (True, False)
    )
    before = before.rename_columns(["doc_id", *(f"previous_{name}" for name in COLUMNS[1:])])
    both = _marked(now, "now").join(
        _marked(before, "before"), "doc_id", join_type="full outer", use_threads=False
    )

    def differs(name: str) -> pa.ChunkedArray:
        return pc.not_equal(both[name].fill_null(""), both[f"previous_{name}"].fill_null(""))

    changed = pc.if_else(pc.or_(differs("best_author"), differs("author")), "changed", None)
    change = pc.if_else(
        both["before"].is_null(), "added", pc.if_else(both["now"].is_null(), "removed", changed)
    )
    rows = both.append_column("change", change).filter(change.is_valid())
    tables.write("changes", whole[0][0], rows.sort_by("doc_id"))
    return None


def _marked(table: pa.Table, name: str) -> pa.Table:
    return table.append_column(name, pa.repeat(True, len(table)))
