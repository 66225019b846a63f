"""Draws the passages that a whitening is fitted to."""

from functools import partial
from typing import NamedTuple

import numpy as np

from stylo_spark.engines.engine import Broadcast
from stylo_spark.markers.ragged import spans, turns
from stylo_spark.markers.streams import TOKENS_A_WORD, Streams, passages_in
from stylo_spark.methods.features.grams import MOST_PASSAGES
from stylo_spark.methods.features.tally import Rows
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.job import Job

MOST_TEXTS, TEXTS_AN_AUTHOR = 2000, 8  # authors come in with so many texts at a time
SAMPLE_PASSAGES = 10_000


class Sample(NamedTuple):
    passages: Streams
    # Of each passage.
    work: Rows
    owner: Rows
    fold: Rows


def sample_passages(
    job: Job, shared: Broadcast[Catalog], digests: np.ndarray, texts: Rows, owner: Rows
) -> Sample:
    """Its order depends only on the texts, since float sums depend on it."""
    catalog = shared.value
    texts = texts[np.argsort(digests[texts], kind="stable")]
    _, first, inverse = np.unique(owner[texts], return_index=True, return_inverse=True)
    texts = texts[np.lexsort((first[inverse], turns(owner[texts]) // TEXTS_AN_AUTHOR))][:MOST_TEXTS]
    available = passages_in((TOKENS_A_WORD * catalog.words[texts]).astype(int))
    most = min(SAMPLE_PASSAGES, job.settings.models.passages)
    cap = next((cap for cap in range(MOST_PASSAGES, 1, -1) if np.minimum(available, cap).sum() <= most), 1)

    tasks = catalog.shard_tasks(texts, job.engine.partitions)
    parts = [
        part for found in job.engine.map("sample", partial(_passages, shared, cap), tasks) for part in found
    ]
    numbers, sizes = (np.concatenate([part[i] for part in parts]) for i in (0, 2))
    order = np.argsort(numbers)
    passages = Streams.joined([part[1] for part in parts]).take(spans(sizes, order))
    text = np.repeat(numbers[order], sizes[order])
    return Sample(passages, catalog.work[text], owner[text], catalog.fold[text])


def _passages(shared: Broadcast[Catalog], cap: int, task: Rows) -> list[tuple[Rows, Streams, Rows]]:
    found: list[tuple[Rows, Streams, Rows]] = []
    for _, numbers in shared.value.by_shard(task):
        passages, sizes = shared.value.streams(numbers).sample(cap)
        found.append((numbers, passages.trimmed(), sizes))
    return found
