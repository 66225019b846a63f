"""From cosines to the logarithm of a likelihood ratio, by one regression on trials.

If strangers' scores are standard normal and true authors' are d higher, the log ratio of a score s is
d (s - d / 2). The regression keeps that form: slope (s - midpoint) + level. It learns the weights in the
score, and how the other three grow with the two sides.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy.special import logit

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.style.constants import (
    AMPLE_WORDS,
    GROWTH_DOUBT,
    HUBNESS,
    LENT_DOUBT,
    PRIOR_GROWTH,
    PRIOR_SEPARATION,
    TRIALS_A_WORK,
    TRUSTED_WORKS,
    UNTRIED_TRUST,
    USUAL_DRIFT,
    USUAL_WORDS,
)
from stylo_spark.methods.style.outcomes import Outcomes
from stylo_spark.methods.style.space import Pairs

MAD_TO_DEVIATION = 1.4826
CURVATURE_TRIALS = 20_000


class Spread(NamedTuple):
    """Where strangers' cosines lie, in each block. It needs no labels, since most pairs are strangers."""

    medians: list[float]
    deviations: list[float]
    drifts: list[float]  # Few strangers have more, nor has a usual true pair.
    hubness: list[float]  # of a usual text

    @classmethod
    def of(cls, pairs: Pairs, strangers: np.ndarray, true: np.ndarray) -> "Spread | None":
        """Measures it on a table of pairs, of which some are marked as strangers' and some as true."""
        if not (cosines := np.array([each[strangers] for each in pairs.cosines])).size:
            return None
        medians = np.median(cosines, axis=1)
        deviations = MAD_TO_DEVIATION * np.median(abs(cosines - medians[:, None]), axis=1)
        drifts = np.array([np.quantile(each[strangers], USUAL_DRIFT) for each in pairs.drifts])
        if true.any():
            drifts = np.maximum(drifts, np.median(pairs.drifts[:, true], axis=1))
        hubness = np.median(pairs.questioned.hubness[..., 0].repeat(strangers.sum(axis=1), axis=1), axis=1)
        return cls(*np.array([medians, deviations.clip(0.01), drifts.clip(0.01), hubness]).tolist())

    @classmethod
    def mean(cls, parts: Sequence["Spread"], blocks: int) -> "Spread":
        """Averages some folds'. With no strangers to measure, the unit does not matter."""
        return cls(
            *np.mean(parts or [cls([0] * blocks, [1] * blocks, [1] * blocks, [0] * blocks)], axis=0).tolist()
        )

    def first(self, blocks: int) -> "Spread":
        """Keeps the first blocks."""
        return Spread(*(each[:blocks] for each in self))


class Trials(NamedTuple):
    """Pairs whose answer is known. The other fields say whose the questioned side is."""

    pairs: Pairs
    same: np.ndarray
    mass: F64
    writer: Rows
    work: Rows


def joined(parts: Sequence[Any]) -> Any:
    """Puts trials, or any of their fields, end to end."""
    if isinstance(parts[0], tuple):
        return type(parts[0])(*map(joined, zip(*parts, strict=True)))
    return np.concatenate(parts, axis=-1)


class Weights(NamedTuple):
    """The regression's weights. Those of the blocks, the slope and the midpoint act through exp."""

    blocks: list[float]
    shifts: list[float]  # of the score: for nearness to the cohort, the discriminants and the subject
    slope: list[float]  # each of these three for the terms of `Calibration._terms`
    midpoint: list[float]
    level: list[float]

    @classmethod
    def prior(cls, blocks: int) -> "Weights":
        """Gives the weights before any trial: the blocks count alike, and only the lengths matter."""
        growth = [PRIOR_GROWTH, PRIOR_GROWTH, 0, 0, 0]
        slope, midpoint = np.log(PRIOR_SEPARATION), np.log(PRIOR_SEPARATION / 2)
        return cls([-np.log(blocks)] * blocks, [0] * 7, [slope, *growth], [midpoint, *growth], [0] * 6)

    def doubts(self) -> F64:
        """Gives the standard deviation of each weight's prior."""
        growth = [1] + [GROWTH_DOUBT] * (len(self.slope) - 1)
        return np.array([1] * len(self.blocks + self.shifts) + growth + growth + [1] * len(self.level))

    def replaced(self, values: F64) -> "Weights":
        """Cuts a flat vector into weights of this shape."""
        return Weights(*(each.tolist() for each in np.split(values, np.cumsum(list(map(len, self)))[:-1])))


