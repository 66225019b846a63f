"""Counts texts again without what they quote, and without the passages that they share with other works."""

from dataclasses import replace
from functools import partial

import numpy as np

from stylo_spark.dedup.overlaps import among
from stylo_spark.dedup.quotations import cuts_of, parted_copies, quotations
from stylo_spark.dedup.works import labelled_works
from stylo_spark.engines.engine import Broadcast
from stylo_spark.kernels.compiled import Rows
from stylo_spark.progress import log, plural
from stylo_spark.stages.ingest.corpus import Corpus, with_works
from stylo_spark.stages.ingest.count import recount
from stylo_spark.stages.ingest.overlaps import SharedPassages
from stylo_spark.stages.job import Job
from stylo_spark.store.cache import key_bytes

Texts = Broadcast[tuple[Rows, Rows, Rows]]  # each one's words, author and labelled work


def leave_out_shared(job: Job, corpus: Corpus) -> Corpus:
    """Finds what each text quotes or shares with another work, and counts it again without that."""
    engine, catalog, passages = job.engine, corpus.catalog, corpus.passages
    if not job.settings.leaks.passages or not passages.filled:
        return corpus
    titles = labelled_works(corpus.texts["work"], catalog.author)
    texts = engine.broadcast((catalog.words, catalog.author, titles))
    if len(corpus.copies):
        parted = np.vstack(engine.map("find quotations", partial(_parted, passages, texts), passages.filled))
        if len(parted):
            copies = corpus.copies[~among(corpus.copies, parted)]
            catalog, works = with_works(catalog, corpus.texts, corpus.twin, copies)
            corpus = replace(corpus, catalog=catalog, works=works)

    task = partial(_cuts, passages, texts, engine.broadcast(catalog.work))
    cuts = np.vstack(engine.map("find shared passages", task, passages.filled))
    if not len(cuts):
        return corpus
    corpus = replace(corpus, cuts=np.asfortranarray(cuts[np.argsort(cuts[:, 0], kind="stable")]))
    cut = np.flatnonzero(np.isin(corpus.twin, cuts[:, 0]))
    ranges = (corpus.cuts_of(int(text)) for text in cut)
    places = recount(job, "leave out shared passages", corpus.wanted(cut), ranges)
    catalog, keys, counted = catalog.relocated(cut, places), corpus.keys.copy(), corpus.counted.copy()
    keys[cut] = key_bytes(places["key"])
    counted[cut] |= places["new"].to_numpy()
    words = int((corpus.catalog.words - catalog.words).sum())
    log.info(f"{plural(words, 'shared word')} left out of {plural(len(cut), 'text')}")
    return replace(corpus, catalog=catalog, keys=keys, counted=counted)


def _parted(passages: SharedPassages, texts: Texts, bucket: int) -> np.ndarray:
    found = passages.load(bucket)
    return parted_copies(found, quotations(found, *texts.value))


def _cuts(passages: SharedPassages, texts: Texts, work: Broadcast[Rows], bucket: int) -> np.ndarray:
    found = passages.load(bucket)
    cuts = cuts_of(found, quotations(found, *texts.value), work.value, texts.value[0])
    rows = [(text, *cut) for text, ranges in cuts.items() for cut in ranges]
    return np.array(rows, np.int64).reshape(-1, 3)
