"""From cosines to the logarithm of a likelihood ratio, by one regression on trials.

If strangers' scores are standard normal and true authors' are d higher, the log ratio of a score s is
d (s - d / 2). The regression keeps that form. It learns the score's weights, and how d grows with the sides.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy.special import expit, logit

from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.style.constants import (
    PRIOR_GROWTH,
    PRIOR_SEPARATION,
    TRIALS_A_WORK,
    TRUE_SHARE,
    USUAL_WORDS,
)
from stylo_spark.methods.style.space import Pairs

MAD_TO_DEVIATION = 1.4826


class Spread(NamedTuple):
    """Where strangers' cosines lie, in each block. It needs no labels, since most pairs are strangers."""

    medians: list[float]
    deviations: list[float]

    @classmethod
    def of(cls, cosines: F64) -> "Spread | None":
        """Measures it on cosines (n_blocks, n), if there are any."""
        if not cosines.size:
            return None
        medians = np.median(cosines, axis=1)
        deviations = MAD_TO_DEVIATION * np.median(abs(cosines - medians[:, None]), axis=1)
        return cls(medians.tolist(), deviations.clip(0.01).tolist())

    @classmethod
    def mean(cls, parts: Sequence["Spread"], blocks: int) -> "Spread":
        """Averages some folds'. With no strangers to measure, the unit does not matter."""
        return cls(*np.mean(parts or [[np.zeros(blocks), np.ones(blocks)]], axis=0).tolist())

    def first(self, blocks: int) -> "Spread":
        """Keeps the first blocks."""
        return Spread(self.medians[:blocks], self.deviations[:blocks])


class Trials(NamedTuple):
    """Pairs whose answer is known. The other fields say whose the questioned side is."""

    pairs: Pairs
    same: np.ndarray
    mass: F64
    writer: Rows
    work: Rows
    fold: Rows


def joined(parts: Sequence[Any]) -> Any:
    """Puts trials, or any of their fields, end to end."""
    if isinstance(parts[0], tuple):
        return type(parts[0])(*map(joined, zip(*parts, strict=True)))
    return np.concatenate(parts, axis=-1)


