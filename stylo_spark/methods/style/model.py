"""The whole model, as one fold has it. The last fold's is what a result lends as a reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from stylo_spark.kernels.compiled import F64
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.views import WORDS
from stylo_spark.methods.features.grams import Grams
from stylo_spark.methods.features.tally import Features
from stylo_spark.methods.style.calibration import Calibration, Calibrations
from stylo_spark.methods.style.constants import FEWEST_WORKS
from stylo_spark.methods.style.limits import Ratios, limited
from stylo_spark.methods.style.population import Population
from stylo_spark.methods.style.space import Sides, Space, pairs_of


@dataclass
class StyleModel:
    """Texts become vectors by `grams`, sides in `space`, and ratios by `calibrations`."""

    grams: Grams
    population: Population
    space: Space
    calibrations: Calibrations
    abroad: bool = False  # whether its texts come from outside, and so may be of another kind

    def __post_init__(self) -> None:
        # Every fold has the same cohort, so it is stored once. A space that has it keeps its caches.
        if self.space.cohort is not self.population.cohort:
            self.space = replace(self.space, cohort=self.population.cohort)

    @property
    def calibration(self) -> Calibration:
        """The regression that sees every block."""
        return self.calibrations.whole

    @property
    def is_tried(self) -> bool:
        """Whether there were labels enough for its ratios to be given as answers."""
        return self.calibration.works > 0 and self.population.works >= FEWEST_WORKS

    def profile(self, texts: Streams, languages: pa.Array | None = None) -> Features:
        """Gives all that `compare` needs of some texts. It saves time to give their `languages`."""
        return self.grams.profile(texts, self.grams.compared, languages)

    def ratios(self, questioned: Sides, known: Sides, products: F64, rivals: F64 | None = None) -> Ratios:
        """Weighs pairs of sides, given their plain products as `pairs_of` takes them.

        It saves time to give the questioned sides' `rivals`, where they meet known ones more than once.
        """
        pairs, rivals = (
            pairs_of(questioned, known, products),
            self.rivals(questioned) if rivals is None else rivals,
        )
        return limited(pairs, (questioned, known), self.calibrations, self.population, self.abroad, rivals)

    def rivals(self, sides: Sides) -> F64:
        """Gives the share of the population's writers who have texts of each side's kind."""
        return self.population.genres.rivals(sides.counts, sides.language)

    def compare(self, questioned: Features, known: Features | None = None) -> Ratios:
        """Weighs each questioned side against each known one, or else against each other."""
        sides = self.space.sides(questioned)
        others = sides if known is None else self.space.sides(known)
        return self.ratios(sides, others, self.space.products(questioned, known or questioned))

    def compare_each(self, questioned: Features, known: Features) -> Ratios:
        """Weighs each questioned side against the known one in the same row."""
        sides = self.space.sides(questioned)
        rows = np.arange(len(sides.weights))
        return self.ratios(
            sides, self.space.sides(known), self.space.products(questioned, known, (rows, rows))
        )

    def restricted(self, punctuation: bool, excluded: Sequence[str]) -> "StyleModel":
        """Leaves out these words and, unless `punctuation` may count, the blocks that see any."""
        grams = replace(self.grams, excluded=pa.array(excluded, pa.string()))
        if punctuation or not grams.punctuation:
            return replace(self, grams=grams)
        calibrations = replace(self.calibrations, whole=self.calibrations.by_words)
        return replace(
            self, grams=grams.only([WORDS]), space=self.space.only([WORDS]), calibrations=calibrations
        )
