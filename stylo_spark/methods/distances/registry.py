"""The methods that compare whole texts. docs/design.md says how to add one."""

from collections.abc import Sequence
from typing import NamedTuple

from stylo_spark.errors import InputError, did_you_mean
from stylo_spark.markers.families import FAMILIES
from stylo_spark.methods.distances.delta import Burrows, CosineDelta
from stylo_spark.methods.distances.kld import KldMixed, KldPairs, KldTags, KldWords
from stylo_spark.methods.distances.method import Method
from stylo_spark.methods.distances.whitened import Whitened
from stylo_spark.methods.features.grams import families_of
from stylo_spark.methods.features.vocabulary import TOKENS

# The most trusted first. Where there are no verdicts, the report shows the first that was computed.
_ALL: list[type[Method]] = [Whitened, CosineDelta, Burrows, KldWords, KldMixed, KldPairs, KldTags]
METHODS = {each.name: each for each in _ALL}


def chosen_methods(names: Sequence[str]) -> list[type[Method]]:
    """Looks up the named methods, or gives all of them if none is named."""
    asked = [name.strip().lower() for name in names]
    for name in asked:
        if name not in METHODS:
            hint = did_you_mean(name, METHODS)
            raise InputError(f"unknown method {name!r}{hint} There are {', '.join(METHODS)}")
    return [method for name, method in METHODS.items() if name in asked or not asked]


class Needs(NamedTuple):
    """The families that some methods need, and so the models to fit."""

    markers: list[str]  # each needs a background
    words: bool  # whether any needs the vocabulary
    blocks: tuple[str, ...]  # of the model of style, if any needs that

    @classmethod
    def of(cls, methods: Sequence[type[Method]], blocks: tuple[str, ...]) -> "Needs":
        """Gathers what these methods need. `blocks` are those that verdicts would rest on."""
        needed = {family for method in methods for family in method.families}
        verdicts = any(method.gives_verdicts for method in methods)
        markers = [family for family in FAMILIES if family in needed]
        return cls(markers, bool(needed - FAMILIES.keys()), blocks if verdicts else ())

    @property
    def families(self) -> list[str]:
        """The counts to sum for each author."""
        return [*self.markers, *([TOKENS] if self.words else []), *families_of(self.blocks)]
