"""Finds copies and shared passages, which would let a text vouch for itself when its work is held out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from stylo_spark.dedup.overlaps import Overlaps, hidden_copies, links, mostly_shared, occurrences, overlaps
from stylo_spark.engines.engine import Broadcast
from stylo_spark.kernels.compiled import Rows
from stylo_spark.kernels.shingles import SAMPLE
from stylo_spark.markers.ragged import groups
from stylo_spark.markers.shards import load_shingles
from stylo_spark.settings import LeakSettings
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.job import Job
from stylo_spark.store import files
from stylo_spark.store.arrays import load_arrays, save_arrays

BUCKET_SHINGLES = 1_000_000
Pieces = Iterator[tuple[int, np.ndarray]]


@dataclass(frozen=True)
class SharedPassages:
    """A licence in every text would make millions of them, so they stay in files, by text."""

    scratch: str
    buckets: int
    filled: tuple[int, ...] = ()
    hidden: Broadcast[np.ndarray] | None = None  # the pairs that proved to be copies after they were stored

    def url(self, bucket: int) -> str:
        """Locates a bucket's file."""
        return files.join(self.scratch, f"passages-{bucket}.arrow")

    def load(self, bucket: int) -> Overlaps:
        """Reads a bucket. Only its passages count: `copies` is not complete."""
        found = Overlaps(**load_arrays(self.url(bucket)))
        return found.with_copies(self.hidden.value) if self.hidden else found

    def of(self, texts: Rows) -> Overlaps:
        """Reads the passages of these texts."""
        loaded = map(self.load, np.intersect1d(texts % self.buckets, self.filled).astype(int))
        parts = (Overlaps(*(rows[np.isin(rows[:, 0], texts)] for rows in each)) for each in loaded)
        return Overlaps.joined(parts)


def find_overlaps(job: Job, catalog: Catalog, distinct: Rows) -> tuple[np.ndarray, SharedPassages]:
    """Finds the `distinct` texts' copies and passages. It shuffles by shingle, by pair and then by text."""
    engine, settings, none = job.engine, job.settings.leaks, np.zeros((0, 2), np.int64)
    waves = int(catalog.words[distinct].sum()) // (SAMPLE * BUCKET_SHINGLES * engine.partitions) + 1
    passages = SharedPassages(job.run.scratch, buckets := waves * engine.partitions)
    if not settings.copies and not settings.passages:
        return none, passages
    shared = engine.broadcast(catalog)
    tasks = catalog.shard_tasks(distinct, engine.partitions)
    steps: list[Callable[..., Any]] = [
        partial(_occurrences, shared, buckets),
        partial(_links, buckets),
        partial(_overlaps, shared, settings, buckets),
    ]
    found = engine.shuffle("find copies", tasks, steps, partial(_store, shared, settings, passages), buckets)
    passages = replace(passages, filled=tuple(bucket for bucket, _, _ in found))
    suspects = [texts for _, _, texts in found if len(texts)]
    hidden = engine.map("find hidden copies", partial(_hidden, shared, settings, passages), suspects)
    pairs = np.unique(np.vstack([none, *hidden]), axis=0)
    copies = np.unique(np.vstack([pairs, *(copies for _, copies, _ in found)]), axis=0)
    return copies, replace(passages, hidden=engine.broadcast(pairs)) if len(pairs) else passages


def _occurrences(shared: Broadcast[Catalog], buckets: int, task: Rows) -> Pieces:
    catalog = shared.value
    for shard, numbers in catalog.by_shard(task):
        shingles = load_shingles(catalog.shard_url(shard))
        found = occurrences(shingles, catalog.row[numbers], numbers, catalog.words)
        yield from _scattered(found, (found["hash"] >> np.uint64(20)) % np.uint64(buckets))


def _links(buckets: int, pieces: list[np.ndarray]) -> Pieces:
    linked = links(np.concatenate(pieces))
    yield from _scattered(linked, ((linked["pair"] >> 32) + linked["pair"]) % buckets)


def _overlaps(
    shared: Broadcast[Catalog], settings: LeakSettings, buckets: int, pieces: list[np.ndarray]
) -> Iterator[tuple[int, Overlaps]]:
    found = overlaps(np.concatenate(pieces), shared.value.words, settings)
    places = [rows[:, 0] % buckets for rows in found]
    for bucket in np.unique(np.concatenate(places)).tolist():
        yield bucket, Overlaps(*(rows[at == bucket] for rows, at in zip(found, places, strict=True)))


def _store(
    shared: Broadcast[Catalog],
    settings: LeakSettings,
    passages: SharedPassages,
    bucket: int,
    pieces: list[Overlaps],
) -> tuple[int, np.ndarray, Rows]:
    found = Overlaps.joined(pieces)
    save_arrays(passages.url(bucket), found._asdict(), durable=False)
    return bucket, found.copies, mostly_shared(found.passages, shared.value.words, settings)


def _hidden(
    shared: Broadcast[Catalog], settings: LeakSettings, passages: SharedPassages, texts: Rows
) -> np.ndarray:
    partners = passages.of(texts).passages[:, 1]
    found = passages.of(np.union1d(texts, partners))
    return hidden_copies(found.passages, texts, shared.value.words, settings)


def _scattered(records: np.ndarray, bucket: np.ndarray) -> Pieces:
    for members in groups(bucket.astype(np.uint16)):
        yield int(bucket[members[0]]), records.take(members)
