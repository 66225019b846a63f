"""Whitened views apart from a run's models: a reference's, or else those of the texts themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from stylo_spark.kernels.compiled import F32
from stylo_spark.markers.streams import Streams
from stylo_spark.methods.directions import Directions, Variation, own_scale
from stylo_spark.methods.features.grams import Grams
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.features.vocabulary import Vocabulary, most_widespread, root_rates, spread_of
from stylo_spark.methods.reference import Reference
from stylo_spark.settings import ModelSettings

OWN_MARKERS = 1000  # in each view. In a few texts, rarer ones are mostly their subjects.


@dataclass(frozen=True)
class ViewModels:
    grams: Grams
    directions: dict[str, Directions]

    @classmethod
    def lent(cls, reference: Reference, views: Sequence[str], excluded: Sequence[str]) -> "ViewModels":
        grams = replace(reference.grams, excluded=pa.array(excluded, pa.string()))
        return cls(grams, {view: reference.views[view].directions for view in views})

    @classmethod
    def own(cls, passages: Streams, views: Sequence[str], excluded: Sequence[str]) -> "ViewModels":
        """For a text or two. These only standardise the markers."""
        grams, directions = _grams(passages, views, excluded, OWN_MARKERS), {}
        for view in views:
            counts = grams.count(view, passages)
            centre = (roots := root_rates(counts)).mean(axis=0, dtype=float)
            none = np.zeros((0, len(centre)))
            directions[view] = Directions(own_scale(counts, roots), centre, none, np.zeros(0), np.ones(1))
        return cls(grams, directions)

    @classmethod
    def fitted(
        cls,
        passages: Streams,
        works: Rows,
        owners: Rows,
        views: Sequence[str],
        excluded: Sequence[str],
        settings: ModelSettings,
    ) -> "ViewModels":
        """Whitened by how each owner's passages vary. An owner may be a single work."""
        grams, folds = _grams(passages, views, excluded, settings.vocabulary), np.zeros_like(works)
        variations = (Variation(grams.count(view, passages), works, owners, folds, None) for view in views)
        return cls(
            grams,
            {view: each.fit(1, settings.shrinkage) for view, each in zip(views, variations, strict=True)},
        )

    def whitened(self, view: str, passages: Streams) -> F32:
        return self.directions[view].whitened(root_rates(self.grams.count(view, passages)).toarray())


def _grams(passages: Streams, views: Sequence[str], excluded: Sequence[str], size: int) -> Grams:
    words = Vocabulary.of(most_widespread(spread_of(passages.counts(), excluded), size), 1).tokens
    grams = Grams(words, pa.array(excluded, pa.string()), {})
    return replace(grams, keys={view: grams.most_widespread(view, passages, size) for view in views})
