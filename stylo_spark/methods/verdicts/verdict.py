"""What a verdict says, and the reasons for naming nobody."""

from dataclasses import dataclass

import numpy as np

from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.search.pairs import NOBODY

NAMED = -1
REASONS = (
    "too short: at this length the corpus's authors cannot be told from strangers",
    "no candidate fits: the author is probably not among them",
    "too close to call: more than one candidate fits",
    "corpus too small: it needs at least four works by authors who have two or more each",
    "only one known author: add texts by other writers of the same kind to compare with",
    "no known author: label some texts to have candidates",
    "not sure enough: the best author fits, but a similar writer outside the corpus might too",
    "depends on the edition: the letters alone give another answer than they do with the punctuation",
    "another kind of text: add texts of this kind by the candidates who have none",
    "unlike the best author: it lies outside the range of that author's own texts",
    "too few rivals: add texts of this kind by other writers, or give a reference",
)
TOO_SHORT, NO_FIT, TOO_CLOSE, TOO_SMALL, ONE_AUTHOR, NO_AUTHOR, UNSURE = range(7)
EDITION, ANOTHER_KIND, OUTSIDE, FEW_RIVALS = range(7, len(REASONS))


@dataclass
class Verdicts:
    """Authors by number, or NOBODY; probabilities are NaN where the corpus cannot give any."""

    best: Rows
    runner_up: Rows
    probability: F64
    closed_probability: F64
    runner_up_probability: F64
    stranger_probability: F64
    reason: Rows  # an index into REASONS, or NAMED

    @property
    def named(self) -> Rows:
        return np.where(self.reason == NAMED, self.best, NOBODY)


def no_verdicts(n: int, reason: int = NO_AUTHOR) -> Verdicts:
    nobody, unknown = np.full(n, NOBODY), np.full(n, np.nan)
    return Verdicts(nobody, nobody, unknown, unknown, unknown, unknown, np.full(n, reason))
