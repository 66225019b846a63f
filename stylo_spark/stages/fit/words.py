"""Fits the vocabulary and the Deltas' scaling, and stores the texts' profiles."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.cores import on_cores
from stylo_spark.engines.engine import Broadcast, Engine
from stylo_spark.errors import InputError
from stylo_spark.kernels.compiled import Rows
from stylo_spark.markers.ragged import groups
from stylo_spark.markers.shards import load_streams
from stylo_spark.markers.views import WORDS
from stylo_spark.methods.features.grams import vectors_of
from stylo_spark.methods.features.scaling import rate_moments
from stylo_spark.methods.features.vocabulary import TOKENS, Vocabulary, add_spreads, spread_of, top_words
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fitted import pack
from stylo_spark.store import files
from stylo_spark.store.arrays import save_arrays

FEWEST_TOKENS = 50


def profile(engine: Engine, shared: Broadcast[Catalog], numbers: Rows) -> list[np.ndarray]:
    """Stores the missing profiles of these texts' shards. Returns those texts' rate moments."""
    catalog = shared.value
    stored = {entry.url for entry in files.walk(catalog.fitted.prefix.rpartition("/")[0])}
    missing = np.array([catalog.profile_url(shard) not in stored for shard in range(len(catalog.shards))])
    tasks = catalog.shard_tasks(numbers[missing[catalog.shard[numbers]]], engine.partitions)
    return engine.map("profile", partial(_profile, shared), tasks)


def _profile(shared: Broadcast[Catalog], task: Rows) -> np.ndarray:
    catalog, moments = shared.value, []
    for shard, numbers in catalog.by_shard(task):
        fitted, streams = catalog.fitted, load_streams(catalog.shard_url(shard))
        features = {TOKENS: fitted.vocabulary().count(streams)}
        if fitted.folds:
            features |= fitted.grams().profile(streams, [vectors_of(WORDS)])
            vectors, models = features[vectors_of(WORDS)], on_cores(fitted.style, fitted.folds)
            vectors.norms = np.column_stack([each.space.whitenings[WORDS].norms(vectors) for each in models])
        save_arrays(catalog.profile_url(shard), pack(features))
        moments.append(rate_moments(features[TOKENS][catalog.row[numbers[~catalog.repeat[numbers]]]]))
    return np.sum(moments, axis=0)


def uses_every_marker(engine: Engine, shared: Broadcast[Catalog], families: Sequence[str]) -> bool:
    """Tells whether each column of these families is in some text."""
    tasks = shared.value.shard_tasks(shared.value.everything, engine.partitions)
    return bool(np.any(engine.map("words in use", partial(_in_use, shared, families), tasks), axis=0).all())


def _in_use(shared: Broadcast[Catalog], families: Sequence[str], task: Rows) -> np.ndarray:
    blocks = (shared.value.features(numbers, families).values() for numbers in shared.value.by_block(task))
    return np.any([np.hstack([tally.counts.sum(axis=0) > 0 for tally in block]) for block in blocks], axis=0)


def fit_vocabulary(engine: Engine, shared: Broadcast[Catalog], size: int, excluded: Sequence[str]) -> None:
    """Stores the words that most passages have."""
    catalog, buckets = shared.value, min(engine.partitions, 8)
    tasks = catalog.shard_tasks(catalog.distinct, engine.partitions)
    spreads = partial(_spreads, shared, excluded, buckets)
    if not (found := engine.shuffle("vocabulary", tasks, [spreads], partial(_top, size), buckets)):
        raise InputError("markers.exclude leaves no word of the corpus")
    top = top_words(pa.concat_tables(table for table, _ in found), size)
    # A token of one passage cannot link two texts.
    top = top.slice(0, max(FEWEST_TOKENS, int((top["spread"].to_numpy() > 1).sum())))
    catalog.fitted.save_vocabulary(Vocabulary.of(top, sum(total for _, total in found)))


def _spreads(
    shared: Broadcast[Catalog], excluded: Sequence[str], buckets: int, task: Rows
) -> Iterator[tuple[int, pa.Table]]:
    shards = shared.value.by_shard(task)
    table = add_spreads([spread_of(shared.value.streams(numbers), excluded) for _, numbers in shards])
    bucket = pc.binary_length(table["token"]).to_numpy() % buckets
    for members in groups(bucket):
        yield int(bucket[members[0]]), table.take(members)


def _top(size: int, _bucket: int, pieces: list[pa.Table]) -> tuple[pa.Table, int]:
    table = add_spreads(pieces)
    return top_words(table, size), pc.sum(table["count"]).as_py()
