"""What each Unicode character is to the tokenizer, and the one spelling of each token."""

import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stylo_spark.kernels.tokens import APOSTROPHE, DASH, DIGIT, IDEOGRAPH, LETTER, MARK, SPACE, SYMBOL

WORD_CLASSES = (LETTER, IDEOGRAPH)

NUMBER, QUOTE, LONG_DASH = "0", '"', "—"

APOSTROPHES = "'’‘ʼ`´\u1fef\u1ffd"
QUOTES = APOSTROPHES + '"“”„‟‚‛«»‹›「」『』＂'
HYPHENS = "-‐‑"
DASHES = "‒–—―⸺⸻"
OPENING, CLOSING = "[{⟨〈〔【（［", "]}⟩〉〕】）］"
# Plain-text editions use these for italics and scene breaks, where other formats have markup.
LAYOUT = "_*\u200b\ufffd"

# Scripts written without spaces, where a character is the token: Thai and Lao, Myanmar, Khmer, kana, Han.
UNSPACED = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3005, 0x3007), (0x3040, 0x30FF),
    (0x31F0, 0x31FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0xFF66, 0xFF9F), (0x1B000, 0x1B16F),
)  # fmt: skip

_BY_CATEGORY = {"L": LETTER, "M": MARK, "N": DIGIT, "P": SYMBOL, "S": SYMBOL}


@cache
def character_classes() -> NDArray[np.uint8]:
    """Gives the tokenizer's class of every code point."""
    classes = np.zeros(0x110000, np.uint8)
    categories = map(unicodedata.category, map(chr, range(0x20000)))
    # Format characters, such as soft hyphens and joiners, do not end a word.
    classes[:0x20000] = [MARK if name == "Cf" else _BY_CATEGORY.get(name[0], SPACE) for name in categories]
    for first, last in UNSPACED:
        block = classes[first : last + 1]
        block[block == LETTER] = IDEOGRAPH
    classes[0x20000:0x40000] = IDEOGRAPH
    classes[0xE0000:0xE01F0] = MARK
    for characters, kind in ((APOSTROPHES, APOSTROPHE), (HYPHENS + DASHES, DASH), (LAYOUT, SPACE)):
        classes[[ord(character) for character in characters]] = kind
    return classes


@cache
def capitals() -> NDArray[np.uint8]:
    """Marks the code points that are capital letters."""
    found = np.zeros(0x110000, np.uint8)
    found[:0x20000] = [chr(point).istitle() for point in range(0x20000)]
    return found


def canonical(spellings: str) -> list[str]:
    """The token that each line stands for. All are folded at once, since a corpus has very many."""
    for character in set(spellings):
        if character in APOSTROPHES or _invisible(character):
            spellings = spellings.replace(character, "'" if character in APOSTROPHES else "")
    folded = unicodedata.normalize("NFC", unicodedata.normalize("NFD", spellings).casefold())
    return [token if token.isalpha() else _sign(token) for token in folded.split("\n")[:-1]]


def _sign(spelling: str) -> str:
    first = spelling[0]
    if first in QUOTES:
        return QUOTE
    if first in HYPHENS + DASHES:
        return "-" if len(spelling) == 1 and first in HYPHENS else LONG_DASH
    return NUMBER if character_classes()[ord(first)] == DIGIT else spelling


def round_brackets(tokens: pa.Array) -> pa.Array:
    """Makes all brackets round, since their shape is the printer's choice."""
    for shapes, bracket in ((OPENING, "("), (CLOSING, ")")):
        tokens = pc.if_else(pc.is_in(tokens, pa.array(list(shapes))), bracket, tokens)
    return tokens


def code_points(tokens: pa.Array) -> NDArray[np.int32]:
    """Gives the tokens' code points, end to end."""
    (joined,) = pc.binary_join(pa.ListArray.from_arrays([0, len(tokens)], tokens.cast(pa.string())), "")
    return np.frombuffer(joined.as_py().encode("utf-32-le"), np.int32)


def are_words(tokens: pa.Array) -> NDArray[np.bool_]:
    """Marks the tokens that are words, and not punctuation or numbers."""
    return np.isin(character_classes()[code_points(pc.utf8_slice_codeunits(tokens, 0, 1))], WORD_CLASSES)


def with_final_sigmas(word: str) -> str:
    """Restores a Greek word's final ς, which case folding makes a σ."""
    return f"{word[:-1]}ς" if len(word) > 1 and word.endswith("σ") else word


def is_word(token: str) -> bool:
    """Tells whether a token is a word, and not punctuation or a number."""
    return character_classes()[ord(token[0])] in WORD_CLASSES


def _invisible(character: str) -> bool:
    variation_selector = "\ufe00" <= character <= "\ufe0f" or character >= "\U000e0000"
    return variation_selector or unicodedata.category(character) == "Cf"
