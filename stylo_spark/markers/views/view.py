"""What every view provides: a way to spell tokens as symbols, whose n-grams are its markers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stylo_spark.kernels.compiled import I32, I64, U64
from stylo_spark.kernels.grams import gram_windows, symbol_bits
from stylo_spark.kernels.tokens import look_up
from stylo_spark.markers.characters import WORD_CLASSES, character_classes, code_points, round_brackets
from stylo_spark.markers.streams import Streams

# A symbol is a character's code point, or else one of these.
OTHER_WORD = 0x110000
FIRST_WORD = OTHER_WORD + 1  # and so on through the list of known words


class Alphabet(NamedTuple):
    """What views need to know of each token of a vocabulary."""

    points: I32  # the tokens' code points, end to end
    starts: I64
    is_word: NDArray[np.bool_]
    counted: NDArray[np.bool_]  # a word that the user has not excluded
    symbol: I32  # the one that stands for the whole token

    @classmethod
    def of(cls, vocabulary: pa.Array, words: pa.Array, excluded: pa.Array) -> "Alphabet":
        tokens = round_brackets(vocabulary)
        points = code_points(tokens)
        starts = np.append(0, np.cumsum(pc.utf8_length(tokens).to_numpy()))
        first = points[starts[:-1]]
        is_word = np.isin(character_classes()[first], WORD_CLASSES)
        counted = is_word & ~pc.is_in(tokens, excluded).to_numpy(zero_copy_only=False)
        known = FIRST_WORD + pc.index_in(tokens, words).fill_null(OTHER_WORD - FIRST_WORD).to_numpy()
        symbol = np.select([counted, is_word], [known, OTHER_WORD], first).astype(np.int32)
        return cls(points, starts, is_word, counted, symbol)


class Spelling(NamedTuple):
    """A token is one unit, and unit u is spelled symbols[starts[u] : starts[u + 1]]."""

    starts: I64
    symbols: I32
    # If its form matters: each token's first unit, to which the form is added. Otherwise, its number is.
    by_form: I32 | None = None


class View(ABC):
    name: ClassVar[str]
    orders: ClassVar[tuple[int, int]]  # the shortest and the longest n-grams
    size: ClassVar[int]  # how many are kept
    letters_only: ClassVar[bool]  # no printer's choice of marks, capitals or spaces can change its counts

    @abstractmethod
    def spelling(self, alphabet: Alphabet) -> Spelling: ...

    @abstractmethod
    def show(self, symbols: Sequence[int], words: Sequence[str]) -> str:
        """An n-gram, for a person to read."""

    def windows(self, passages: Streams, spelling: Spelling) -> tuple[U64, I64]:
        units = passages.tokens
        if spelling.by_form is not None:
            units = look_up(spelling.by_form, units) + passages.forms
        offsets = np.append(0, np.cumsum(passages.lengths))
        return gram_windows(units, offsets, spelling.starts, spelling.symbols, self.orders)

    def marker(self, key: int, words: Sequence[str]) -> str:
        bits = symbol_bits(self.orders)
        symbols = (key >> bits * place & 2**bits - 1 for place in reversed(range(self.orders[1])))
        return self.show([symbol for symbol in symbols if symbol], words)
