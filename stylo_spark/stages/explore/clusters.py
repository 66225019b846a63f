"""Writes the table `clusters`: the texts that have no author, grouped by hand."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.engines.engine import Broadcast
from stylo_spark.errors import Damaged
from stylo_spark.markers.views import LETTER_VIEWS
from stylo_spark.methods.clusters import Grouping, numbered
from stylo_spark.methods.distances.registry import verdict_method
from stylo_spark.methods.features.grams import WORDS
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.verification.sides import Whitenings
from stylo_spark.methods.view_models import ViewModels
from stylo_spark.progress import log, plural
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.explore import grouping
from stylo_spark.stages.explore.neighbours import Links, Searched, nearest_unlabelled
from stylo_spark.stages.fit.models import Modelled
from stylo_spark.stages.fit.references import Offer, offered
from stylo_spark.stages.fit.samples import sample_passages
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.job import Job
from stylo_spark.store.results import Result

LINKS = 3  # of each text's neighbours
TRIED_TEXTS = 40  # against the reference
# Old plays and treatises stand just beyond the built-in reference. Two strangers there share so much more.
NEARLY_COMPARABLE, SHARED_KIND = 1.5, 0.12


def write_clusters(
    job: Job, corpus: Corpus, modelled: Modelled, searched: Searched, named: Offer | None, afresh: bool
) -> None:
    catalog, method = modelled.catalog.value, verdict_method(modelled.methods.value)
    unlabelled = catalog.everything[catalog.author == NOBODY]
    if not method or not len(unlabelled):
        return
    usable = ~catalog.repeat & (catalog.words >= job.settings.verdicts.min_words)
    group, support = catalog.everything, np.ones(len(catalog))
    if len(texts := unlabelled[usable[unlabelled]]) > 1:
        links = nearest_unlabelled(job.run.folder, searched.lists[method.name], LINKS)
        texts = texts[np.argsort(corpus.digests[texts], kind="stable")]  # so that file names change nothing
        group, support = _grouped(job, corpus, modelled.catalog, texts, links, offered(named, job.settings))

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


def _grouped(
    job: Job, corpus: Corpus, shared: Broadcast[Catalog], texts: Rows, links: Links, offer: Offer | None
) -> Grouping:
    # Character n-grams add a little, at several times the cost.
    views = LETTER_VIEWS if len(texts) <= grouping.BLOCK else [WORDS]
    catalog, excluded = shared.value, job.lexicon.excluded
    group, lent, strangeness = partial(grouping.group_texts, job, shared, texts, links), None, np.inf
    if offer and offer.reference.views.keys() >= set(views):
        lent, task = (
            ViewModels.lent(offer.reference, views, excluded),
            partial(_strangeness, shared, job.engine.broadcast(offer)),
        )
        (strangeness,) = job.engine.map("reference for groups", task, [texts[:TRIED_TEXTS]])
    if lent and strangeness < 1:
        return group(lent, 0)

    owner = np.where(catalog.author == NOBODY, len(catalog.authors) + catalog.work, catalog.author)
    sample = sample_passages(job, shared, corpus.digests, catalog.distinct, owner)
    fit = partial(ViewModels.fitted, sample.passages, sample.work, sample.owner, views, excluded)
    found = group(job.engine.map("whiten for groups", fit, [job.settings.models])[0], 0)
    # If one person wrote them all, the texts' own centre is that person, and they all stand alone.
    alone = np.bincount(found.group)[found.group[texts]] == 1
    return (
        group(lent, SHARED_KIND) if lent and strangeness < NEARLY_COMPARABLE and alone.mean() > 0.5 else found
    )


def _strangeness(shared: Broadcast[Catalog], offer: Broadcast[Offer], texts: Rows) -> float:
    return Whitenings(offer.value.reference).strangeness(shared.value.streams(texts))


def _previous_numbers(previous: Result | None, ids: pa.Array) -> Rows:
    try:
        if previous:
            before = previous.table("clusters", ["doc_id", "cluster"])
            return (
                before["cluster"]
                .take(pc.index_in(ids, before["doc_id"].combine_chunks()))
                .fill_null(0)
                .to_numpy()
            )
    except Damaged as error:
        log.warning(f"{error}, so the groups are numbered afresh")
    return np.zeros(len(ids), int)
