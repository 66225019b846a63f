"""The models that methods use, and their stored files."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from stylo_spark.kernels.products import unpack_symmetric
from stylo_spark.markers.families.family import Background
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.views import VIEWS
from stylo_spark.methods.directions import Directions, LowRankWhitening
from stylo_spark.methods.features.grams import OWN_WORDS, VIEW_OF, WORDS, Grams, Space, counts_of, roots_of
from stylo_spark.methods.features.scaling import RATE_UNIT, Scaling
from stylo_spark.methods.features.tally import Features, Tally
from stylo_spark.methods.features.vocabulary import ROOTS, Vocabulary
from stylo_spark.methods.reference import Reference
from stylo_spark.methods.verdicts.kinds import Kinds
from stylo_spark.methods.verification.population import Population
from stylo_spark.methods.whitening import FOLDS, Covariance, Whitening
from stylo_spark.store.arrays import load_arrays, save_arrays

# Raise this when a change alters a stored model or profile. Runs then refit, from the stored counts.
MODEL_VERSION = 3
LOW_RANK = 0.15  # of the vocabulary


@dataclass(frozen=True)
class Fitted:
    """The files of one fitting, which all start with `prefix` and never change."""

    prefix: str
    views: tuple[str, ...] = ()  # none in version 1, or where there is no author

    def url(self, name: str) -> str:
        return f"{self.prefix}.{name}.arrow"

    def profile_url(self, shard: str) -> str:
        return self.url(f"profile-{shard}")

    def model_urls(self) -> list[str]:
        names = ["vocabulary", "scaling", "grams", *(f"directions-{view}" for view in self.views)]
        return list(map(self.url, [*names, *(f"whitening-{fold}" for fold in range(FOLDS))]))

    def save_vocabulary(self, vocabulary: Vocabulary) -> None:
        arrays = {
            "tokens": vocabulary.tokens,
            "n_words": np.array([vocabulary.n_words]),
            "rates": vocabulary.rates,
        }
        save_arrays(self.url("vocabulary"), arrays)

    def vocabulary(self) -> Vocabulary:
        arrays = _small(self.url("vocabulary"))
        return Vocabulary(arrays["tokens"], int(arrays["n_words"][0]), arrays["rates"])

    def save_scaling(self, scaling: Scaling) -> None:
        save_arrays(self.url("scaling"), vars(scaling))

    def scaling(self) -> Scaling:
        return Scaling(**_small(self.url("scaling")))

    def save_whitening(self, fold: int, covariance: Covariance) -> None:
        """From few passages, its axes say as much as the whole matrix, in far less space and time."""
        if covariance.rank < LOW_RANK * len(covariance.centre):
            (axes, variances), rest = covariance.axes(), np.array([covariance.rest])
            model = Directions(
                covariance.scale, covariance.centre, axes.astype(np.float16), rest + variances, rest
            )
            arrays = {f"low.{name}": values for name, values in vars(model).items()}
        else:
            arrays = {"precision": lapack.strttp(covariance.precision())[0], "centre": covariance.centre}
        save_arrays(self.url(f"whitening-{fold}"), arrays, compression=None)

    def whitening(self, fold: int) -> Whitening | LowRankWhitening:
        return _whitening(self.url(f"whitening-{fold}"))

    def save_grams(self, grams: Grams, reference: Reference | None, population: Population | None) -> None:
        """With the reference's authors, so that the result stands without it."""
        arrays = grams.pack() | (population.pack() if population else {})
        if reference:
            arrays |= reference.kinds.pack()
            arrays |= {
                f"cohort.{view}": reference.views[view].authors.astype(np.float16) for view in grams.keys
            }
        save_arrays(self.url("grams"), arrays)

    def grams(self) -> Grams:
        return _grams(self.url("grams"))

    def population(self) -> Population | None:
        return Population.unpack(_small(self.url("grams")))

    def cohort(self, view: str) -> Tally | None:
        """The root rates of the reference's authors, who are never candidates."""
        return _cohort(self.url("grams"), view) if self.views else None

    def cohort_kinds(self) -> Kinds | None:
        arrays = _small(self.url("grams"))
        return Kinds.unpack(arrays) if "kinds.roots" in arrays else None

    def save_directions(self, view: str, by_fold: Mapping[int, Directions]) -> None:
        arrays = {
            f"{fold}.{name}": values for fold, each in by_fold.items() for name, values in vars(each).items()
        }
        save_arrays(self.url(f"directions-{view}"), arrays, compression=None)

    def directions(self, view: str, fold: int) -> Directions:
        return _directions(self.url(f"directions-{view}"), fold)

    def whitening_of(self, family: str, fold: int) -> Whitening | LowRankWhitening:
        return (
            self.whitening(fold)
            if family == ROOTS
            else _low_rank(self.url(f"directions-{VIEW_OF[family]}"), fold)
        )

    @property
    def spaces(self) -> list[Space]:
        """The corpus's own words have a whitening of full rank. A reference can lend only directions."""
        views = {view: Space(view, roots_of(view), counts_of(view)) for view in self.views}
        return list((views if self.cohort(WORDS) else views | {WORDS: OWN_WORDS}).values())

    def profile(self, texts: Streams) -> Features:
        """In every family that verdicts need."""
        return self.vocabulary().profile(texts.passages()) | (
            self.grams().profile(texts) if self.views else {}
        )

    def with_norms(self, features: Features) -> Features:
        """Adds the root rates' whitened lengths in every fold, which are dear to work out."""
        found = dict(features)
        for family in features.keys() & {ROOTS, *(space.roots for space in self.spaces)}:
            roots, rates = features[family], features[family].rates()
            norms = np.column_stack([self.whitening_of(family, fold).norms(rates) for fold in range(FOLDS)])
            found[family] = Tally(roots.counts, roots.totals, norms)
        return found


@lru_cache(maxsize=1)
def _grams(url: str) -> Grams:
    return Grams.unpack(_small(url))


@lru_cache(maxsize=len(VIEWS))
def _cohort(url: str, view: str) -> Tally | None:
    if (rates := _small(url).get(f"cohort.{view}")) is None:
        return None
    units = np.rint(rates.astype(float) * RATE_UNIT).astype(np.int32)
    return Tally(csr_array(units), np.full(len(rates), RATE_UNIT))


def _directions(url: str, fold: int) -> Directions:
    return Directions.unpack(load_arrays(url, [str(fold)]), str(fold))


@lru_cache(maxsize=FOLDS * len(VIEWS))
def _low_rank(url: str, fold: int) -> LowRankWhitening:
    return LowRankWhitening(_directions(url, fold))


_small = lru_cache(maxsize=4)(load_arrays)


@lru_cache(maxsize=FOLDS)
def _whitening(url: str) -> Whitening | LowRankWhitening:
    if "precision" not in (arrays := load_arrays(url)):
        return LowRankWhitening(Directions.unpack(arrays, "low"))
    precision = np.empty((len(arrays["centre"]),) * 2, np.float32)
    unpack_symmetric(arrays["precision"], precision)
    return Whitening(precision, arrays["centre"])


@dataclass(frozen=True)
class Models:
    """All that a method can draw on. Small enough to broadcast."""

    background: Background
    fitted: Fitted
    versions: Mapping[str, str]  # for each family, changes whenever its counts or its model do
