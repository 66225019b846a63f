"""Fits the model of style to a sample of the corpus: markers, and each fold's space and calibration."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from stylo_spark.dedup.works import first_with_same
from stylo_spark.engines.engine import Broadcast, Engine
from stylo_spark.kernels.compiled import Rows
from stylo_spark.markers.ragged import turns
from stylo_spark.markers.streams import PASSAGE_TOKENS, TOKENS_A_WORD, Streams
from stylo_spark.methods.features.grams import MOST_PASSAGES, Grams
from stylo_spark.methods.style.constants import ENOUGH_WRITERS
from stylo_spark.methods.style.loans import Loan, borrow
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.space import FOLDS
from stylo_spark.methods.style.training import KNOWN_WRITERS, PROLIFIC_WORKS, WHITENED_TEXTS, Sample, Training
from stylo_spark.methods.style.trials import fit_folds
from stylo_spark.progress import log, plural
from stylo_spark.settings import Settings
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fitted import Fitted
from stylo_spark.stages.references import NamedReference

TEXTS_A_TURN = 16  # Writers come into the sample with so many texts at a time.
# A text's vector stops growing at about five passages, and a sample holds a third of its passages' worth.
FULL_PASSAGES, VECTORS_SHARE = 5, 1 / 3


def draw_sample(
    engine: Engine, shared: Broadcast[Catalog], digests: np.ndarray, labels: bool, most: int
) -> Sample:
    """Takes up to `most` passages: of the labelled texts, or else of all with works in place of writers."""
    catalog = shared.value
    texts, writer = (catalog.labelled, catalog.author) if labels else (catalog.distinct, catalog.work)
    writers, texts = len(np.unique(writer[texts])), texts[np.argsort(digests[texts], kind="stable")]
    # A work that stands under two names has one wrong label, and would teach that the two write alike.
    claims = np.bincount(np.unique([catalog.work[texts], writer[texts]], axis=1)[0])
    undisputed = claims[catalog.work[texts]] == 1
    texts = texts[undisputed | ~np.isin(writer[texts], writer[texts[undisputed]])]
    # Every work gives a text before any gives a second.
    texts = texts[np.argsort(turns(catalog.work[texts]), kind="stable")]
    texts = texts[np.lexsort((first_with_same(writer[texts]), turns(writer[texts]) // TEXTS_A_TURN))]
    # Beyond the first texts, the fit has a use only for whole writers: those of the trials, and the prolific.
    _, order, sizes = np.unique(first_with_same(writer[texts]), return_inverse=True, return_counts=True)
    texts = texts[
        (np.arange(len(texts)) < WHITENED_TEXTS) | (order < KNOWN_WRITERS) | (sizes[order] >= PROLIFIC_WORKS)
    ]
    passages = TOKENS_A_WORD * catalog.words[texts] / PASSAGE_TOKENS
    kept = np.cumsum(np.minimum(passages, FULL_PASSAGES)) <= VECTORS_SHARE * most
    texts, caps = texts[kept], range(MOST_PASSAGES, 0, -1)
    cap = next(cap for cap in caps if np.minimum(passages[kept], cap).sum() <= most)

    tasks = catalog.shard_tasks(texts, engine.partitions)
    streams = Streams.joined(engine.map("sample", partial(_passages, shared, cap), tasks))
    place = np.argsort(np.concatenate(tasks))[np.argsort(np.argsort(texts))]
    work, writer = (
        np.unique(first_with_same(each[texts]), return_inverse=True)[1] for each in (catalog.work, writer)
    )
    fold = catalog.fold[texts] if labels else np.full(len(texts), FOLDS)
    return Sample(streams.take(place), work, writer, fold, writers, catalog.languages.take(texts))


def _passages(shared: Broadcast[Catalog], cap: int, task: Rows) -> Streams:
    parts = []
    for _, numbers in shared.value.by_shard(task):
        passages, sizes = shared.value.streams(numbers).sample(cap)
        parts.append(passages.joined_in(sizes).trimmed())
    return Streams.joined(parts)


def fit_style(
    engine: Engine,
    fitted: Fitted,
    sample: Sample,
    blocks: Sequence[str],
    settings: Settings,
    excluded: Sequence[str],
    reference: NamedReference | None = None,
) -> bool:
    """Stores the model for each of `fitted.folds`. Tells whether it has borrowed the reference's markers."""
    shared, loan = engine.broadcast(sample), None
    if reference and sample.writers < ENOUGH_WRITERS:
        model = reference.model.restricted(settings.markers.punctuation, excluded)
        (members,) = engine.map("try the reference", partial(_borrow, shared), [engine.broadcast(model)])
        loan = None if members is None else Loan(model, members)
        verdict = (
            f"lends {plural(len(loan.members), 'writer')}"
            if loan
            else "is unlike this corpus, and is not used"
        )
        (log.warning if settings.models.reference and not loan else log.info)(f"{reference.name} {verdict}")
    elif reference and settings.models.reference:
        log.info(f"With {ENOUGH_WRITERS} authors or more, the corpus needs no reference")
    # The folds share most of their work, so they are one task.
    fit = partial(_fit, shared, engine.broadcast(loan), blocks, settings, excluded)
    (shares,) = engine.map("fit", fit, [fitted])
    log.info(f"The views' weights: {', '.join(f'{block} {share:.0%}' for block, share in shares.items())}")
    return bool(loan)


def _borrow(sample: Broadcast[Sample], reference: Broadcast[StyleModel]) -> Rows | None:
    first = np.flatnonzero(turns(sample.value.writer) < TEXTS_A_TURN)
    return borrow(reference.value, sample.value.texts.take(first), sample.value.writer[first])


def _fit(
    shared: Broadcast[Sample],
    lent: Broadcast[Loan | None],
    blocks: Sequence[str],
    settings: Settings,
    excluded: Sequence[str],
    fitted: Fitted,
) -> dict[str, float]:
    sample, loan = shared.value, lent.value
    options = settings.models.vocabulary, excluded, settings.markers.punctuation, sample.languages
    grams = loan.model.grams if loan else Grams.choose(sample.texts, blocks, *options)
    models = fit_folds(Training(sample, grams, loan, settings.seed), fitted.folds, settings.models.shrinkage)
    fitted.save_style(models)
    return models[-1].calibration.shares()
