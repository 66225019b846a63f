"""Turns a comparison into verdicts. Runs, works and new texts all go through it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stylo_spark.methods.distances.method import (
    Comparison,
    Cosines,
    VerdictMethod,
    Weights,
    combined,
    of_letters,
)
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.verdicts.calibration import Calibration
from stylo_spark.methods.verdicts.decision import Case, decide
from stylo_spark.methods.verdicts.kinds import Kinds
from stylo_spark.methods.verdicts.verdict import Verdicts
from stylo_spark.settings import VerdictSettings


class Hearing(NamedTuple):
    views: dict[str, Cosines]
    case: Case


@dataclass(frozen=True)
class Judge:
    # One for each fold's labelled texts, fitted without that fold; and last, one for questioned texts.
    calibrations: list[Calibration]
    kinds: Kinds | None  # None if the corpus is too small for probabilities, or its models are of version 1

    def weights(self, method: VerdictMethod) -> Weights:
        names = [space.name for space in method.spaces]
        return self.calibrations[-1].views or dict.fromkeys(names, 1 / len(names))

    def hear(self, method: VerdictMethod, given: Comparison, works: Rows) -> Hearing:
        """`works` has each text's work, or NOBODY."""
        views, words = method.compare(given), method.words(given.texts)
        weights = self.weights(method)
        whole, letters = combined(views, weights), combined(views, of_letters(weights))
        gaps = None
        if self.kinds:
            texts = Kinds.of(words, np.full(len(works), NOBODY), works)
            gaps = self.kinds.nearest(texts, whole.cosines.shape[1]) / self.calibrations[-1].kind_unit
        return Hearing(views, Case(whole, letters, words, gaps))

    def decide(
        self, case: Case, known: Rows, fold: int, allowed: NDArray[np.bool_], settings: VerdictSettings
    ) -> Verdicts:
        found = [
            decide(case, known, allowed, self.calibrations[place], settings)
            for place, texts in ((-1, known == NOBODY), (fold, known != NOBODY))
            if texts.any()
        ]
        questioned, held_out = found[0], found[-1]
        columns = zip(vars(questioned).values(), vars(held_out).values(), strict=True)
        return Verdicts(*(np.where(known == NOBODY, *pair) for pair in columns))
