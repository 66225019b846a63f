"""Reads and counts texts on the workers, unless an earlier run has.

The cache remembers two things apart: what each source held when it was read, and the counts of each
distinct text. So an untouched file is not opened, and an unchanged row of an edited file is not counted.
"""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.corpus import READER_VERSION, Reject, Source, read_sources
from stylo_spark.corpus.records import REJECTS
from stylo_spark.engines.engine import Broadcast
from stylo_spark.markers.counting import COUNTING_VERSION, Cuts
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.markers.shards import ShardWriter, shelf_at
from stylo_spark.settings import Input
from stylo_spark.stages.ingest.reading import Found, Wanted, read_again, source_tasks
from stylo_spark.stages.ingest.reads import READS, joined, keep_reads, stored_reads
from stylo_spark.stages.job import Job
from stylo_spark.store import files
from stylo_spark.store.arrays import save_table
from stylo_spark.store.cache import KEY, Shelf, key_bytes, key_of
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.tables import table_of

TOKENIZER = COUNTING_VERSION, unicodedata.unidata_version

# These may be put right without changing the file.
ASK_AGAIN = ["missing", "forbidden", "archived"]
RANGES, ROWS_AT_ONCE = pa.list_(pa.list_(pa.int64(), 2)), 10_000


class Counted(NamedTuple):
    texts: pa.Table  # what each text is (READS), and where its counts are (Cache.locate)
    rejects: pa.Table
    sources: Mapping[bytes, Source]  # by source_key
    columns: list[str]  # of the files of rows


def counts_shelf(lexicon: Lexicon) -> Shelf:
    """Names the part of the cache that holds counts made with this tokenizer and lexicon."""
    return shelf_at(f"counts/{fingerprint(TOKENIZER, lexicon, *sorted(FAMILIES))}")


def count(job: Job, sources: Sequence[Source], name: str = "count") -> Counted:
    """Reads and counts the sources that the cache lacks, and lists every text and reject."""
    cache, shelf, reading = job.cache, counts_shelf(job.lexicon), job.settings.input
    folder = f"reads/{fingerprint(READER_VERSION, reading.model_dump_json())}"
    wanted = {key_of(source.key): source for source in sources}
    known, reads = cache.index(shelf)["key"], joined(stored := stored_reads(job, folder, wanted))
    uncounted = pc.and_(reads["key"].is_valid(), pc.invert(pc.is_in(reads["key"], known)))
    again = reads["source_key"].filter(pc.or_(uncounted, pc.is_in(reads["reason"], pa.array(ASK_AGAIN))))
    done = set(reads["source_key"].unique().to_pylist()) - set(again.unique().to_pylist())
    if pending := [source for key, source in wanted.items() if key not in done]:
        del reads, stored
        keys = job.engine.broadcast(np.sort(key_bytes(known)))
        urls = cache.url(folder), cache.url(shelf.folder)
        task = partial(_read_and_count, *urls, reading, job.lexicon, keys)
        job.engine.map(name, task, source_tasks(pending, job.engine.partitions))
        reads = joined(stored := stored_reads(job, folder, wanted))
    keep_reads(job, folder, stored)

    rejects = reads.filter(reads["reason"].is_valid()).select(REJECTS.names)
    texts = reads.drop_columns(["reason", "detail", "file", "column"]).filter(reads["key"].is_valid())
    places = cache.locate(shelf, texts["key"]).drop_columns("key")
    texts = pa.table(texts.columns + places.columns, texts.column_names + places.column_names)
    if len(blank := texts.filter(pc.equal(texts["words"], 0))):
        why = "has no words, only spaces, numbers or signs"
        detail = pc.binary_join_element_wise(blank["doc_id"], why, " ")
        more = pa.table(
            [blank["source"], pa.repeat("empty", len(blank)), detail, blank["source"]], REJECTS.names
        )
        rejects, texts = pa.concat_tables([rejects, more]), texts.filter(pc.greater(texts["words"], 0))
    return Counted(texts, rejects, wanted, reads["column"].drop_null().unique().to_pylist())


def recount(job: Job, name: str, wanted: Wanted, cuts: Iterator[Cuts]) -> pa.Table:
    """Counts texts again with ranges of words left out, unless that is cached, and locates the counts."""
    shelf, parts = counts_shelf(job.lexicon), []
    for batch in wanted.rows.to_batches(ROWS_AT_ONCE):
        ranges = list(islice(cuts, len(batch)))
        keys = list(map(_key_with, batch["key"].to_pylist(), ranges))
        batch = batch.append_column("cuts", pa.array(ranges, RANGES))
        parts.append(batch.append_column("cut_key", pa.array(keys, KEY)))
    rows = pa.Table.from_batches(parts)
    lacking = wanted._replace(rows=rows.filter(job.cache.lacks(shelf, rows["cut_key"])))
    read_again(job, name, lacking, partial(_recount, job.cache.url(shelf.folder), job.lexicon))
    return job.cache.locate(shelf, rows["cut_key"])


def _key_with(key: bytes, cuts: Cuts) -> bytes:
    return key_of(f"{key.hex()} {list(cuts)}") if cuts else key


def _read_and_count(
    reads: str,
    counts: str,
    reading: Input,
    lexicon: Lexicon,
    keys: Broadcast[np.ndarray],
    sources: Sequence[Source],
) -> None:
    writer, known = ShardWriter(counts, lexicon), keys.value
    rows: list[tuple[Any, ...]] = []
    for source, texts in read_sources(sources, reading):
        source_key, columns = key_of(source.key), set[str]()
        for found in texts:
            if isinstance(found, Reject):
                rows.append((source_key, *[None] * 5, found.source, *[None] * 7, *found[1:], None))
                continue
            key = key_of(found.text)
            if not len(known) or known.searchsorted(key, "right") == known.searchsorted(key):
                writer.add(key, found.text)
            about = found.doc_id, found.author, found.work, found.sha256, found.encoding, found.source
            notes = found.metadata, found.notice, found.folded, found.pool, found.kept
            rows.append((source_key, *about, found.questioned, key, *notes, *[None] * 4))
            columns.update(found.columns)
        rows += [(source_key, *[None] * (len(READS) - 2), name) for name in sorted(columns)]
    writer.flush()
    if rows:
        name = fingerprint([source.key for source in sources])
        save_table(files.join(reads, f"{name}.arrow"), table_of(rows, READS))


def _recount(counts: str, lexicon: Lexicon, found: Found) -> None:
    writer = ShardWriter(counts, lexicon)
    for _, text, rows in found:
        for key, cuts in sorted({row["cut_key"]: row["cuts"] for row in rows}.items()):
            writer.add(key, text, cuts)
    writer.flush()
