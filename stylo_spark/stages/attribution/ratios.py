"""Likelihood ratios for a run's own texts and authors, and the figures that `evaluate` gives of them."""

import numpy as np
import pyarrow as pa

from stylo_spark.kernels.compiled import F64
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.distances.method import Comparison, VerdictMethod
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.verdicts.judge import Hearing, Judge
from stylo_spark.methods.verification.measures import measures, tippett
from stylo_spark.stages.fit.authors import AuthorWorks
from stylo_spark.store.tables import SCHEMAS, table_of


def side_sizes(method: VerdictMethod, given: Comparison, owned: AuthorWorks, claims: Rows) -> F64:
    """(n_texts, n_claims, 3), as in `Pairs`, with each text's own work taken from the known side."""
    held, n = given.held, len(claims)
    words = np.tile(method.words(given.authors).totals.astype(float), (n, 1))
    works = np.tile(np.bincount(owned.author, minlength=words.shape[1]), (n, 1))
    words[held.cells] -= method.words(held.sums).totals[held.works]
    works[held.cells] -= 1
    own = np.broadcast_to(method.words(given.texts).totals[:, None], claims.shape)
    return np.stack([own, *(np.take_along_axis(each, claims, 1) for each in (words, works))], axis=2).clip(1)


def claimed_ratios(judge: Judge, hearing: Hearing, folds: Rows, claims: Rows, sizes: F64) -> tuple[F64, F64]:
    """Each claim's score and log10 ratio; NaN for no claim, or one on an author with no other work.

    `folds` says which calibration each text takes, so that none is weighed by one that has seen it.
    """
    scores, found = np.full((2, *claims.shape), np.nan)
    for rows in groups(folds):
        if ratios := judge.calibrations[folds[rows[0]]].ratios:
            views = (hearing.views[view].cosines[rows] for view in ratios.views)
            cosines = np.stack([np.take_along_axis(view, claims[rows], 1) for view in views], axis=2)
            cosines[np.isinf(cosines) | (claims[rows] == NOBODY)[:, :, None]] = np.nan
            scores[rows] = ratios.score(cosines)
            found[rows] = ratios.log10(scores[rows].ravel(), sizes[rows].reshape(-1, 3)).reshape(
                len(rows), -1
            )
    return scores, found


def ratio_metrics(method: str, suffix: str, counts: np.ndarray) -> pa.Table:
    """From a histogram. It takes pairs of both kinds."""
    rows = []
    if counts.any(axis=1).all():
        for task, figures in (("verification", measures(counts)), ("tippett", tippett(counts))):
            rows += [(task + suffix, method, None, *figure, int(counts.sum())) for figure in figures.items()]
    return table_of(rows, SCHEMAS["metrics"])
