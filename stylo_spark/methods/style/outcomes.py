"""How the trials came out, which shows where a case stands among true authors and strangers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.style.constants import LOWEST_DEVIATIONS

KEPT_TRIALS, NEAR_TRIALS = 6000, 400  # of each kind: in all, and for one pair of lengths
QUARTILES, QUARTILES_APART = (0.25, 0.5, 0.75), 2 * ndtri(0.75)  # The gap is in deviations.
SCORE, LOG10 = 2, 3


class Standing(NamedTuple):
    """What some trials got, in order."""

    true: F64
    strangers: F64


@dataclass
class Outcomes:
    """A column for each trial: its questioned words, its known words, its SCORE and its LOG10 ratio."""

    true: F32 = field(default_factory=lambda: np.zeros((4, 0), np.float32))
    strangers: F32 = field(default_factory=lambda: np.zeros((4, 0), np.float32))

    @classmethod
    def of(cls, trials: F64, same: np.ndarray, mass: F64) -> "Outcomes":
        """Keeps a fair sample of each kind. Near strangers were drawn more often, and have less `mass`."""
        n = min(KEPT_TRIALS, same.sum())
        steps = (np.random.default_rng(0).permutation(n) + 0.5) / n  # so that ties in length favour no writer
        so_far = np.cumsum(mass[~same])
        true = trials[:, same][:, (steps * same.sum()).astype(int)]
        strangers = trials[:, ~same][:, so_far.searchsorted(steps * so_far[-1])]
        return cls(true.astype(np.float32), strangers.astype(np.float32))

    def near(self, words: float, known_words: float, row: int = LOG10) -> Standing:
        """Gives the trials whose sides are nearest to these lengths. The questioned one matters more."""
        if (key := (*_half_octaves(np.array([words, known_words])).tolist(), row)) not in self._standings:
            found = []
            for trials in (self.true, self.strangers):
                ours, theirs = 2 * np.log2(trials[:2]) - np.array(key[:2])[:, None]
                gaps, n = 4 * ours**2 + theirs**2, min(NEAR_TRIALS, -(-len(ours) // 3))
                near = np.flatnonzero(gaps <= np.sort(gaps)[:n].max(initial=0))  # A stable sort is slow.
                found.append(
                    np.sort(trials[row, near[np.argsort(gaps[near], kind="stable")[:n]]]).astype(float)
                )
            self._standings[key] = Standing(*found)
        return self._standings[key]

    @cached_property
    def _standings(self) -> dict[tuple, Standing]:
        return {}

    def false_alarms(self, scores: F64, words: np.ndarray, known_words: np.ndarray) -> F64:
        """Gives the share of true authors' texts of such lengths that score as low as each, or lower."""
        found = np.full(len(scores), np.nan)
        cells = 100 * _half_octaves(words) + _half_octaves(known_words)
        for rows in groups(cells) if self.true.size else ():
            found[rows] = lower_tail(self.near(words[rows[0]], known_words[rows[0]], SCORE), scores[rows])
        return found


def lower_tail(standing: Standing, scores: F64) -> F64:
    """Estimates the share of true authors' scores that are at most each of these.

    The lowest true trials may have wrong labels, which are what is looked for. So the tail is counted without
    as many as could be strangers, and is no less than that of a curve through the bulk.
    """
    true, strangers = standing
    (low, median, high), bulk = np.quantile(strangers, QUARTILES), np.quantile(true, QUARTILES)
    wrong = min(0.5, 2 * np.mean(true <= median))  # Storey's estimate of the share of nulls
    ours, theirs = (each.searchsorted(scores, "right") / len(each) for each in standing)
    # A true text scores as a stranger's does, and something more. That is near to log-normal.
    lowest = min(median, bulk[0]) - LOWEST_DEVIATIONS * (high - low) / QUARTILES_APART
    logs, (low, median, high) = (np.log((each - lowest).clip(1e-6)) for each in (scores, bulk))
    curve = stdtr(len(true), (logs - median) / max(1e-6, (high - low) / QUARTILES_APART))
    return np.maximum((ours - wrong * theirs) / (1 - wrong), curve).clip(1 / (1 + len(true)), 1)


def _half_octaves(words: np.ndarray) -> np.ndarray:
    """Rounds lengths, so that many pairs share their trials."""
    return np.rint(2 * np.log2(words, dtype=float)).astype(int)
