"""The views of a text. Each spells tokens as symbols, and n-grams of those symbols are its markers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stylo_spark.kernels.compiled import I32, I64, U8
from stylo_spark.kernels.tokens import CAPITALISED, FORMS, JOINED, look_up
from stylo_spark.markers.characters import are_words, round_brackets, with_final_sigmas
from stylo_spark.markers.streams import Streams

SPACE, MASK = "_", "*"  # No token contains either.


class Units(NamedTuple):
    """The distinct pairs of a token and a form in some texts."""

    tokens: pa.Array  # NULL for a word that the user has excluded
    forms: U8
    is_word: NDArray[np.bool_]
    stream: I32  # each token of the texts, as its place among the units
    offsets: I64  # (n_texts + 1,) into `stream`

    @classmethod
    def of(cls, texts: Streams, excluded: pa.Array, punctuation: bool) -> "Units":
        """Finds the units. Without `punctuation`, only words are kept, and they lose their case."""
        offsets, stream = np.append(0, np.cumsum(texts.lengths)), texts.tokens * FORMS + texts.forms
        if not punctuation:
            kept = are_words(texts.vocabulary)[texts.tokens]
            offsets, stream = np.append(0, np.cumsum(kept))[offsets], texts.tokens[kept] * FORMS
        used = np.zeros(len(texts.vocabulary) * FORMS, bool)
        used[stream] = True
        numbers, forms = np.divmod(np.flatnonzero(used), FORMS)
        tokens = round_brackets(texts.vocabulary.take(numbers))
        return cls(
            pc.if_else(pc.is_in(tokens, excluded), None, tokens),
            forms.astype(np.uint8),
            are_words(tokens),
            look_up(np.cumsum(used, dtype=np.int32) - 1, stream),
            offsets,
        )


class Spelling(NamedTuple):
    """Unit u is spelled symbols[starts[u] : starts[u + 1]]. A NULL symbol is in no alphabet."""

    starts: I64
    symbols: pa.Array


class View(ABC):
    """One way to see a text."""

    name: ClassVar[str]
    orders: ClassVar[tuple[int, int]]  # the shortest and the longest n-grams
    size: ClassVar[int]  # how many are kept, in a corpus of a thousand texts
    grows: ClassVar[bool] = True  # whether a larger corpus keeps more
    # A marker's weight is this power of its inverse document frequency. A higher one tells more writers
    # apart, and a lower one is less swayed by the subject.
    rarity_power: ClassVar[float] = 0.3
    alphabet: ClassVar[int]  # the most symbols that are told apart
    widest: ClassVar[float] = 1  # the largest share of the passages that a marker may be in
    masks: ClassVar[bool] = False  # whether a marker may have MASK in place of any other symbol

    @abstractmethod
    def spell(self, units: Units) -> Spelling:
        """Gives the symbols of each unit."""

    def show(self, symbols: Sequence[str]) -> str:
        """Writes an n-gram for a person to read."""
        return " ".join(map(with_final_sigmas, symbols))


class Words(View):
    """The commonest words, without case or punctuation."""

    name, orders, size, alphabet = "words", (1, 1), 3000, 10_000
    grows = False

    def spell(self, units: Units) -> Spelling:
        return Spelling(np.append(0, np.cumsum(units.is_word)), units.tokens.filter(units.is_word))


class Phrases(Words):
    """Words of any rarity and pairs of them, without case or punctuation."""

    name, orders, size, alphabet = "phrases", (1, 2), 30_000, 100_000
    rarity_power, grows = 0.75, True


class Subject(Phrases):
    """Uncommon words, which tell what a text is about."""

    name, orders, size, alphabet = "subject", (1, 1), 15_000, 100_000
    rarity_power, widest = 1, 0.05


class Characters(View):
    """Runs of characters, with their case, punctuation and spaces."""

    name, orders, size, alphabet = "characters", (1, 5), 60_000, 4000
    rarity_power = 0.75

    def spell(self, units: Units) -> Spelling:
        tokens, case = units.tokens, units.forms // CAPITALISED
        cased = pc.choose(case, tokens, pc.utf8_capitalize(tokens), pc.utf8_upper(tokens)).fill_null(MASK)
        spaced = pc.binary_join_element_wise(pc.if_else(units.forms & JOINED > 0, "", SPACE), cased, "")
        (joined,) = pc.binary_join(pa.ListArray.from_arrays([0, len(spaced)], spaced), "")
        data = np.frombuffer(joined.as_buffer(), np.uint8)
        # A character starts at every byte of UTF-8 but those that continue one.
        bounds = np.append(np.flatnonzero(data >> 6 != 0b10), len(data)).astype(np.int32)
        symbols = pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), joined.as_buffer())
        return Spelling(np.append(0, np.cumsum(pc.utf8_length(spaced).to_numpy())), symbols)

    def show(self, symbols: Sequence[str]) -> str:
        return "".join(symbols).replace(f"σ{SPACE}", f"ς{SPACE}")


class Frames(View):
    """Runs of tokens, with all but the commonest masked, so that the subject hardly shows."""

    name, orders, size, alphabet, masks = "frames", (1, 3), 20_000, 300, True

    def spell(self, units: Units) -> Spelling:
        return Spelling(np.arange(len(units.tokens) + 1), units.tokens)


class Marks(View):
    """Runs of punctuation, numbers, capitals and the spaces between them, with every word the same."""

    name, orders, size, alphabet = "marks", (1, 4), 3000, 4000

    def spell(self, units: Units) -> Spelling:
        shapes = pa.array(["word", "Word", "WORD"]).take(units.forms // CAPITALISED)
        spaces = pc.if_else(units.forms & JOINED > 0, "", " ")
        symbols = pc.binary_join_element_wise(spaces, pc.if_else(units.is_word, shapes, units.tokens), "")
        return Spelling(np.arange(len(symbols) + 1), symbols)

    def show(self, symbols: Sequence[str]) -> str:
        shown = "".join(symbols)
        return SPACE + shown[1:] if shown.startswith(" ") else shown


VIEWS = {view.name: view for view in (Words(), Phrases(), Characters(), Frames(), Marks(), Subject())}
WORDS, SUBJECT = Words.name, Subject.name
# The views of a block are whitened together, since they see the same things. No printer can alter the first.
BLOCKS = {WORDS: (WORDS,), "lexis": (Phrases.name, Characters.name), "syntax": (Frames.name, Marks.name)}


def chosen_blocks(punctuation: bool) -> tuple[str, ...]:
    """Names the blocks that the setting `markers.punctuation` allows."""
    return tuple(BLOCKS)[: None if punctuation else -1]
