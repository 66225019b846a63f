"""Runs held-out trials on a sample of the labelled works, and fits the calibration to them."""

from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from stylo_spark.engines.engine import Broadcast
from stylo_spark.markers.ragged import turns
from stylo_spark.methods.distances.method import Comparison, VerdictMethod, combined, of_letters
from stylo_spark.methods.distances.registry import verdict_method
from stylo_spark.methods.features.grams import WORDS, counts_of
from stylo_spark.methods.features.tally import Rows, stack
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.verdicts.calibration import FEWEST_WORKS, Calibration, calibrate
from stylo_spark.methods.verdicts.decision import leaders, standings
from stylo_spark.methods.verdicts.judge import Judge
from stylo_spark.methods.verdicts.kinds import Kinds
from stylo_spark.methods.verdicts.probes import TRIAL_WORDS, lengths_within, probes
from stylo_spark.methods.verdicts.trials import (
    IMPOSTORS,
    LEADERS,
    Trials,
    claimed_pairs,
    combined_trials,
    view_weights,
)
from stylo_spark.methods.verification.ratios import Pairs, Ratios
from stylo_spark.methods.whitening import FOLDS
from stylo_spark.progress import log, plural
from stylo_spark.settings import VerdictSettings
from stylo_spark.stages.attribution.attribute import GOLDEN
from stylo_spark.stages.attribution.ratios import side_sizes
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.authors import Authors
from stylo_spark.stages.fit.models import Modelled
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.job import Job

MOST_TEXTS = 600
TRIALS_A_LENGTH, MOST_TRIALS_A_TEXT = 1000, 12