class Calibration(BaseModel):
    """The regression. A weight that it lacks has its prior value."""

    blocks: list[str] = []
    spread: Spread = Spread([], [])
    weights: dict[str, float] = {}
    least: list[float] = [
        -99
    ] * 3  # the range of the sizes that were tried. Beyond it, one counts as its end.
    most: list[float] = [99] * 3
    works: int = 0  # that gave true pairs

    @property
    def fewest_words(self) -> float:
        """The length of the shortest trial."""
        return max(1, USUAL_WORDS * np.exp(self.least[0]))

    def log_ratios(self, pairs: Pairs) -> F64:
        """Gives the natural logarithm of each pair's ratio, before any limit."""
        return self._forward(self._terms(pairs), self._weights())[0]

    def shares(self) -> dict[str, float]:
        """Gives each block's share of the score."""
        weights = self._weights()
        slopes = np.exp([weights[block] for block in self.blocks]) / self.spread.deviations
        return dict(zip(self.blocks, (slopes / slopes.sum()).tolist(), strict=True))

    def scores(self, log_ratios: F64) -> F64:
        """Puts log ratios back on the scale of a cosine, at which 0 is a ratio of 1."""
        weights = self._weights()
        return log_ratios / (np.exp([weights[block] for block in self.blocks]) / self.spread.deviations).sum()

    def fitted(self, trials: Trials, writers: int) -> "Calibration":
        """Moves the weights as far from these as the trials warrant. `writers` are those of the centre."""
        from scipy.optimize import minimize

        works = np.unique(trials.work, return_index=True)[1]
        if not len(works):
            return self
        sizes = np.array(_sizes(trials.pairs))
        found = self.model_copy(
            update={
                "least": sizes.min(axis=1).tolist(),
                "most": sizes.max(axis=1).tolist(),
                "works": len(works),
            }
        )
        terms, prior = found._terms(trials.pairs), self._weights()
        # Every writer counts alike, as true author and as stranger, so that no ratio favours the prolific.
        mass = trials.mass / np.bincount(trials.writer, trials.mass)[trials.writer]
        for kind, share in ((trials.same, TRUE_SHARE), (~trials.same, 1 - TRUE_SHARE)):
            mass[kind] *= TRIALS_A_WORK * len(works) * share / TRUE_SHARE / mass[kind].sum()
        start, memo = np.array(list(prior.values())), {}

        def loss(values: F64) -> tuple[float, F64]:
            logs, slopes = found._forward(terms, dict(zip(prior, values, strict=True)), gradient=True)
            odds, moved = logs + logit(TRUE_SHARE), values - start
            chances = expit(odds)
            # Gauss and Newton's curvature.
            memo[values.tobytes()] = (slopes * (mass * chances * (1 - chances))) @ slopes.T + np.eye(
                len(values)
            )
            value = mass @ (np.logaddexp(0, odds) - trials.same * odds) + moved @ moved / 2
            return value, slopes @ (mass * (chances - trials.same)) + moved

        def curvature(values: F64) -> F64:
            return (
                memo[values.tobytes()]
                if values.tobytes() in memo
                else (loss(values), memo[values.tobytes()])[1]
            )

        best = minimize(
            loss,
            start,
            jac=True,
            hess=curvature,
            method="trust-exact",
            options={"gtol": 1e-4 * len(works), "maxiter": 40},
        )
        found.weights = dict(zip(prior, best.x.tolist(), strict=True))
        # The trials' writers are part of the centre, which sets any two of them 1/n further apart than others.
        found.weights["midpoint"] += float(np.log1p(1 / writers))
        return found

    def _weights(self) -> dict[str, float]:
        prior = dict.fromkeys(self.blocks, np.log(PRIOR_SEPARATION / len(self.blocks)))
        prior |= {
            "midpoint": np.log(PRIOR_SEPARATION**2 / 2),
            "length": PRIOR_GROWTH,
            "known length": PRIOR_GROWTH,
        }
        others = dict.fromkeys((*SHIFTS, *SIZES, *(f"level: {size}" for size in ("", *SIZES))), 0.0)
        return {name: float(self.weights.get(name, value)) for name, value in (others | prior).items()}

    def _terms(self, pairs: Pairs) -> dict[str, F64]:
        questioned, known, unit = pairs.questioned, pairs.known, np.mean(self.spread.deviations)
        scores = (
            (each - median) / deviation
            for each, median, deviation in zip(pairs.cosines, *self.spread, strict=False)
        )
        shifts = (
            *(side.hubness.mean(axis=0) / unit for side in (questioned, known)),
            10 * pairs.discriminant,
            known.prolific,
        )
        sizes = (
            size.clip(least, most)
            for size, least, most in zip(_sizes(pairs), self.least, self.most, strict=True)
        )
        return dict(zip(self.blocks, scores, strict=True)) | dict(
            zip((*SHIFTS, *SIZES), (*shifts, *sizes), strict=True)
        )

    def _forward(
        self, terms: dict[str, F64], weights: dict[str, float], gradient: bool = False
    ) -> tuple[F64, F64]:
        """The log ratios and, if asked for, their derivatives by each weight."""
        parts = {block: np.exp(weights[block]) * terms[block] for block in self.blocks}
        score = sum(parts.values()) + sum(weights[name] * terms[name] for name in SHIFTS)
        growth = np.exp(weights["length"] * terms["length"]) * np.exp(
            sum(weights[name] * terms[name] for name in SIZES[1:])
        )
        midpoint = growth * np.exp(weights["midpoint"])
        levels = {"level: ": np.ones(())} | {f"level: {name}": terms[name] for name in SIZES}
        logs = growth * (score - midpoint) + sum(weights[name] * level for name, level in levels.items())
        if not gradient:
            return logs, np.zeros(0)
        slopes = (
            levels | {name: growth * part for name, part in parts.items()} | {"midpoint": -growth * midpoint}
        )
        slopes |= {name: growth * terms[name] for name in SHIFTS}
        slopes |= {name: growth * (score - 2 * midpoint) * terms[name] for name in SIZES}
        return logs, np.array(np.broadcast_arrays(*(slopes[name] for name in weights)))


SHIFTS = ("hubness", "known hubness", "discriminant", "prolific")
SIZES = ("length", "known length", "known texts")


def _sizes(pairs: Pairs) -> tuple[F64, F64, F64]:
    usual = np.log(USUAL_WORDS)
    return pairs.questioned.log_words - usual, pairs.known.log_words - usual, pairs.known.log_texts
