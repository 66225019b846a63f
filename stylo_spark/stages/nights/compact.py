"""Rewrites shards for the next run, so that removed texts leave the cache and small files do not pile up."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from stylo_spark.errors import Damaged
from stylo_spark.markers.shards import INDEX
from stylo_spark.methods.features.tally import stack, take
from stylo_spark.stages.fitted import Fitted, pack, unpack
from stylo_spark.stages.job import Job
from stylo_spark.stages.tasks import batches_of
from stylo_spark.store import files
from stylo_spark.store.arrays import load_arrays, load_table, save_arrays
from stylo_spark.store.cache import Piece, Shelf, Usage, index_url, save_index, shard_url

FULL_BYTES, FULL_TEXTS = 24 * 2**20, 16_384
MOST_SMALL = 8


def compact(job: Job, model: str | None) -> None:
    """Merges shards, and settles which of them, and which profiles under `model`, the commit keeps."""
    for shelf, usages in job.cache.usage().items():
        fitted = Fitted(job.cache.url(model)) if model and shelf.schema == INDEX else None
        groups = plan(usages, job.engine.partitions)
        rewrite = partial(_rewrite, shelf, job.cache.url(shelf.folder), fitted)
        rewritten = {piece.shard for group in groups for piece in group}
        shards = {usage.piece.shard for usage in usages} - rewritten
        shards.update(job.engine.map("compact", rewrite, groups))
        job.cache.keeps.update(f"{shelf.folder}/{shard}." for shard in shards)
        if fitted:
            job.cache.keeps.update(Fitted(str(model)).profile_url(shard) for shard in shards)


def plan(usages: Sequence[Usage], partitions: int) -> list[list[Piece]]:
    """The pieces of each new shard. A task takes whole shards, so there stay enough for every core."""
    fullness = np.array([max(each.size / FULL_BYTES, len(each.piece.rows) / FULL_TEXTS) for each in usages])
    largest = min(1, fullness.sum() / partitions)
    small = fullness < largest / 4
    chosen = np.array([each.has_waste for each in usages]) | (small & (small.sum() > MOST_SMALL))
    pieces = [each.piece for each, wanted in zip(usages, chosen, strict=True) if wanted]
    # Tasks are cut by whole units of cost.
    return batches_of(pieces, 1e6 * fullness[chosen] / largest, 1e6, 1)


def _rewrite(shelf: Shelf, folder: str, fitted: Fitted | None, pieces: list[Piece]) -> str:
    parts = [(files.join(folder, f"{piece.shard}.arrow"), piece.rows) for piece in pieces]
    index = pa.concat_tables(load_table(index_url(url)).take(rows) for url, rows in parts)
    shelf.merge(url := shard_url(folder, index["key"].to_pylist()), parts)
    save_index(url, index)
    shard = url.rpartition("/")[2].removesuffix(".arrow")
    if fitted:
        _merge_profiles(fitted, shard, pieces)
    return shard


def _merge_profiles(fitted: Fitted, shard: str, pieces: list[Piece]) -> None:
    try:
        blocks = [take(unpack(load_arrays(fitted.profile_url(old))), rows) for old, rows in pieces]
    except Damaged:
        return  # A shard that no method used has no profile. The next run makes this one.
    save_arrays(fitted.profile_url(shard), pack(stack(blocks)))