def fit_judge(job: Job, corpus: Corpus, modelled: Modelled, authors: Broadcast[Authors]) -> Judge | None:
    catalog, settings, digests = modelled.catalog.value, job.settings, corpus.digests
    texts, n_authors = catalog.labelled, len(catalog.authors)
    if not n_authors or not verdict_method(modelled.methods.value):
        return None
    testable, untaught = (
        authors.value.owned.peers(catalog, texts) > 0,
        Judge([Calibration()] * (FOLDS + 1), None),
    )
    if n_authors < 2 or len(np.unique(catalog.work[texts[testable]])) < FEWEST_WORKS:
        return untaught

    texts = _sample(catalog, texts, testable, digests)
    seeds = dict(zip(texts.tolist(), (digests[texts] + np.uint64(settings.seed)).tolist(), strict=True))
    each = min(MOST_TRIALS_A_TEXT, -(-TRIALS_A_LENGTH // len(texts)))
    tasks = catalog.shard_tasks(texts, job.engine.partitions)
    parts = job.engine.map("calibrate", partial(_trials, modelled, authors, seeds, each), tasks)
    if not (found := [trials for part, _ in parts for trials in part]):
        return untaught
    views = {view: Trials.joined([trials[view] for trials in found]) for view in found[0]}
    kinds = Kinds.joined([kinds for _, part in parts for kinds in part])
    kinds = kinds[np.lexsort((*kinds.roots.T, kinds.work))]
    if lent := catalog.fitted.cohort_kinds():
        kinds = Kinds.joined([kinds, replace(lent, author=lent.author + n_authors)])
    with threadpool_limits(1):  # On sums this small, BLAS's threads would only wait for each other.
        weights = view_weights(views)
    trials = [combined_trials(views, weights)]
    trials += [combined_trials(views, of_letters(weights))] if of_letters(weights) != weights else []
    n_lent = len(catalog.fitted.cohort(WORDS) or ())
    exam = job.engine.broadcast((trials, claimed_pairs(views), list(views)))
    task = partial(_calibrate, exam, n_authors, n_lent, settings.verdicts)
    calibrations = job.engine.map("fit probabilities", task, range(FOLDS + 1))
    calibrations[-1].views, calibrations[-1].kind_unit = weights, kinds.unit()
    log.info(f"The views' weights: {', '.join(f'{view} {weight:.0%}' for view, weight in weights.items())}")
    if lent:
        log.info(f"{plural(n_lent, 'author')} of the reference stand beside the candidates")
    return Judge(calibrations, kinds)


def _calibrate(
    exam: Broadcast[tuple[list[Trials], Pairs, list[str]]],
    n_authors: int,
    n_lent: int,
    settings: VerdictSettings,
    fold: int,
) -> Calibration:
    """From the trials in all the views and, if they differ, those by letters alone."""
    trials, pairs, views = exam.value
    with threadpool_limits(1):
        whole, *letters = (
            calibrate(each[each.fold != fold], n_authors, n_lent > 0, settings.strangers, settings.threshold)
            for each in trials
        )
        whole.ratios = Ratios.fit(pairs[pairs.fold != fold], views, n_authors + n_lent)
    return whole.model_copy(update={"letters": letters[0]}) if letters else whole


def _sample(catalog: Catalog, texts: Rows, testable: np.ndarray, digests: np.ndarray) -> Rows:
    """Authors take turns, and so do each author's works. Those with one work can only be strangers."""
    texts, testable = texts[order := np.argsort(digests[texts], kind="stable")], testable[order]

    texts, testable = texts[order := np.argsort(turns(catalog.work[texts]), kind="stable")], testable[order]
    # Every work gives a text, as far as that goes, before any gives a second.
    order = np.lexsort((turns(catalog.author[texts]), turns(catalog.work[texts]) > 0, ~testable))
    return np.sort(texts[order[:MOST_TEXTS]])


def _trials(
    modelled: Modelled, models: Broadcast[Authors], seeds: dict[int, int], each: int, task: Rows
) -> tuple[list[dict[str, Trials]], list[Kinds]]:
    catalog, method = modelled.catalog.value, verdict_method(modelled.methods.value)
    assert method
    found, kinds, compare = [], [], partial(models.value.comparisons, catalog, memo={})
    for whole in catalog.by_block(task, by_fold=True):
        streams = catalog.streams(whole)
        words = method.words(catalog.features(whole, [counts_of(WORDS)]))
        kinds.append(Kinds.of(words, catalog.author[whole], catalog.work[whole]))
        stretches, text, lengths = probes(
            streams, catalog.words[whole], [seeds[n] for n in whole.tolist()], each
        )
        blocks = [catalog.fitted.profile(stretches)] if len(text) else []
        if len(long := whole[lengths_within(catalog.words[whole]) == len(TRIAL_WORDS)]):
            blocks.append(catalog.features(long, list(blocks[0])))
        numbers, lengths = (
            np.append(whole[text], long),
            np.append(lengths, [len(TRIAL_WORDS) - 1] * len(long)).astype(int),
        )
        for rows, given in compare(numbers, stack(blocks)) if blocks else ():
            found.append(_by_view(catalog, models.value, method, given, numbers[rows], lengths[rows]))
    return found, kinds


def _by_view(
    catalog: Catalog, models: Authors, method: VerdictMethod, given: Comparison, texts: Rows, lengths: Rows
) -> dict[str, Trials]:
    """The leaders are those of all the views together, with equal weights."""
    views, author = method.compare(given), catalog.author[texts]
    cosines = combined(views, dict.fromkeys(views, 1)).cosines
    order = leaders(cosines, LEADERS)
    is_true = order == author[:, None]
    about = {
        "place": np.where(is_true.any(axis=1), is_true.argmax(axis=1), NOBODY),
        "present": np.isfinite(cosines[np.arange(len(texts)), author]),
        "length": lengths,
        "text": texts,
        "work": catalog.work[texts],
        "author": author,
        "fold": catalog.fold[texts],
        "sizes": side_sizes(method, given, models.owned, author[:, None])[:, 0],
    }
    # Spread over the other authors by a rule that needs only the trial itself.
    draws = (method.words(given.texts).totals + texts)[:, None] * IMPOSTORS + np.arange(IMPOSTORS)
    steps = 1 + (draws * GOLDEN % 1 * (cosines.shape[1] - 1)).astype(int)
    claims = np.column_stack([author, (author[:, None] + steps) % cosines.shape[1]])
    seen = {name: standings(view, order, method.words(given.texts)) for name, view in views.items()}
    return {
        name: Trials(**vars(each), claims=np.take_along_axis(views[name].cosines, claims, 1), **about)
        for name, each in seen.items()
    }
