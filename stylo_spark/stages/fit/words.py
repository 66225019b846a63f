"""Fits the vocabulary, the whitening and the Deltas' scaling, and profiles texts with them."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack

from stylo_spark.engines.engine import Broadcast
from stylo_spark.errors import InputError
from stylo_spark.markers.ragged import groups
from stylo_spark.markers.shards import load_streams
from stylo_spark.markers.streams import PASSAGE_TOKENS, TOKENS_A_WORD
from stylo_spark.methods.features.scaling import Scaling, rate_moments
from stylo_spark.methods.features.tally import Rows, pack
from stylo_spark.methods.features.vocabulary import (
    TOKENS,
    Vocabulary,
    add_spreads,
    most_widespread,
    root_rates,
    spread_of,
)
from stylo_spark.methods.models import Fitted
from stylo_spark.methods.whitening import FOLDS, Scatter, fit_fold, scatter_of
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.references import Offer
from stylo_spark.stages.fit.views import fit_views
from stylo_spark.stages.job import Job
from stylo_spark.store import files
from stylo_spark.store.arrays import load_arrays, save_arrays

MOST_PASSAGES_A_TEXT = 200  # so that one huge text is not the whole covariance
FEWEST_TOKENS = 50
STORED_VIEWS_TOKENS = 10_000  # From this length, the views take about as much room as the tokens do.

Sample = tuple[Rows, csr_array]  # each passage's text, and its root rates


def fit(job: Job, shared: Broadcast[Catalog], digests: np.ndarray, whiten: bool, offer: Offer | None) -> None:
    catalog = shared.value
    _fit_vocabulary(job, shared, job.settings.models.vocabulary)
    if whiten:
        _fit_whitening(job, shared, digests)
    if catalog.fitted.views:
        fit_views(job, shared, digests, offer)
    moments = profile(job, shared, catalog.everything, whiten)
    catalog.fitted.save_scaling(Scaling.of(np.sum(moments, axis=0), len(catalog.distinct)))


def profile(job: Job, shared: Broadcast[Catalog], numbers: Rows, whiten: bool) -> list[np.ndarray]:
    """Stores the missing profiles of these texts' shards. Returns those texts' rate moments."""
    catalog = shared.value
    stored = {entry.url for entry in files.walk(catalog.fitted.prefix.rpartition("/")[0])}
    missing = np.array([catalog.profile_url(shard) not in stored for shard in range(len(catalog.shards))])
    tasks = catalog.shard_tasks(numbers[missing[catalog.shard[numbers]]], job.engine.partitions)
    return job.engine.map("profile", partial(_profile, shared, whiten), tasks)


def _profile(shared: Broadcast[Catalog], whiten: bool, task: Rows) -> np.ndarray:
    catalog, moments = shared.value, []
    for shard, numbers in catalog.by_shard(task):
        fitted, streams = catalog.fitted, load_streams(catalog.shard_url(shard))
        features = fitted.vocabulary().profile(streams.passages())
        features = fitted.with_norms(features) if whiten else features
        if fitted.views and streams.lengths.mean() >= STORED_VIEWS_TOKENS:
            features |= fitted.grams().profile(streams)
        save_arrays(catalog.profile_url(shard), pack(features))
        moments.append(rate_moments(features[TOKENS][catalog.row[numbers[~catalog.repeat[numbers]]]]))
    return np.sum(moments, axis=0)


def uses_whole_vocabulary(job: Job, shared: Broadcast[Catalog]) -> bool:
    tasks = shared.value.shard_tasks(shared.value.everything, job.engine.partitions)
    return bool(np.any(job.engine.map("words in use", partial(_in_use, shared), tasks), axis=0).all())


def _in_use(shared: Broadcast[Catalog], task: Rows) -> np.ndarray:
    return shared.value.features(task, [TOKENS])[TOKENS].counts.sum(axis=0) > 0


def _fit_vocabulary(job: Job, shared: Broadcast[Catalog], size: int) -> None:
    catalog, buckets = shared.value, min(job.engine.partitions, 8)
    tasks = catalog.shard_tasks(catalog.distinct, job.engine.partitions)
    found = job.engine.shuffle(
        "vocabulary",
        tasks,
        [partial(_spreads, shared, job.lexicon.excluded, buckets)],
        partial(_top, size),
        buckets,
    )
    if not found:
        raise InputError("markers.exclude leaves no word of the corpus")
    top = most_widespread(pa.concat_tables(table for table, _ in found), size)
    # A token of one passage cannot link two texts.
    top = top.slice(0, max(FEWEST_TOKENS, int((top["spread"].to_numpy() > 1).sum())))
    catalog.fitted.save_vocabulary(Vocabulary.of(top, sum(total for _, total in found)))


def _spreads(
    shared: Broadcast[Catalog], excluded: Sequence[str], buckets: int, task: Rows
) -> Iterator[tuple[int, pa.Table]]:
    catalog = shared.value
    table = add_spreads([spread_of(catalog.passages(*shard), excluded) for shard in catalog.by_shard(task)])
    bucket = pc.binary_length(table["token"]).to_numpy() % buckets
    for members in groups(bucket):
        yield int(bucket[members[0]]), table.take(members)


def _top(size: int, _bucket: int, pieces: list[pa.Table]) -> tuple[pa.Table, int]:
    table = add_spreads(pieces)
    return most_widespread(table, size), pc.sum(table["count"]).as_py()


def _fit_whitening(job: Job, shared: Broadcast[Catalog], digests: np.ndarray) -> None:
    catalog, settings = shared.value, job.settings.models
    texts = catalog.training
    texts = texts[np.argsort(digests[texts], kind="stable")[: settings.passages]]
    available = np.ceil(TOKENS_A_WORD * catalog.words[texts] / PASSAGE_TOKENS)
    caps = range(MOST_PASSAGES_A_TEXT, 0, -1)
    cap = next(cap for cap in caps if np.minimum(available, cap).sum() <= settings.passages)

    tasks = catalog.shard_tasks(texts, job.engine.partitions)
    sum_fold = partial(_sum_fold, shared, job.run.scratch)
    sums = dict(job.engine.shuffle("covariance", tasks, [partial(_sample, shared, cap)], sum_fold, FOLDS))
    job.engine.map("whitening", partial(_whiten, catalog.fitted, sums, settings.shrinkage), range(FOLDS))
    files.remove(sums.values())


def _sample(shared: Broadcast[Catalog], cap: int, task: Rows) -> Iterator[tuple[int, Sample]]:
    """Passages at even steps through each text."""
    catalog = shared.value
    for _, numbers in catalog.by_shard(task):
        passages, taken = catalog.streams(numbers).sample(cap)
        texts = np.repeat(numbers, taken)
        roots = root_rates(catalog.fitted.vocabulary().count(passages.counts()))
        for members in groups(catalog.fold[texts]):
            yield int(catalog.fold[texts[members[0]]]), (texts[members], roots[members])


def _sum_fold(
    shared: Broadcast[Catalog], scratch: str, fold: int, pieces: Sequence[Sample]
) -> tuple[int, str]:
    catalog, texts = shared.value, np.concatenate([texts for texts, _ in pieces])
    # Float sums depend on their order, so fix it.
    order = np.argsort(texts, kind="stable")
    roots, texts = vstack([roots for _, roots in pieces], format="csr")[order], texts[order]
    owners = catalog.author if len(catalog.authors) >= 2 else catalog.work
    scatter = scatter_of(roots, catalog.work[texts], owners[texts])
    sums, url = scatter.author_sums, files.join(scratch, f"scatter-{fold}.arrow")
    arrays = vars(scatter) | {"data": sums.data, "indices": sums.indices}
    save_arrays(url, arrays | {"author_sums": sums.indptr}, compression=None, durable=False)
    return fold, url


def _load_scatter(url: str) -> Scatter:
    arrays = load_arrays(url)
    parts = arrays.pop("data"), arrays.pop("indices"), arrays["author_sums"]
    sums = csr_array(parts, shape=(len(arrays["authors"]), len(arrays["squares"])), copy=True)
    return Scatter(**arrays | {"author_sums": sums})


def _whiten(fitted: Fitted, sums: dict[int, str], shrinkage: float, fold: int) -> None:
    scatters = {other: _load_scatter(sums[other]) for other in sorted(sums)}
    fitted.save_whitening(fold, fit_fold(scatters, fold, fitted.vocabulary().rates, shrinkage))
