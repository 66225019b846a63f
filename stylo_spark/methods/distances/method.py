"""What every text-level method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.views import VIEWS
from stylo_spark.methods.features.grams import WORDS, Space, counts_of
from stylo_spark.methods.features.tally import Features, Rows, Tally, take
from stylo_spark.methods.features.vocabulary import TOKENS
from stylo_spark.methods.models import Models
from stylo_spark.methods.search.pairs import Queries, Targets, all_pairs, given_pairs
from stylo_spark.settings import Section, Settings
from stylo_spark.store.fingerprints import fingerprint

Value = TypeVar("Value")

MOST_MARKERS_A_TEXT = 3000  # that a long text is taken to have, when sizing tasks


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

    @classmethod
    def nothing(cls, like: Features) -> "HeldOut":
        none = np.zeros(0, np.int64)
        return cls(take(like, none), none, none > 0, none, none)

    def put(self, distances: F64, held_out: F64) -> F64:
        """The distances to whole authors, with those to authors without the text's work in their places."""
        distances[self.cells] = np.where(self.emptied[self.works], np.inf, held_out)
        return distances

    @property
    def one_each(self) -> bool:
        """Whether entry i is for text i and work i."""
        return all(np.array_equal(each, np.arange(len(self.authors))) for each in (self.texts, self.works))

    @property
    def cells(self) -> tuple[Rows, Rows]:
        """The entries' places in a matrix of texts by authors."""
        return self.texts, self.authors[self.works]


@dataclass
class Comparison:
    """Some texts of one fold, and the authors' summed counts."""

    texts: Features
    authors: Features
    held: HeldOut
    fold: int = 0
    author_memo: dict[tuple["Method", str], Any] = field(default_factory=dict)  # shared with other texts
    memo: dict[tuple[str, str], Any] = field(default_factory=dict)

    def of_authors(self, method: "Method", what: str, work: Callable[[], Value]) -> Value:
        """With thousands of authors, their side would cost more than a few hundred texts' does."""
        if (method, what) not in self.author_memo:
            self.author_memo[method, what] = work()
        return self.author_memo[method, what]

    def once(self, method: "Method", what: str, work: Callable[[], Value]) -> Value:
        """A mixture asks its parts for what they have worked out already."""
        if (method.name, what) not in self.memo:
            self.memo[method.name, what] = work()
        return self.memo[method.name, what]


@dataclass
class Cosines:
    """The columns are the corpus's authors, and then the reference's."""

    cosines: F64  # (n_texts, n_authors); -inf where holding out leaves the author no text
    author_norms: F64  # (n_texts, n_authors)
    text_norms: F64  # (n_texts,)
    pulls: F32 | None = None  # in one view: (n_texts, d) P (x - c)


Weights = dict[str, float]  # of the views, adding up to 1


def combined(views: Mapping[str, Cosines], weights: Weights) -> Cosines:
    """The weighted mean of the views that have a weight."""

    if len(weights) == 1:
        (only,) = (views[name] for name in weights)
        return Cosines(only.cosines, only.author_norms, only.text_norms.clip(1e-9))

    def mean(values: Callable[[Cosines], F64]) -> F64:
        total = sum(weights.values())
        return np.sum([weight / total * values(views[name]) for name, weight in weights.items()], axis=0)

    # Each view's lengths have a scale of their own.
    author_norms = np.exp(mean(lambda view: np.log(view.author_norms.clip(1e-9))))
    text_norms = np.exp(mean(lambda view: np.log(view.text_norms.clip(1e-9))))
    return Cosines(mean(attrgetter("cosines")), author_norms, text_norms)


def of_letters(weights: Weights) -> Weights:
    return {name: weight for name, weight in weights.items() if VIEWS[name].letters_only}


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

    def __init__(self, settings: Settings, models: Models) -> None:
        table = getattr(settings, self.section, {})
        self.options: Any = self.Options(
            **{key: table[key] for key in self.Options.model_fields if key in table}
        )
        self.models = models

    @abstractmethod
    def queries(self, texts: Features, fold: int) -> Queries: ...

    @abstractmethod
    def targets(self, texts: Features, fold: int) -> Targets: ...

    @property
    def parts(self) -> Sequence[tuple[float, "Method"]]:
        """The methods whose weighted sum it is. Search works a part once for all the methods that have it."""
        return [(1, self)]

    def to_authors(self, given: Comparison) -> F64:
        """Distances (n_texts, n_authors); infinite where holding out leaves the author no text.

        This way works for any method. One of its own can save building a model for each work held out.
        """
        queries, held = self.queries(given.texts, given.fold), given.held
        rest = {name: given.authors[name][held.authors] - held.sums[name] for name in self.families}
        held_out = given_pairs(queries, self.targets(rest, given.fold), held.texts, held.works)
        return held.put(all_pairs(queries, self.author_targets(given)), held_out)

    def author_targets(self, given: Comparison) -> Targets:
        fold = given.fold * self.folded
        return given.of_authors(self, f"targets {fold}", lambda: self.targets(given.authors, fold))

    def query_entries(self, words: Rows) -> float:
        """About how many weights a query stores, for texts of these lengths."""
        return float(np.minimum(words, MOST_MARKERS_A_TEXT).mean())

    @property
    def version(self) -> str:
        """Changes whenever the distance between the same two texts would."""
        return fingerprint(self.options, [self.models.versions[family] for family in self.families])

    @classmethod
    def author_families(cls) -> tuple[str, ...]:
        """The counts to sum for each author."""
        return cls.families

    @classmethod
    def english_only(cls, settings: Settings) -> bool:
        return any(FAMILIES[name].english_only(settings.markers) for name in cls.families if name in FAMILIES)


class OneClassMethod(Method):
    """A method that can test a text against one author, which fills `verifications`."""

    @abstractmethod
    def to_everyone_else(self, given: Comparison, texts: Rows, claimed: Rows) -> F64:
        """The distance of each text from the model of all authors but the one claimed for it."""


class VerdictMethod(Method):
    """A method whose cosines, in one view or several, are calibrated into `verdicts`."""

    @property
    @abstractmethod
    def spaces(self) -> list[Space]: ...

    @abstractmethod
    def compare(self, given: Comparison) -> dict[str, Cosines]:
        """By view."""

    @abstractmethod
    def centre(self, space: Space, fold: int) -> F64:
        """The point from which its directions are taken."""

    @abstractmethod
    def markers(self, space: Space) -> list[str]: ...

    def words(self, texts: Features) -> Tally:
        """The counts of the commonest words, out of those by which each text is judged."""
        if self.models.fitted.views:
            return texts[counts_of(WORDS)]
        return Tally(texts[TOKENS].counts[:, : self.models.fitted.vocabulary().n_words], texts[TOKENS].totals)

    def to_authors(self, given: Comparison) -> F64:
        """With the views weighted equally. A run weighs them by its trials."""
        views, n_authors = self.compare(given), len(given.authors[self.spaces[0].roots])
        return 1 - combined(views, dict.fromkeys(views, 1)).cosines[:, :n_authors]

    @classmethod
    def author_families(cls) -> tuple[str, ...]:
        """Plain counts give a text's length and the evidence."""
        return (*cls.families, TOKENS)
