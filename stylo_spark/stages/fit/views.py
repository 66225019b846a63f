"""Fits the views: which n-grams each keeps, and its whitening in each fold."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from stylo_spark.engines.engine import Broadcast
from stylo_spark.markers.views import VIEWS
from stylo_spark.markers.views.view import FIRST_WORD
from stylo_spark.methods.directions import Variation
from stylo_spark.methods.features.grams import WORDS, Grams
from stylo_spark.methods.features.tally import row_sums
from stylo_spark.methods.features.vocabulary import root_rates
from stylo_spark.methods.models import Fitted
from stylo_spark.methods.reference import FEWEST_AUTHORS, Reference
from stylo_spark.methods.verification.pairing import GROUPS, Pairing
from stylo_spark.methods.verification.population import FittedView, Paired, population_of
from stylo_spark.methods.whitening import FOLDS
from stylo_spark.progress import log
from stylo_spark.settings import ModelSettings
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.references import Offer
from stylo_spark.stages.fit.samples import Sample, sample_passages
from stylo_spark.stages.job import Job


def fit_views(job: Job, shared: Broadcast[Catalog], digests: np.ndarray, offer: Offer | None) -> None:
    catalog = shared.value
    owner = catalog.author if len(catalog.authors) >= 2 else catalog.work
    fitted, sample = catalog.fitted, sample_passages(job, shared, digests, catalog.training, owner)
    reference = offer and offer.reference.suited_to(sample.passages, sample.owner)
    excluded = pa.array(job.lexicon.excluded, pa.string())
    if reference:
        grams = replace(
            reference.grams, excluded=excluded, keys={v: reference.grams.keys[v] for v in fitted.views}
        )
    else:
        words = fitted.vocabulary().tokens
        grams = Grams(
            words, excluded, {WORDS: np.arange(FIRST_WORD, FIRST_WORD + len(words), dtype=np.uint64)}
        )
    if offer:
        verdict = "is comparable, and is used" if reference else "is unlike this corpus, and is not used"
        (log.warning if job.settings.models.reference and not reference else log.info)(
            f"{offer.name} {verdict}"
        )
    pairing = None
    if len(catalog.authors) >= FEWEST_AUTHORS:  # so that it can be a reference
        pairing = Pairing.of(sample.passages, sample.work, np.unique(sample.owner, return_inverse=True)[1])
    task = partial(
        _fit_view, fitted, job.engine.broadcast((sample, grams, reference, pairing)), job.settings.models
    )
    views = dict(zip(fitted.views, job.engine.map("views", task, fitted.views), strict=True))
    grams = replace(grams, keys={name: view.keys for name, view in views.items()})
    fitted.save_grams(grams, reference, population_of(pairing, views) if pairing else None)


def _fit_view(
    fitted: Fitted,
    given: Broadcast[tuple[Sample, Grams, Reference | None, Pairing | None]],
    settings: ModelSettings,
    view: str,
) -> FittedView:
    sample, grams, reference, pairing = given.value
    if view not in grams.keys:
        size = VIEWS[view].size * settings.vocabulary // VIEWS[WORDS].size
        grams = replace(grams, keys={view: grams.most_widespread(view, sample.passages, size)})
    counts = grams.count(view, sample.passages)
    variation = Variation(
        counts, sample.work, sample.owner, sample.fold, reference.views[view] if reference else None
    )
    # Without a reference, words have a whitening of their own.
    # No text is in the last, extra fold. So its model has seen them all, and is the one to lend.
    folds = [*range(FOLDS * (view != WORDS or bool(reference))), *[FOLDS] * bool(pairing)]
    fitted.save_directions(view, {fold: variation.fit(fold, settings.shrinkage) for fold in folds})
    paired = None
    if pairing:
        group_of = np.searchsorted(np.unique(sample.owner), np.arange(sample.owner.max() + 1)) % GROUPS
        unseen = [
            variation.fit_without(partial(np.take, group_of == group), settings.shrinkage)
            for group in range(GROUPS)
        ]
        openings = grams.count(view, pairing.openings)
        paired = Paired(
            *pairing.compare((variation.roots, root_rates(openings)), unseen),
            pairing.totals(counts.totals, openings.totals),
            pairing.totals(row_sums(counts.counts), row_sums(openings.counts)),
        )
    return FittedView(grams.keys[view], variation.counts, int(counts.totals.sum()), paired)