Terms = list[list[F32]]  # the blocks' standard scores, the shifts, and the sizes
SHIFT_SIDES, SIZE_SIDES = "qkkbkbb", "qqkbqk"  # what each depends on: the questioned side, the known, or both


class Calibration(BaseModel):
    """The regression, and the range over which it was tried."""

    blocks: list[str]
    spread: Spread
    weights: Weights
    # The shortest and longest sides that were tried, questioned and known. Others count as these.
    least: tuple[float, float] = 1, 1
    most: tuple[float, float] = 1e9, 1e9
    works: int = 0  # that gave true pairs
    lent_works: int = 0  # that the prior was fitted to, if it is a reference's
    usual_hubness: float = 0  # It matters only where no midpoint is fitted.

    def log_ratios(self, pairs: Pairs) -> F32:
        """Gives the natural logarithm of each pair's ratio, before any limit."""
        return _forward(self._terms(pairs), self.weights)[0]

    @property
    def trust(self) -> float:
        """The share of a log ratio that so many trials warrant."""
        return 1 - (1 - UNTRIED_TRUST) / (1 + (self.works + self.lent_works) / TRUSTED_WORKS)

    def unlabelled(self) -> "Calibration":
        """Gives the prior for texts with no labels. One that is near many others says less by being near."""
        weights = self.weights._replace(shifts=[HUBNESS, HUBNESS, *self.weights.shifts[2:]])
        return self.model_copy(update={"weights": weights, "usual_hubness": np.mean(self.spread.hubness)})

    def shares(self) -> dict[str, float]:
        """Gives each block's share of the score."""
        slopes = np.exp(self.weights.blocks) / self.spread.deviations
        return dict(zip(self.blocks, (slopes / slopes.sum()).tolist(), strict=True))

    def scores(self, log_ratios: F64) -> F64:
        """Puts log ratios back on the scale of a cosine, at which 0 is a ratio of 1."""
        slopes = np.exp(np.add(self.weights.blocks, self.weights.slope[0])) / self.spread.deviations
        return log_ratios / slopes.sum()

    def fitted(self, trials: Trials, share: float) -> "Calibration":
        """Moves the weights as far from these as the trials warrant. True pairs get `share` of the weight."""
        from scipy.optimize import minimize

        works = len(np.unique(trials.work))
        if not works:
            return self
        words = np.array([trials.pairs.questioned.words, trials.pairs.known.words])
        tried = {"least": tuple(words.min(axis=1)), "most": tuple(words.max(axis=1)), "works": works}
        tried["lent_works"] = self.works
        terms, mass = self.model_copy(update=tried)._terms(trials.pairs), _masses(trials, works, share)
        start = np.concatenate(self.weights)
        precision = (self.weights.doubts() * (LENT_DOUBT if self.works else 1)) ** -2.0

        signs, mass = np.where(trials.same, -1, 1).astype(np.float32), mass.astype(np.float32)
        lots = np.random.default_rng(0).random(len(mass), np.float32)

        @lru_cache(1)
        def loss(values: tuple[float, ...]) -> tuple[float, F64, F64]:
            """The penalised logistic loss, its gradient, and Gauss and Newton's curvature."""
            logs, slopes = _forward(terms, self.weights.replaced(np.array(values)), gradient=True)
            against, moved = signs * (logs + float(logit(share))), values - start
            small = np.exp(-abs(against))
            losses, wrong = against.clip(0) + np.log1p(small), np.exp(against.clip(max=0)) / (1 + small)
            gradient = slopes @ (mass * signs * wrong) + precision * moved
            # The curvature only steers, so the lighter trials are sampled for it.
            bends = mass * small / (1 + small) ** 2
            kept = np.flatnonzero(bends >= lots * (least := bends.sum() / CURVATURE_TRIALS))
            slopes = slopes.take(kept, axis=1) * np.sqrt(bends[kept].clip(least))
            total = (mass * losses).sum(dtype=float) + precision @ moved**2 / 2
            return total, gradient, slopes @ slopes.T + np.diag(precision)

        best = minimize(
            lambda values: loss(tuple(values))[:2],
            start,
            jac=True,
            hess=lambda values: loss(tuple(values))[2],
            method="trust-exact",
            options={"gtol": 1e-3 * works, "maxiter": 25},
        )
        return self.model_copy(update=tried | {"weights": self.weights.replaced(best.x)})

    def _terms(self, pairs: Pairs) -> Terms:
        """Every term is scaled so that a weight of about 1 is to be expected."""
        sides, unit = (pairs.questioned, pairs.known), 2 * fmean(self.spread.deviations)
        scores = [(each - m) / d for each, m, d in zip(pairs.cosines, *self.spread[:2], strict=True)]
        # The questioned side's rival would give a trial away, since its true writer is in the cohort.
        nearness = pairs.questioned.hubness, pairs.known.hubness, pairs.known.rival
        shifts = [(each.mean(axis=0) - self.usual_hubness) / unit for each in nearness]
        shifts += [20 * pairs.discriminant, 2 * pairs.known.prolific]
        # More words tell ever less, since a writer differs from one work to the next.
        ours, theirs = (
            np.log(
                (1 / USUAL_WORDS + 1 / AMPLE_WORDS) / (1 / side.words.clip(least, most) + 1 / AMPLE_WORDS)
            ).astype(np.float32)
            for side, least, most in zip(sides, self.least, self.most, strict=True)
        )
        # A longer known side has more of every subject.
        shifts += [pairs.overlap / unit, pairs.overlap * (theirs / unit / 2)]
        norms = [pairs.questioned.log_norms.mean(axis=0), pairs.known.log_norms.mean(axis=0) + 0.5]
        sizes = [np.ones(()), ours, theirs, (ours + theirs) ** 2 / 8, *norms]
        return [[np.asarray(each, np.float32) for each in terms] for terms in (scores, shifts, sizes)]


