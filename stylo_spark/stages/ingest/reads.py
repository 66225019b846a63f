"""The cache's memory of what each source held when it was read."""

from collections.abc import Collection
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.stages.job import Job
from stylo_spark.stages.tasks import batches_of
from stylo_spark.store.arrays import save_table
from stylo_spark.store.cache import KEY, key_bytes
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.tables import FLAG, TEXT

# A row is a text (with `key`), a reject (with `reason`) or the name of one of the source's columns.
READS = pa.schema(
    {"source_key": KEY, "doc_id": TEXT, "author": TEXT, "work": TEXT, "sha256": TEXT, "encoding": TEXT,
     "source": TEXT, "questioned": FLAG, "key": KEY, "metadata": TEXT, "notice": TEXT, "folded": TEXT,
     "pool": TEXT, "kept": TEXT, "reason": TEXT, "detail": TEXT, "file": TEXT, "column": TEXT}.items()
)  # fmt: skip
FULL_ROWS, MOST_SMALL = 100_000, 8


class Stored(NamedTuple):
    path: str
    rows: pa.Table  # those that are still wanted
    has_waste: bool


def stored_reads(job: Job, folder: str, source_keys: Collection[bytes]) -> list[Stored]:
    """Each source's rows, from the newest file that has them."""
    missing, found = set(source_keys), []
    for path, table in job.cache.tables([entry.path for entry in job.cache.newest(folder)]):
        if here := missing.intersection(table["source_key"].unique().to_pylist()):
            rows = table.filter(pc.is_in(table["source_key"], pa.array(here, KEY)))
            found.append(Stored(path, rows, len(rows) < len(table)))
            missing -= here
        if not missing:
            break
    return found


def joined(found: list[Stored]) -> pa.Table:
    """Concatenates the files' rows."""
    return pa.concat_tables([READS.empty_table(), *(each.rows for each in found)])


def keep_reads(job: Job, folder: str, found: list[Stored]) -> None:
    """Keeps these files, but rewrites those that name a lost source, and small ones when they are many."""
    many = sum(len(each.rows) < FULL_ROWS / 4 for each in found) > MOST_SMALL
    old = [each for each in found if each.has_waste or (many and len(each.rows) < FULL_ROWS / 4)]
    paths = {each.path for each in found} - {each.path for each in old}
    for batch in batches_of(old, [len(each.rows) for each in old], FULL_ROWS, 1):
        rows = joined(batch).combine_chunks()
        paths.add(path := f"{folder}/{fingerprint(key_bytes(rows['source_key']).tobytes())}.arrow")
        save_table(job.cache.url(path), rows)
    job.cache.keeps.update(paths)
