"""The background model: the Brown corpus's, or that of a corpus that the user names."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from stylo_spark.corpus import Source
from stylo_spark.engines.engine import Broadcast
from stylo_spark.errors import InputError
from stylo_spark.kernels.compiled import Rows
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.families.family import Background
from stylo_spark.progress import log, plural
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.ingest.count import count, counts_shelf
from stylo_spark.stages.job import Job
from stylo_spark.stages.rows import constant


def fit_background(job: Job, sources: Sequence[Source], families: Sequence[str]) -> Background:
    """Estimates each family's background rates, and writes the table `background`."""
    counts = _count(job, sources, families) if sources and families else {}
    background = {}
    for part, name in enumerate(families):
        family = FAMILIES[name](job.lexicon)
        rates = background[name] = family.background(counts.get(name))
        columns = {"family": constant(name, len(rates)), "marker": family.markers, "probability": rates}
        job.run.tables.write("background", part, columns)
    return background


def _count(job: Job, sources: Sequence[Source], families: Sequence[str]) -> dict[str, np.ndarray]:
    texts, rejects, *_ = count(job, sources, "count the background")
    if not len(texts):
        why = "; ".join(rejects["detail"][:1].to_pylist())
        raise InputError(f"markers.background has no usable text: {why}")
    log.info(f"Background: {plural(len(texts), 'text')}, {plural(len(rejects), 'unusable input')}")
    catalog = Catalog.of(texts, job.cache.url(counts_shelf(job.lexicon).folder))
    tasks = catalog.shard_tasks(catalog.everything, job.engine.partitions)
    sums = job.engine.map("background", partial(_sum, job.engine.broadcast(catalog), families), tasks)
    return {family: np.sum([part[family] for part in sums], axis=0) for family in families}


def _sum(shared: Broadcast[Catalog], families: Sequence[str], numbers: Rows) -> dict[str, np.ndarray]:
    features = shared.value.features(numbers, families)
    return {family: tally.counts.sum(axis=0, dtype=np.int64) for family, tally in features.items()}
