"""What a reference's writers are like, as `verify` needs to know it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from stylo_spark.kernels.compiled import F64, U64
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.features.grams import WORDS
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.verification.pairing import Pairing
from stylo_spark.methods.verification.ratios import Pairs, Ratios
from stylo_spark.store.arrays import Arrays

# Each of these alone makes a case unlike the reference. About one in twenty of its own kind reach one.
REMOTE, FOREIGN = 3.5, 2.5  # deviations
MODERN = 0.08  # of the way from the nineteenth century's English to today's, past the reference's centre
FEWEST_PIECES = 10  # of one length, to say what is usual at it


class Usual(BaseModel):
    """How a measure of the reference's texts varies with their length: its median and its deviation."""

    words: list[float]
    medians: list[float]
    deviations: list[float]

    @classmethod
    def of(cls, values: F64, words: F64, levels: Rows) -> "Usual":
        parts = [rows for rows in groups(levels) if len(rows) >= FEWEST_PIECES] or [np.arange(len(levels))]
        parts.sort(key=lambda rows: np.median(words[rows]))
        return cls(
            words=[np.median(words[rows]) for rows in parts],
            medians=[np.median(values[rows]) for rows in parts],
            deviations=[max(1e-3, np.std(values[rows])) for rows in parts],
        )

    def deviations_from(self, values: F64, words: F64) -> F64:
        median, deviation = (
            np.interp(np.log(words), np.log(self.words), each) for each in (self.medians, self.deviations)
        )
        return (values - median) / deviation


class Population(BaseModel):
    ratios: Ratios
    remoteness: Usual  # the logarithm of a text's whitened length, averaged over the views
    coverage: Usual  # the share of its words that the reference knows
    rates: dict[str, list[float]]  # by view: each marker's occurrences in 1,000 words
    # Only for old books. By view: weights on centred root rates, which tell how modern a text is.
    modernity: dict[str, list[float]] = {}

    def strangeness(self, remoteness: F64, coverage: F64, modernity: F64, words: F64, shares: F64) -> float:
        """Of some texts together. From 1 on, two strangers like them would look alike.

        Only what the texts have in common can make them so. Its mean over them is also the less noisy.
        """
        signs = (
            self.remoteness.deviations_from(remoteness, words) / REMOTE,
            -self.coverage.deviations_from(coverage, words) / FOREIGN,
            modernity / MODERN,
        )
        return float(np.linalg.norm((np.array(signs) @ shares).clip(0)))

    def pack(self) -> Arrays:
        return {"population": pa.array([self.model_dump_json()])}

    @classmethod
    def unpack(cls, arrays: Arrays) -> "Population | None":
        return cls.model_validate_json(arrays["population"][0].as_py()) if "population" in arrays else None


class Paired(NamedTuple):
    """A pairing, in one view."""

    cosines: F64  # of the pairs
    # Of the pieces: their whitened lengths, and their numbers of all n-grams and of kept ones.
    norms: F64
    totals: F64
    kept: F64


class FittedView(NamedTuple):
    keys: U64
    counts: np.ndarray  # of each marker in the sample, and of all n-grams
    total: int
    paired: Paired | None


def population_of(pairing: Pairing, views: dict[str, FittedView]) -> Population | None:
    """What `verify` needs, if this result becomes a reference."""
    paired = {name: view.paired for name, view in views.items() if view.paired}
    words, questioned = paired[WORDS].totals.clip(1), pairing.questioned
    cosines = np.column_stack([view.cosines for view in paired.values()])
    pairs = Pairs(
        cosines, pairing.sizes(words), pairing.same, pairing.author[questioned], np.zeros(len(questioned))
    )
    with threadpool_limits(1):
        ratios = Ratios.fit(pairs, list(views), int(pairing.author.max()) + 1)
    remoteness = np.mean([np.log(view.norms) for view in paired.values()], axis=0)
    if not ratios:
        return None
    return Population(
        ratios=ratios,
        remoteness=Usual.of(remoteness, words, pairing.level),
        coverage=Usual.of(paired[WORDS].kept / words, words, pairing.level),
        rates={
            name: (1000 * view.counts / views[WORDS].total).round(4).tolist() for name, view in views.items()
        },
    )