@dataclass
class Calibrations:
    """A model's three regressions, and what they make of the trials."""

    whole: Calibration
    by_words: Calibration  # of the first block alone
    on_subject: Calibration  # the same, against strangers who share the subject
    outcomes: Outcomes = field(default_factory=Outcomes)


def _masses(trials: Trials, works: int, true_share: float) -> F64:
    """Every writer counts alike, as true author and as stranger, so that no ratio favours the prolific."""
    mass = trials.mass / np.bincount(trials.writer, trials.mass)[trials.writer]
    for kind, odds in ((trials.same, 1), (~trials.same, 1 / true_share - 1)):
        mass[kind] *= TRIALS_A_WORK * works * odds / mass[kind].sum()
    return mass


def _forward(terms: Terms, weights: Weights, gradient: bool = False) -> tuple[F32, np.ndarray]:
    """The log ratios and, if asked for, their derivatives by each weight."""

    def dot(factors: Sequence[float], values: Sequence[F32], sides: str = SIZE_SIDES) -> F32:
        """Terms of one side alone are added up before they are spread over a table of pairs."""
        sums: dict[str, F32] = {}
        for factor, value, side in zip(factors, values, sides, strict=True):
            term = np.float32(factor) * value
            sums[side] = term + sums[side] if side in sums else term
        return reduce(np.add, sums.values())

    scores, shifts, sizes = terms
    parts = [math.exp(weight) * score for weight, score in zip(weights.blocks, scores, strict=True)]
    slope, midpoint = np.exp(dot(weights.slope, sizes)), np.exp(dot(weights.midpoint, sizes))
    core = slope * (reduce(np.add, parts) + dot(weights.shifts, shifts, SHIFT_SIDES) - midpoint)
    logs = core + dot(weights.level, sizes)
    if not gradient:
        return logs, np.zeros(0)
    factors: list[tuple] = [(slope, each) for each in parts + shifts]
    factors += [(factor, size) for factor in (core, -slope * midpoint, 1) for size in sizes]
    slopes = np.empty((len(factors), len(logs)), np.float32)  # The fit waits on memory, so it is kept small.
    for row, (factor, term) in zip(slopes, factors, strict=True):
        np.multiply(factor, term, out=row)
    return logs, slopes
