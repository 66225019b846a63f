"""What every family of markers provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stylo_spark.kernels.tokens import look_up
from stylo_spark.markers.lexicon import Lexicon, brown
from stylo_spark.settings import MarkerSettings

# Jeffreys' prior: no marker may be impossible in the background, or divergences would be infinite.
PSEUDOCOUNT = 0.5

Background = dict[str, NDArray[np.float64]]  # each family's rates in ordinary text


class TokenStream(NamedTuple):
    """Some texts as token numbers, end to end. Text i runs from offsets[i] to offsets[i + 1]."""

    vocabulary: Sequence[str]
    tokens: NDArray[np.int32]
    offsets: NDArray[np.int64]


class Family(ABC):
    name: ClassVar[str]
    # The markers that Zhao and Zobel's Table 1 shows. `evaluate` reports their usage.
    in_paper: ClassVar[tuple[str, ...]] = ()

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon

    @property
    @abstractmethod
    def markers(self) -> Sequence[str]:
        """The markers, in the order of the columns of `count`."""

    @abstractmethod
    def count(self, tokens: TokenStream, words: TokenStream) -> csr_array:
        """Counts the markers of each text. `words` is `tokens` without punctuation and numbers."""

    @classmethod
    def english_only(cls, settings: MarkerSettings) -> bool:
        """Tells whether the markers exist only in English, under these settings."""
        return False

    def background(self, counts: NDArray[np.int64] | None = None) -> NDArray[np.float64]:
        """Rates from these counts, or else from the Brown corpus's. Without either, all are alike."""
        if counts is None:
            counts = np.array([brown().get(self.name, {}).get(marker, 0) for marker in self.markers])
        return (counts + PSEUDOCOUNT) / (counts + PSEUDOCOUNT).sum()


class TokenTable:
    """Gives every token of a stream a number, working out each distinct token's only once."""

    def __init__(self, number_of: Callable[[str], int]) -> None:
        self._number_of, self._known = number_of, np.zeros(0, np.int32)

    def __call__(self, stream: TokenStream) -> NDArray[np.int32]:
        if new := stream.vocabulary[len(self._known) :]:
            self._known = np.append(self._known, np.fromiter(map(self._number_of, new), np.int32))
        return look_up(self._known, stream.tokens)
