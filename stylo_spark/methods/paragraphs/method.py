"""What every paragraph-level method provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from stylo_spark.methods.paragraphs.attribution import Attribution
from stylo_spark.methods.paragraphs.contests import ContestResult
from stylo_spark.methods.paragraphs.rows import Array, Paragraphs, Solo
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.settings import Settings


class Language(NamedTuple):
    english: bool
    reference: StyleModel | None  # that sees no punctuation. It may be unlike the texts.


class ParagraphMethod(ABC):
    """Learns from the candidates' solo texts. Its work comes in parts, which tasks can do side by side."""

    name: ClassVar[str]
    description: ClassVar[str]  # one line, for the report
    english_only: ClassVar[bool] = False
    # Whether a paragraph's neighbours inform its answer. `contests` has none to give.
    uses_neighbours: ClassVar[bool] = False
    # The variants of it that are tried on the solo texts first, if it has any.
    grid: ClassVar[Sequence[Any]] = ()

    def __init__(self, settings: Settings) -> None:
        self.seed, self.fits = settings.seed, 1

    def try_variant(self, solo: Solo, variant: Any) -> Any:
        """How well one variant does. The smallest result wins, and the steps below get it as `chosen`."""
        raise NotImplementedError

    @abstractmethod
    def opinions(
        self, solo: Solo, texts: Sequence[Paragraphs], language: Language, chosen: Any, fits: range
    ) -> Sequence[Any]:
        """What some of its `fits` say of each text."""

    @abstractmethod
    def combine(self, opinions: Sequence[Any], words: Array, chosen: Any) -> Attribution:
        """One text's answer, from the opinions of all the fits."""

    @abstractmethod
    def contests(self, solo: Solo, group: Array, test: Array, english: bool) -> Iterator[ContestResult]:
        """Tests one fold of `evaluate --paragraphs`. The rows of a group must never be divided."""
