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
from stylo_spark.methods.style.training import Sample, Training
from stylo_spark.methods.style.trials import Tried, calibrations, trials_of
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
    return Sample(streams.take(place), work, writer, fold, writers)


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
    if loan:
        fitted.save("grams", loan.model.grams)
    else:
        engine.map("markers", partial(_choose, shared, blocks, settings, excluded), [fitted])

    lent = engine.broadcast(loan)
    tasks = [
        fitted.folds[first :: engine.partitions] for first in range(min(engine.partitions, len(fitted.folds)))
    ]
    found = engine.map("spaces", partial(_fit_spaces, fitted, shared, lent, settings), tasks)
    by_fold = engine.broadcast({fold: trials for part in found for fold, trials in part.items()})
    writers = sample.writers + (len(loan.members) if loan else 0)
    shares = engine.map("calibrate", partial(_calibrate, fitted, by_fold, writers, lent), fitted.folds)[-1]
    log.info(f"The views' weights: {', '.join(f'{block} {share:.0%}' for block, share in shares.items())}")
    return bool(loan)


def _borrow(sample: Broadcast[Sample], reference: Broadcast[StyleModel]) -> Rows | None:
    first = np.flatnonzero(turns(sample.value.writer) < TEXTS_A_TURN)
    return borrow(reference.value, sample.value.texts.take(first), sample.value.writer[first])


def _choose(
    sample: Broadcast[Sample],
    blocks: Sequence[str],
    settings: Settings,
    excluded: Sequence[str],
    fitted: Fitted,
) -> None:
    options = settings.models.vocabulary, excluded, settings.markers.punctuation
    fitted.save("grams", Grams.choose(sample.value.texts, blocks, *options))


def _fit_spaces(
    fitted: Fitted,
    sample: Broadcast[Sample],
    loan: Broadcast[Loan | None],
    settings: Settings,
    folds: Sequence[int],
) -> dict[int, Tried]:
    training, found = Training(sample.value, fitted.grams(), loan.value, settings.seed), {}
    population = training.population()
    if FOLDS in folds:
        fitted.save("population", population)
    for fold in folds:
        fitted.save(f"space-{fold}", space := training.space(fold, population, settings.models.shrinkage))
        found[fold] = trials_of(training, space, fold)
    return found


def _calibrate(
    fitted: Fitted,
    by_fold: Broadcast[dict[int, Tried]],
    writers: int,
    loan: Broadcast[Loan | None],
    fold: int,
) -> dict[str, float]:
    found = calibrations(by_fold.value, fold, fitted.grams().blocks, writers, loan.value)
    fitted.save(f"calibration-{fold}", found)
    return found.whole.shares()
