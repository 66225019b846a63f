"""From cosines to a likelihood ratio: the same author, against another writer like those in the trials."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.logistic import logistic

NEAREST_SHARE = 0.2  # of the other writers, as in adaptive score normalisation for speakers
TRIALS_A_WRITER = 10  # how many independent pairs one writer is worth


@dataclass
class Pairs:
    """Known and questioned sides whose answer is known. Every field has a row for each pair."""

    cosines: F64  # (n, n_views)
    sizes: F64  # (n, 3): the questioned side's words, the known side's, and its number of works
    same: np.ndarray
    author: np.ndarray  # of the questioned side
    fold: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Pairs":
        return Pairs(*(values[rows] for values in vars(self).values()))

    @classmethod
    def joined(cls, parts: list["Pairs"]) -> "Pairs":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


class Ratios(BaseModel):
    """A logistic regression on the score, whose slope and level depend on how much text each side has."""

    views: dict[str, float]  # each one's share of the score
    least: list[float]  # the range of the sizes that were tried. Beyond it, a size counts as its end.
    most: list[float]
    weights: list[float]
    intercept: float
    writers: int  # n writers cannot show that a style is rarer than one in n, so no ratio passes n

    def score(self, cosines: F64) -> F64:
        return (cosines * list(self.views.values())).sum(axis=-1)

    def log10(self, scores: F64, sizes: F64) -> F64:
        odds = (_terms(scores, sizes, self.least, self.most) * self.weights).sum(axis=1) + self.intercept
        return (odds / np.log(10)).clip(-np.log10(self.writers), np.log10(self.writers))

    @classmethod
    def fit(cls, pairs: Pairs, views: list[str], writers: int) -> "Ratios | None":
        """None unless there are pairs of both kinds. They weigh alike, so that the odds are a ratio."""
        if pairs.same.all() or not pairs.same.any():
            return None
        mass = 1 / np.sqrt(np.bincount(pairs.author)[pairs.author])
        for kind in (pairs.same, ~pairs.same):
            mass[kind] *= TRIALS_A_WRITER * len(np.unique(pairs.author)) / mass[kind].sum()
        # Half of the score is shared equally, since a few writers can flatter one view.
        learned = logistic(pairs.cosines, pairs.same, mass)[0] + 1e-9
        shares = (learned / learned.sum() + 1 / len(views)) / 2
        least, most = (np.quantile(pairs.sizes, share, axis=0).tolist() for share in (0.01, 0.99))
        terms = _terms((pairs.cosines * shares).sum(axis=1), pairs.sizes, least, most)
        weights, intercept = logistic(terms, pairs.same, mass, rising=1)
        return cls(
            views=dict(zip(views, shares.tolist(), strict=True)),
            least=least,
            most=most,
            weights=weights.tolist(),
            intercept=intercept,
            writers=writers,
        )


def beyond_impostors(cosines: F64, *sides: F64) -> F64:
    """Less how near each side is to its nearest other writers, since some styles are near to many.

    A side has its cosines with those writers in its last axis.
    """
    nearest = max(1, round(NEAREST_SHARE * sides[0].shape[-1]))
    return cosines - np.mean([np.sort(side)[..., -nearest:].mean(axis=-1) for side in sides], axis=0)


def _terms(scores: F64, sizes: F64, least: list[float], most: list[float]) -> F64:
    logs = np.log(sizes.clip(least, most)) - np.log(np.multiply(least, most)) / 2
    return np.column_stack([scores, scores[:, None] * logs, logs, logs[:, 0] * logs[:, 1]])
