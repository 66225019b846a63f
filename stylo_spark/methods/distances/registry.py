"""The methods that compare whole texts. docs/design.md says how to add one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from stylo_spark.errors import InputError, did_you_mean
from stylo_spark.markers.families import FAMILIES
from stylo_spark.methods.distances.delta import Burrows, CosineDelta
from stylo_spark.methods.distances.kld import KldMixed, KldPairs, KldTags, KldWords
from stylo_spark.methods.distances.method import Method, VerdictMethod
from stylo_spark.methods.distances.whitened import Whitened
from stylo_spark.methods.features.grams import VIEW_OF
from stylo_spark.methods.features.vocabulary import ROOTS

# The most trusted first. Where there are no verdicts, the report shows the first that was computed.
_ALL: list[type[Method]] = [
    Whitened,
    CosineDelta,
    Burrows,
    KldWords,
    KldMixed,
    KldPairs,
    KldTags,
]
METHODS = {each.name: each for each in _ALL}


def chosen_methods(names: Sequence[str]) -> list[type[Method]]:
    """All of them, if none is named."""
    asked = [name.strip().lower() for name in names]
    for name in asked:
        if name not in METHODS:
            raise InputError(
                f"unknown method {name!r}{did_you_mean(name, METHODS)} There are {', '.join(METHODS)}"
            )
    return [method for name, method in METHODS.items() if name in asked or not asked]


def verdict_method(methods: Iterable[Method]) -> VerdictMethod | None:
    return next((method for method in methods if isinstance(method, VerdictMethod)), None)


class Needs(NamedTuple):
    """The families that some methods need, and so the models to fit."""

    markers: list[str]  # each needs a background
    profiles: list[str]  # these need a vocabulary
    views: list[str]

    @classmethod
    def of(cls, methods: Sequence[type[Method]], views: list[str]) -> "Needs":
        """`views` are those that verdicts would rest on."""
        views = views * any(issubclass(method, VerdictMethod) for method in methods)
        needed = {family for method in methods for family in method.author_families()}
        return cls(
            [family for family in FAMILIES if family in needed], sorted(needed - FAMILIES.keys()), views
        )

    @property
    def families(self) -> list[str]:
        return (
            self.markers + self.profiles + [family for family, view in VIEW_OF.items() if view in self.views]
        )

    @property
    def whitening(self) -> bool:
        return ROOTS in self.profiles
