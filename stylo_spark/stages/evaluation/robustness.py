"""Whether the answers hang on one setting: the tables `robustness` and `consensus`."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from stylo_spark.engines.engine import Broadcast
from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.methods.distances.method import Method
from stylo_spark.methods.distances.registry import Needs
from stylo_spark.methods.distances.square import square_distances
from stylo_spark.methods.distances.trees import Fork, consensus, ward_d
from stylo_spark.methods.distances.word_lists import WordListMethod
from stylo_spark.methods.search.pairs import Nearest
from stylo_spark.stages.attribution.attribute import Question
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.explore.describe import mapped_texts
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.job import Job
from stylo_spark.stages.rows import looked_up
from stylo_spark.stages.scores import Scores
from stylo_spark.store.parquet import TableWriter
from stylo_spark.store.tables import SCHEMAS, table_of

ROBUSTNESS_TABLES = ("robustness", "consensus")
TESTED_TEXTS = 1000  # labelled ones, which puts a setting's accuracy within about three points
FEWEST_LEAVES = 3


def vary_settings(job: Job, corpus: Corpus, question: Question, scores: Scores) -> None:
    """Attributes the questioned texts under other word lists, and writes the consensus of their trees."""
    methods = question.modelled.methods.value
    fixed = [method for method in methods if not isinstance(method, WordListMethod)]
    variants = [each for one in methods if isinstance(one, WordListMethod) for each in one.variants()]
    catalog = question.modelled.catalog.value
    questioned = catalog.everything[catalog.author == NOBODY]
    if len(questioned):
        accuracies = [scores.rate(("attribution", method.name, "accuracy")) for method in fixed]
        columns = {
            "method": [method.name for method in (*fixed, *variants)],
            "words": [*(None for _ in fixed), *(len(each.columns) for each in variants)],
            "culling": [*(None for _ in fixed), *(each.culling for each in variants)],
            "accuracy": pa.array(accuracies + _accuracies(job, corpus, question, variants), pa.float64()),
        }
        shared = job.engine.broadcast([*fixed, *variants])
        write = partial(_write, question, shared, pa.table(columns), job.run.tables)
        tasks = question.tasks(questioned, job.engine.partitions)
        job.engine.map("vary the settings", write, list(enumerate(tasks)))
    if variants and len(catalog) >= FEWEST_LEAVES:
        leaves = mapped_texts(corpus)
        trees = job.engine.map("consensus tree", partial(_tree, question.modelled.catalog, leaves), variants)
        nodes = consensus(trees, catalog.ids.take(leaves).to_pylist())
        job.run.tables.write("consensus", 0, table_of(nodes, SCHEMAS["consensus"]))


def _accuracies(
    job: Job, corpus: Corpus, question: Question, methods: list[WordListMethod]
) -> list[float | None]:
    catalog = question.modelled.catalog.value
    texts = catalog.labelled
    texts = texts[(question.owned.value.peers(catalog, texts) > 0) & question.asked[catalog.author[texts]]]
    if not methods or not len(texts) or question.asked.sum() < 2:
        return [None] * len(methods)
    texts = texts[np.argsort(corpus.digests[texts], kind="stable")[:TESTED_TEXTS]]
    tasks = question.tasks(texts, job.engine.partitions)
    count = partial(_count_right, question, job.engine.broadcast(list[Method](methods)))
    return (np.sum(job.engine.map("test the settings", count, tasks), axis=0) / len(texts)).tolist()


def _count_right(question: Question, methods: Broadcast[list[Method]], numbers: list[Rows]) -> Rows:
    author = question.modelled.catalog.value.author
    found = _nearest(question, methods.value, numbers)
    return np.sum([(nearest == author[texts, None]).sum(axis=0) for texts, nearest in found], axis=0)


def _write(
    question: Question,
    methods: Broadcast[list[Method]],
    about: pa.Table,
    tables: TableWriter,
    task: tuple[int, list[Rows]],
) -> None:
    catalog, (part, numbers) = question.modelled.catalog.value, task
    texts, nearest = map(np.concatenate, zip(*_nearest(question, methods.value, numbers), strict=True))
    rows = about.take(np.tile(np.arange(len(about)), len(texts)))
    rows = rows.append_column("doc_id", looked_up(catalog.ids, texts.repeat(len(about))))
    tables.write("robustness", part, rows.append_column("author", looked_up(catalog.authors, nearest)))


def _nearest(question: Question, methods: list[Method], numbers: list[Rows]) -> Iterator[tuple[Rows, Rows]]:
    """Some of the texts, and their nearest candidates (n_texts, n_methods) with their works held out."""
    families = Needs.of([type(method) for method in methods], question.modelled.needs.blocks).families
    for texts, lineup in question.lineups(numbers, families):
        allowed, nearest = question.candidates(texts), [Nearest.empty(len(texts), 1) for _ in methods]
        for file in lineup.files():
            for method, found in zip(methods, nearest, strict=True):
                found.offer(file.distances(method), allowed[:, file.columns], file.columns.start)
        yield texts, np.hstack([found.numbers for found in nearest])


def _tree(shared: Broadcast[Catalog], numbers: Rows, method: Method) -> list[Fork]:
    catalog = shared.value
    return ward_d(square_distances(method, catalog.features(numbers, method.families), catalog.fold[numbers]))
