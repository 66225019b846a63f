"""What every text-level method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from stylo_spark.kernels.compiled import F64, Rows
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.families.family import Background
from stylo_spark.methods.features.scaling import Scaling
from stylo_spark.methods.features.tally import Features
from stylo_spark.methods.features.vocabulary import Vocabulary
from stylo_spark.methods.search.pairs import Queries, Targets, all_pairs, given_pairs
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.settings import Section, Settings

MOST_MARKERS_A_TEXT = 3000  # that a long text is taken to have, when sizing tasks

Side = TypeVar("Side", Queries, Targets)


@dataclass
class HeldOut:
    """The works to take out of the author models, each for some of the texts.

    A work counts once for each author who has texts in it: copies may stand under several.
    """

    sums: Features  # (n_works,)
    authors: Rows  # (n_works,)
    emptied: NDArray[np.bool_]  # (n_works,) the author has no other work
    # One entry for each text and each work held out for it, in order of text.
    texts: Rows
    works: Rows

    def among(self, authors: Rows, families: Sequence[str]) -> tuple["HeldOut", Rows]:
        """Keeps the works of these authors, who are in order, and numbers them so. Gives those works too."""
        kept = np.isin(self.authors, authors)
        works, entries = np.flatnonzero(kept), kept[self.works]
        places = authors.searchsorted(self.authors[works])
        numbers = works.searchsorted(self.works[entries])
        sums = {family: self.sums[family][works] for family in families}
        return HeldOut(sums, places, self.emptied[works], self.texts[entries], numbers), works

    def put(self, distances: F64, held_out: F64) -> F64:
        """Writes the distances to authors without the text's work over those to the whole authors."""
        distances[self.cells] = np.where(self.emptied[self.works], np.inf, held_out)
        return distances

    @property
    def cells(self) -> tuple[Rows, Rows]:
        """The entries' places in a matrix of texts by authors."""
        return self.texts, self.authors[self.works]


@dataclass
class Comparison:
    """Some texts of one fold, and the summed counts of some authors."""

    texts: Features
    authors: Features
    held: HeldOut
    fold: int = 0
    made: dict[Callable, Any] = field(default_factory=dict)  # shared by the comparisons of the same texts

    def of_texts(self, side: Callable[[Features, int], Side]) -> Side:
        """Gives the texts' queries or targets, which are made only once."""
        if side not in self.made:
            self.made[side] = side(self.texts, self.fold)
        return self.made[side]


class FittedModels(Protocol):
    """What has been fitted to the corpus."""

    def vocabulary(self) -> Vocabulary:
        """Gives the commonest words."""

    def scaling(self) -> Scaling:
        """Gives their means and deviations."""

    def style(self, fold: int) -> StyleModel:
        """Gives the model of style for the texts of a fold."""


@dataclass(frozen=True)
class Models:
    """All that a method can draw on. Small enough to broadcast."""

    background: Background
    fitted: FittedModels


class Method(ABC):
    """A distance between texts. It says what it needs, and stages never ask for one by name."""

    name: ClassVar[str]
    description: ClassVar[str]  # one line, for the report
    # The counts that it compares. Stages fit whatever models these need.
    families: ClassVar[tuple[str, ...]]
    # Its settings, and the table of the settings file that holds them. It can see no others.
    section: ClassVar[str] = ""
    Options: ClassVar[type[Section]] = Section
    # A method that is fitted to labels has one model a fold, and sees each query through its own fold's.
    folded: ClassVar[bool] = False
    # Whether its distances to authors are those of the model of style, which also gives the verdicts.
    gives_verdicts: ClassVar[bool] = False

    def __init__(self, settings: Settings, models: Models) -> None:
        table = getattr(settings, self.section, {})
        own = {key: table[key] for key in self.Options.model_fields if key in table}
        self.options: Any = self.Options(**own)
        self.models = models

    @abstractmethod
    def queries(self, texts: Features, fold: int) -> Queries:
        """Gives the first side of the distance."""

    @abstractmethod
    def targets(self, texts: Features, fold: int) -> Targets:
        """Gives the second side of the distance."""

    @property
    def parts(self) -> Sequence[tuple[float, "Method"]]:
        """The methods whose weighted sum it is. Search computes a shared part only once."""
        return [(1, self)]

    def to_authors(self, given: Comparison) -> F64:
        """Distances (n_texts, n_authors); infinite where holding out leaves the author no text.

        This way works for any method. One of its own can save building a model for each work held out.
        """
        queries, held = given.of_texts(self.queries), given.held
        rest = {name: given.authors[name][held.authors] - held.sums[name] for name in self.families}
        held_out = given_pairs(queries, self.targets(rest, given.fold), held.texts, held.works)
        return held.put(all_pairs(queries, self.targets(given.authors, given.fold)), held_out)

    def query_entries(self, words: Rows) -> float:
        """About how many weights a query stores, for texts of these lengths."""
        return float(np.minimum(words, MOST_MARKERS_A_TEXT).mean())

    @classmethod
    def english_only(cls, settings: Settings) -> bool:
        """Tells whether any of the method's markers exist only in English."""
        return any(FAMILIES[name].english_only(settings.markers) for name in cls.families if name in FAMILIES)


class OneClassMethod(Method):
    """A method that can test a text against one author, which fills `verifications`."""

    @abstractmethod
    def to_everyone_else(self, given: Comparison, everyone: Features, texts: Rows, claimed: Rows) -> F64:
        """Measures each text's distance from all authors but the one claimed. `everyone` is their sum."""
