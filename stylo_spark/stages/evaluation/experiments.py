"""Zhao and Zobel's experiments, and the verdicts' own, on any labelled corpus."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from stylo_spark.engines.engine import Broadcast
from stylo_spark.kernels.compiled import Rows
from stylo_spark.markers.counting import END, Cuts
from stylo_spark.markers.families import FAMILIES
from stylo_spark.methods.distances.registry import METHODS
from stylo_spark.progress import log
from stylo_spark.stages.attribution.attribute import Question, attribute
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.evaluation.examination import examine, ratio_metrics
from stylo_spark.stages.fit.words import profile
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.ingest.count import recount
from stylo_spark.stages.job import Job
from stylo_spark.store.tables import SCHEMAS, table_of

FRAGMENTS = (1000, 10_000)
FRAGMENT_START = 3000  # the paper's "few thousand words after the start"
MARKERS_SHOWN = 10
RATE_UNIT = 2**32  # rates are summed as integers, so that partitioning cannot matter


def fragment_cuts(cuts: Cuts, words: int, length: int) -> Cuts:
    """Cuts that keep `length` of the `words` that are left after `cuts`."""

    def position(kept: int) -> int:
        for low, high in cuts:
            if low <= kept:
                kept += high - low
        return kept

    first = min(FRAGMENT_START, words - length)
    begin, end = position(first), position(first + length - 1) + 1
    return ((0, begin), *(cut for cut in cuts if begin < cut[0] < end), (end, END))


def try_fragments(job: Job, corpus: Corpus, question: Question, length: int) -> pa.Table:
    """Measures accuracy on a fragment of each labelled text, with the text's whole work held out."""
    catalog, needs = question.modelled.catalog.value, question.modelled.needs
    texts = catalog.labelled[catalog.words[catalog.labelled] >= length]
    if not len(texts):
        log.info(f"No labelled text is long enough for a {length:,}-word fragment")
        return SCHEMAS["metrics"].empty_table()
    cuts = (fragment_cuts(corpus.cuts_of(text), int(catalog.words[text]), length) for text in texts)
    places = recount(job, f"count {length:,}-word fragments", corpus.wanted(texts), cuts)
    fragments = job.engine.broadcast(catalog.relocated(texts, places))
    if needs.words:
        profile(job.engine, fragments, texts)
    question, suffix = replace(question, tables=None, fragments=fragments), f"-{length}"
    scores = attribute(job.engine, question, texts, examine, f"attribute {length:,}-word fragments")
    by_author = scores.table(catalog.authors.to_pylist(), suffix)
    return pa.concat_tables([by_author, ratio_metrics(scores, suffix)])


def marker_usage(job: Job, question: Question) -> pa.Table:
    """Averages each marker's share of its family over each author's texts: the paper's Table 1."""
    modelled, everyone = question.modelled, question.everyone
    catalog, texts = modelled.catalog.value, question.owned.value.author_texts
    families = [FAMILIES[name](job.lexicon) for name in modelled.needs.markers if FAMILIES[name].in_paper]
    # The paper's own markers, and then the commonest others.
    shown: dict[str, Rows] = {}
    for family in families:
        counts, in_paper = everyone[family.name].counts.sum(axis=0), np.isin(family.markers, family.in_paper)
        shown[family.name] = np.lexsort((-counts, ~in_paper))[:MARKERS_SHOWN]
    tasks = catalog.shard_tasks(catalog.labelled, job.engine.partitions) if shown else []
    parts = job.engine.map("marker usage", partial(_sum_rates, modelled.catalog, shown), tasks)
    rows, names, sizes = [], [None, *catalog.authors.to_pylist()], [texts.sum(), *texts]
    for family in families:
        method = next(name for name, method in METHODS.items() if method.families == (family.name,))
        totals = np.sum([part[family.name] for part in parts], axis=0)
        for column, by_author in zip(shown[family.name], totals.T, strict=True):
            rows += [
                ("usage", method, author, family.markers[column], total / RATE_UNIT / n, n)
                for author, total, n in zip(names, [by_author.sum(), *by_author], sizes, strict=True)
            ]
    return table_of(rows, SCHEMAS["metrics"])


def _sum_rates(shared: Broadcast[Catalog], shown: dict[str, Rows], numbers: Rows) -> dict[str, np.ndarray]:
    catalog, sums = shared.value, {}
    for family, tally in catalog.features(numbers, list(shown)).items():
        sums[family] = np.zeros((len(catalog.authors), len(shown[family])), np.int64)
        units = np.rint(tally.rates()[:, shown[family]].toarray() * RATE_UNIT).astype(np.int64)
        np.add.at(sums[family], catalog.author[numbers], units)
    return sums
