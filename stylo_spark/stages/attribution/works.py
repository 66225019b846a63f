"""The table `work_verdicts`: the questioned texts of each labelled work, judged as one text."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.answers.verdicts import no_verdicts
from stylo_spark.stages.attribution.attribute import Question
from stylo_spark.stages.attribution.lineup import lineups, texts_at_once
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.job import Job
from stylo_spark.stages.rows import spelled_out, verdict_rows
from stylo_spark.stages.tasks import batches_of

MOST_WORDS = 100_000  # of one work, whose texts are sampled beyond this
TASK_WORDS = 4_000_000

# A work's label, its numbers of texts and of words, and the texts to judge it by.
Work = tuple[str, int, int, Rows]


def judge_works(job: Job, corpus: Corpus, question: Question) -> None:
    """Joins the questioned texts of each labelled work, and writes a verdict on the whole."""
    catalog, titles = question.modelled.catalog.value, corpus.texts["work"]
    if not catalog.fitted.folds:
        return
    texts = catalog.everything[(catalog.author == NOBODY) & titles.is_valid().to_numpy(zero_copy_only=False)]
    names = titles.take(texts).unique().sort()
    works: list[Work] = []
    by_name = groups(pc.index_in(titles.take(texts), names).to_numpy())
    for name, members in zip(names.to_pylist(), by_name, strict=True):
        own = texts[members]
        distinct = own if catalog.repeat[own].all() else own[~catalog.repeat[own]]
        words = int(catalog.words[distinct].sum())
        works.append((name, len(own), words, distinct[:: max(1, words // MOST_WORDS)]))
    least = TASK_WORDS // texts_at_once(max(1, len(catalog.authors)))  # so that a task is one lineup
    costs = [max(least, catalog.words[judged].sum()) for *_, judged in works]
    tasks = batches_of(works, costs, TASK_WORDS, job.engine.partitions)
    job.engine.map("judge works", partial(_judge, question), list(enumerate(tasks)))


def _judge(question: Question, task: tuple[int, list[Work]]) -> None:
    catalog = question.modelled.catalog.value
    assert question.tables
    names, counts, words, members = zip(*task[1], strict=True)
    firsts, nobody = np.array([texts[0] for texts in members]), np.full(len(members), NOBODY)
    order: list[Rows] = [np.arange(len(firsts))]
    parts = [verdict_rows(firsts, nobody, no_verdicts(len(firsts)))]
    if len(catalog.authors):
        streams = catalog.streams(np.concatenate(members))
        grams = catalog.fitted.grams()
        features = grams.profile(streams.joined_in(np.array(list(map(len, members)))), grams.compared)
        order, parts = [], []
        for rows, lineup in lineups(catalog, question.owned.value, firsts, features):
            pools = (np.unique(question.pools.value.pool[members[row]]) for row in rows)
            allowed = np.array([question.pools.value.authors_in(each).any(axis=0) for each in pools])
            verdicts = lineup.verdicts(allowed & question.asked, question.settings.verdicts)
            order.append(rows)
            parts.append(verdict_rows(firsts[rows], nobody[rows], verdicts))
    table = spelled_out(parts, catalog.ids, catalog.authors).take(np.argsort(np.concatenate(order)))
    for name, values in (("work", names), ("texts", counts), ("words", words)):
        table = table.append_column(name, pa.array(values))
    question.tables.write("work_verdicts", task[0], table)
