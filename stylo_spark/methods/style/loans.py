"""Whether a reference suits a corpus, and what it then lends."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stylo_spark.markers.streams import Streams
from stylo_spark.methods.features.tally import Rows, sum_by
from stylo_spark.methods.style.constants import ENOUGH_WRITERS, USUAL_PAIRS
from stylo_spark.methods.style.model import StyleModel


class Loan(NamedTuple):
    """A reference, and those of its cohort who join a corpus's writers."""

    model: StyleModel
    members: Rows


def is_familiar(reference: StyleModel, texts: Streams) -> bool:
    """Tells whether the reference would give a ratio for most pairs of these texts."""
    ratios = reference.compare(reference.profile(texts)).log10()
    return bool(np.isfinite(ratios).mean() >= USUAL_PAIRS)


def borrow(reference: StyleModel, texts: Streams, writer: Rows) -> Rows | None:
    """Chooses the members, unless the reference declines the writers or takes them for one person."""
    n = int(writer.max()) + 1
    sums = sum_by(reference.profile(texts), writer, n)
    if (
        np.mean(replace(reference, abroad=True).compare(sums).log10()[~np.eye(n, dtype=bool)] < 0)
        < USUAL_PAIRS
    ):
        return None
    # A writer who is in both must not be their own rival.
    scores = reference.compare(sums, reference.population.members(reference.grams)).scores
    others = np.flatnonzero(
        scores.max(axis=0) < reference.calibration.scores(np.log(reference.population.writers))
    )
    return others[: round(len(others) * (1 - n / ENOUGH_WRITERS))]
