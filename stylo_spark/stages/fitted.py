"""The stored files of one fitting: its models, and the profiles of texts under them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from stylo_spark.cores import on_cores
from stylo_spark.markers.shards import pack_matrices, unpack_matrix
from stylo_spark.methods.features.grams import Grams
from stylo_spark.methods.features.scaling import Scaling
from stylo_spark.methods.features.tally import Features, Tally
from stylo_spark.methods.features.vocabulary import Vocabulary
from stylo_spark.methods.style.calibration import Calibrations
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.population import Population
from stylo_spark.methods.style.space import FOLDS, Space
from stylo_spark.store.arrays import Arrays, load_arrays, save_arrays
from stylo_spark.store.objects import flatten, restore

# Raise this when a change alters a stored model or profile. Runs then refit, from the stored counts.
MODEL_VERSION = 7


@dataclass(frozen=True)
class Fitted:
    """The files all start with `prefix`, and never change."""

    prefix: str
    folds: tuple[int, ...] = ()  # that have a model of style

    def url(self, name: str) -> str:
        """Locates one of the files."""
        return f"{self.prefix}.{name}.arrow"

    def profile_url(self, shard: str) -> str:
        """Locates the profiles of a shard's texts."""
        return self.url(f"profile-{shard}")

    def model_urls(self) -> list[str]:
        """Lists every file but the profiles."""
        by_fold = (f"{name}-{fold}" for name in ("space", "calibration") for fold in self.folds)
        return list(map(self.url, ["vocabulary", "scaling", "grams", "population", *by_fold]))

    def save_style(self, models: Sequence[StyleModel]) -> None:
        """Stores each fold's model of style. What they share is stored once."""
        parts = {name: flatten(getattr(models[0], name), "model") for name in ("grams", "population")}
        for fold, model in zip(self.folds, models, strict=True):
            parts[f"space-{fold}"] = flatten(replace(model.space, cohort={}), "model")
            parts[f"calibration-{fold}"] = flatten(model.calibrations, "model")
        on_cores(lambda name: save_arrays(self.url(name), parts[name]), parts)

    def save_vocabulary(self, vocabulary: Vocabulary) -> None:
        """Stores the commonest words."""
        save_arrays(self.url("vocabulary"), vars(vocabulary) | {"n_words": np.array([vocabulary.n_words])})

    def vocabulary(self) -> Vocabulary:
        """Reads the commonest words."""
        arrays = _small(self.url("vocabulary"))
        return Vocabulary(arrays["tokens"], int(arrays["n_words"][0]), arrays["rates"])

    def scaling(self) -> Scaling:
        """Reads the words' means and deviations."""
        return Scaling(**_small(self.url("scaling")))

    def grams(self) -> Grams:
        """Reads the markers of the model of style."""
        return _shared(Grams, self.url("grams"))

    def style(self, fold: int) -> StyleModel:
        """Reads the model of style for the texts of a fold."""
        return _style(self, fold)


def _part(kind: Any, url: str) -> Any:
    return restore(kind, load_arrays(url), "model")


_small, _shared = lru_cache(maxsize=4)(load_arrays), lru_cache(maxsize=4)(_part)


@lru_cache(maxsize=FOLDS + 1)
def _style(fitted: Fitted, fold: int) -> StyleModel:
    population, space = (
        _shared(Population, fitted.url("population")),
        _part(Space, fitted.url(f"space-{fold}")),
    )
    calibrations = _part(Calibrations, fitted.url(f"calibration-{fold}"))
    return StyleModel(fitted.grams(), population, space, calibrations)


def pack(features: Features) -> Arrays:
    """Lays counts out for storing."""
    arrays: Arrays = {}
    for family, tally in features.items():
        arrays |= {**pack_matrices(family, [tally.counts]), f"{family}.totals": tally.totals}
        if tally.norms is not None:
            arrays[f"{family}.norms"] = tally.norms
    return arrays


def unpack(arrays: Arrays) -> Features:
    """Undoes `pack`."""
    features = {}
    for family in (name.removesuffix(".totals") for name in arrays if name.endswith(".totals")):
        totals, norms = arrays[f"{family}.totals"].copy(), arrays.get(f"{family}.norms")
        features[family] = Tally(unpack_matrix(family, arrays), totals, norms)
    return features
