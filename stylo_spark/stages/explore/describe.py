"""Tables that describe the texts without attributing them: `markers` and `styles`."""

from collections.abc import Callable
from functools import partial
from operator import call

import numpy as np
import pyarrow as pa

from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.methods.distances.styles import style_coordinates
from stylo_spark.methods.features.vocabulary import TOKENS
from stylo_spark.stages.fit.models import Modelled
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.job import Job
from stylo_spark.stages.rows import constant, looked_up
from stylo_spark.store.parquet import TableWriter

TASK_TEXTS = 8192
MAPPED_TEXTS, MAPPED_QUESTIONED = 1000, 250


def describe(job: Job, corpus: Corpus, modelled: Modelled) -> None:
    """Writes the tables `markers` and `styles`, where the methods have counted what those need."""
    catalog, tables = modelled.catalog.value, job.run.tables
    tasks: list[Callable[[], None]] = []
    if modelled.needs.blocks:
        tasks.append(partial(_write_styles, modelled, tables, mapped_texts(corpus)))
    if modelled.needs.markers:
        cores = max(1, job.engine.partitions - len(tasks))
        for part, numbers in enumerate(catalog.block_tasks(catalog.everything, TASK_TEXTS, cores)):
            tasks.append(partial(_write_markers, modelled, tables, job.lexicon, part, numbers))
    job.engine.map("describe", call, tasks)


def mapped_texts(corpus: Corpus) -> Rows:
    """Samples texts by their content, with room kept for questioned ones."""
    order = np.argsort(corpus.digests, kind="stable")
    questioned = corpus.catalog.author[order] == NOBODY
    first = questioned & (np.cumsum(questioned) <= MAPPED_QUESTIONED)
    return np.sort(order[np.lexsort((questioned, ~first))[:MAPPED_TEXTS]])


def _write_markers(
    modelled: Modelled, tables: TableWriter, lexicon: Lexicon, part: int, numbers: Rows
) -> None:
    catalog, families = modelled.catalog.value, modelled.needs.markers
    for offset, (family, tally) in enumerate(catalog.features(numbers, families).items()):
        counts, rows = tally.counts, np.arange(len(numbers), dtype=np.int32)
        columns = {
            "doc_id": looked_up(catalog.ids.take(numbers), np.repeat(rows, np.diff(counts.indptr))),
            "family": constant(family, counts.nnz),
            "marker": looked_up(pa.array(FAMILIES[family](lexicon).markers), counts.indices),
            "count": counts.data,
        }
        tables.write("markers", len(families) * part + offset, columns)


def _write_styles(modelled: Modelled, tables: TableWriter, numbers: Rows) -> None:
    catalog = modelled.catalog.value
    coordinates, spreads = style_coordinates(catalog.features(numbers, [TOKENS])[TOKENS])
    columns = {"doc_id": catalog.ids.take(numbers), "coordinates": coordinates.tolist(), "spread": spreads}
    tables.write("styles", 0, columns)
