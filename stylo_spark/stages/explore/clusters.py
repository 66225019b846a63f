"""Writes the table `clusters`: the texts that have no author, grouped by hand.

The neighbour lists sort the texts into blocks, and a task groups one block. Further rounds do the same with
the groups, since one hand's texts may have filled several blocks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.dedup.works import first_with_same
from stylo_spark.engines.engine import Broadcast, Engine
from stylo_spark.errors import Damaged
from stylo_spark.kernels.compiled import Rows
from stylo_spark.markers.ragged import groups, turns
from stylo_spark.methods.answers.clusters import Grouping, blocks_of, can_group, find_groups, numbered
from stylo_spark.methods.features.tally import Features, stack, take
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.style.loans import is_familiar
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.space import FOLDS
from stylo_spark.progress import log, plural
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.explore.neighbours import Links, Searched, nearest_unlabelled
from stylo_spark.stages.fit.models import Modelled
from stylo_spark.stages.fit.style import draw_sample, fit_style
from stylo_spark.stages.fitted import Fitted
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.job import Job
from stylo_spark.store import files
from stylo_spark.store.results import Result

LINKS = 3  # of each text's neighbours
TRIED_TEXTS = 40  # against a model that was fitted to others
BLOCK, MOST_ROUNDS = 800, 3
DELEGATES = 4  # texts that stand for a group in a later round


@dataclass(frozen=True)
class Round:
    """What its tasks hold. An item is a group that the earlier rounds have made, or a single text."""

    item: Rows  # of each text, or NOBODY
    block: Rows  # of each item
    named: Rows  # for any text of each item


def write_clusters(
    job: Job, corpus: Corpus, modelled: Modelled, searched: Searched, named: list[Rows], afresh: bool
) -> None:
    """Groups the texts. `named` pairs some with the authors who are named for them.

    Unless `afresh`, a group keeps the number that it had in the previous run.
    """
    catalog = modelled.catalog.value
    unlabelled = catalog.everything[catalog.author == NOBODY]
    if not catalog.fitted.folds or not len(unlabelled):
        return
    usable = ~catalog.repeat & (catalog.words >= job.settings.verdicts.min_words)
    group, support = catalog.everything, np.ones(len(catalog))
    if len(texts := unlabelled[usable[unlabelled]]) > 1:
        method = next(method for method in modelled.methods.value if method.gives_verdicts)
        links = nearest_unlabelled(job.run.folder, searched.lists[method.name], LINKS)
        texts = texts[np.argsort(corpus.digests[texts], kind="stable")]  # so that file names change nothing
        author = np.full(len(catalog), NOBODY)
        for numbers, authors in named:
            author[numbers] = authors
        group, support = group_texts(
            job.engine, modelled.catalog, _model(job, corpus, modelled, texts), texts, links, author
        )

    # A copy joins its original's group, but makes none with it.
    original, in_group = corpus.works.original, np.bincount(group)[group] > 1
    copies = unlabelled[catalog.repeat[unlabelled] & (original[unlabelled] != NOBODY)]
    while len(joining := copies[in_group[original[copies]] & ~in_group[copies]]):
        for values in (group, support, in_group):
            values[joining] = values[original[joining]]
    ids, sizes = catalog.ids.take(unlabelled), np.bincount(group)[group[unlabelled]]
    columns = {
        "doc_id": ids,
        "cluster": numbered(group[unlabelled], _previous_numbers(None if afresh else job.run.previous, ids)),
        "size": sizes,
        "support": pc.if_else(sizes > 1, support[unlabelled].round(3), None),
    }
    job.run.tables.write("clusters", 0, columns)
    found = plural(len(np.unique(group[in_group])), "group")
    log.info(f"{found} among {plural(len(ids), 'text')} without an author")


@dataclass(frozen=True)
class Unsent:
    """Stands for the broadcast of a model that the workers can read, and may hold already."""

    fitted: Fitted

    @property
    def value(self) -> StyleModel:
        """The model that has seen all the labels."""
        return self.fitted.style(FOLDS)


Sent = Broadcast[StyleModel] | Unsent


def _model(job: Job, corpus: Corpus, modelled: Modelled, texts: Rows) -> Sent:
    """The first that can serve: the labelled authors', the reference's, or one with works for writers."""
    engine, shared, settings = job.engine, modelled.catalog, job.settings
    fitted = shared.value.fitted

    def suits(model: Sent, abroad: bool) -> bool:
        task = partial(_suits, shared, model, abroad, len(texts))
        return engine.map("try a model for groups", task, [texts[:TRIED_TEXTS]])[0]

    if suits(Unsent(fitted), False):
        return Unsent(fitted)
    if job.reference and can_group(job.reference.model, len(texts)):
        lent = job.reference.model.restricted(settings.markers.punctuation, job.lexicon.excluded)
        if suits(sent := engine.broadcast(lent), True):
            return sent
    if len(fitted.folds) > 1:
        fitted = Fitted(files.join(job.run.scratch, "groups"), (FOLDS,))
        sample = draw_sample(engine, shared, corpus.digests, False, settings.models.passages)
        fit_style(engine, fitted, sample, modelled.needs.blocks, settings, job.lexicon.excluded)
    return Unsent(fitted)


def _suits(shared: Broadcast[Catalog], sent: Sent, abroad: bool, n: int, tried: Rows) -> bool:
    model = replace(sent.value, abroad=abroad)
    return model.is_tried and can_group(model, n) and is_familiar(model, shared.value.streams(tried))


def group_texts(
    engine: Engine,
    shared: Broadcast[Catalog],
    model: Sent,
    texts: Rows,
    links: Links,
    named: Rows,
) -> Grouping:
    """Gives a group for every text of the catalog. A group goes by the number of the first of its `texts`."""
    catalog = shared.value
    group, support = catalog.everything, np.ones(len(catalog))
    for _ in range(MOST_ROUNDS):
        firsts, own = np.unique(first_with_same(group[texts]), return_inverse=True)
        item = np.full(len(catalog), NOBODY)
        item[texts] = own
        one, other = item[links.texts], item[links.neighbours]
        usable = (one != NOBODY) & (other != NOBODY) & (one != other)
        delegates = texts[turns(own) < DELEGATES]
        most = max(2, BLOCK * len(firsts) // len(delegates))
        block = blocks_of(len(firsts), (one[usable], other[usable]), links.distances[usable], most)

        np.maximum.at(names := np.full(len(firsts), NOBODY), own, named[texts])
        given = engine.broadcast(Round(item, block, names))
        tasks = catalog.shard_tasks(delegates, engine.partitions)
        steps, finish = (
            [partial(_profiles, shared, model, given)],
            partial(_group_block, model, given, len(texts)),
        )
        leader, chance = np.arange(len(firsts)), np.ones(len(firsts))
        for items, found in engine.shuffle("groups", tasks, steps, finish, int(block.max()) + 1):
            leader[items], chance[items] = items[first_with_same(found.group)], found.support

        # A group is no surer than any of its parts.
        np.minimum.at(chance, leader, support[texts[firsts]])
        group[texts], support[texts] = texts[firsts[leader[own]]], chance[leader[own]]
        if not block.any() or np.array_equal(leader, np.arange(len(firsts))):
            break
    return Grouping(group, support)


def _profiles(
    shared: Broadcast[Catalog], model: Sent, given: Broadcast[Round], task: Rows
) -> Iterator[tuple[int, tuple[Rows, Features]]]:
    for numbers in shared.value.by_block(task):
        features = model.value.profile(shared.value.streams(numbers), shared.value.languages.take(numbers))
        item = given.value.item[numbers]
        for rows in groups(given.value.block[item]):
            yield int(given.value.block[item[rows[0]]]), (item[rows], take(features, rows))


def _group_block(
    model: Sent,
    given: Broadcast[Round],
    n: int,
    _block: int,
    pieces: list[tuple[Rows, Features]],
) -> tuple[Rows, Grouping]:
    item = np.concatenate([items for items, _ in pieces])
    order = np.argsort(item, kind="stable")
    ratios, item = model.value.compare(take(stack([each for _, each in pieces]), order)).log10(), item[order]
    found = find_groups(ratios, n, given.value.named[item], item)
    items, firsts = np.unique(item, return_index=True)
    return items, Grouping(found.group[firsts], found.support[firsts])


def _previous_numbers(previous: Result | None, ids: pa.Array) -> Rows:
    try:
        if previous:
            before = previous.table("clusters", ["doc_id", "cluster"])
            place = pc.index_in(ids, before["doc_id"].combine_chunks())
            return before["cluster"].take(place).fill_null(0).to_numpy()
    except Damaged as error:
        log.warning(f"{error}, so the groups are numbered afresh")
    return np.zeros(len(ids), int)
