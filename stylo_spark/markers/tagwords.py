"""Tagwords: a Penn tag alone for nouns, verbs, adjectives and numbers, else the word's root and its tag."""

import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

import numpy as np
import regex
from numpy.typing import NDArray

from stylo_spark.markers.characters import APOSTROPHES, DASHES, HYPHENS, LAYOUT, QUOTES, UNSPACED
from stylo_spark.markers.paragraphs import Spans, find_paragraphs, find_words, windows
from stylo_spark.markers.perceptron import penn_tagger
from stylo_spark.markers.ragged import spans, starts_of

# Raise this when a change to the tagger or to the paragraph rules alters any Tagged.
TAGGING_VERSION = 1

Root = Literal["lemma", "stem"]

CONTENT_TAGS = ("NN", "VB", "JJ", "CD")
OPEN_QUOTE, CLOSE_QUOTE = "``", "''"

# One character for one, so that offsets stay true.
_FOLD = str.maketrans(
    dict.fromkeys(QUOTES, '"')
    | dict.fromkeys(APOSTROPHES, "'")
    | dict.fromkeys(HYPHENS, "-")
    | dict.fromkeys(DASHES, "—")
    | dict.fromkeys(LAYOUT, " ")
)
_UNSPACED = "".join(f"{chr(first)}-{chr(last)}" for first, last in (*UNSPACED, (0x20000, 0x3FFFF)))
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}\p{{Cf}}]--[{_UNSPACED}]]"
_CLITIC = rf"(?i:s|d|m|ll|re|ve)(?!{_LETTER})"
# The Penn Treebank's conventions, which the tagger was trained on.
_TOKEN = regex.compile(
    rf"""(?V1x)
      (?!cannot)[a-z]++(?=[\ ,;])
    | (?:Mrs?|Ms|Messrs|Dr|St|Prof|Rev|Hon|Col|Gen|Capt|Jr|Sr|Mme|Mlle|Fig|etc|vs|cf)\.
    | (?:\p{{L}}\.){{2,}} | [A-HJ-Z]\.(?=\s+\p{{Lu}})
    | \d++(?:[.,:]\d+)+
    | (?<={_LETTER})(?:'{_CLITIC}|(?i:n't))
    | (?i:can(?=not\b)) | {_LETTER}+(?=(?i:n't)\b)
    | {_LETTER}+(?:-{_LETTER}+|'(?!{_CLITIC}){_LETTER}+)*
    | [-—]+ | \.\.\.+ | [^\s\p{{C}}]\p{{M}}*
    """
)
_AFTER_INITIAL, _TO_TABS = re.compile(r"\.(?<=[A-Z]\.)\s+"), str.maketrans(" \n", "\t\t")
_APART = " \0"  # no match has these, or looks past them
_SPELLINGS = {'"': CLOSE_QUOTE, "'": CLOSE_QUOTE, "…": "...", "[": "(", "]": ")"}


@dataclass(frozen=True)
class Tagged:
    """A tagged text. A type is a word with one of its tags."""

    words: list[str]  # (n_types,) case-folded
    tags: list[str]  # (n_types,)
    tokens: NDArray[np.int32]  # (n_tokens,) each token's type
    offsets: NDArray[np.int32]  # (n_tokens,) where each token starts
    paragraph_spans: Spans
    word_spans: Spans

    def spans(self, window: int | None) -> Spans:
        """Gives the spans of the paragraphs, or of each `window` of words."""
        return windows(self.word_spans, window) if window else self.paragraph_spans


def tag_text(text: str) -> Tagged:
    """Splits a text into paragraphs and tokens, and tags each token with its part of speech."""
    paragraphs = find_paragraphs(text)
    words, tokens, offsets = penn_tokens(text)
    tagger = penn_tagger()
    tags = tagger.tag(
        words, tokens, sentence_lengths(words, tokens, np.searchsorted(offsets, paragraphs[:, 0]))
    )
    folded, numbers = _number([word.casefold() for word in words])
    types, type_of_token = np.unique(numbers[tokens].astype(np.int64) * 256 + tags, return_inverse=True)
    return Tagged(
        words=[folded[number] for number in (types // 256).tolist()],
        tags=[tagger.tags[number] for number in (types % 256).tolist()],
        tokens=type_of_token.astype(np.int32),
        offsets=offsets,
        paragraph_spans=paragraphs,
        word_spans=find_words(text),
    )


def penn_tokens(text: str) -> tuple[list[str], NDArray[np.int32], NDArray[np.int32]]:
    """The distinct spellings, each token's index among them, and each token's offset.

    Editions differ in their quotation marks and dashes, so each kind has one spelling here.
    """
    text = text.translate(_FOLD)
    met: dict[str, int] = {'"': 0, OPEN_QUOTE: 1}
    found, offsets = _matches(text, met)
    words, numbers = _number([_spelling(raw) for raw in met])
    tokens = numbers[found]
    opened = -2
    for index in np.flatnonzero(tokens == 0).tolist():
        at = offsets[index]
        before, after = text[at - 1 : at], text[at + 1 : at + 2]
        if after.strip() and (before.strip() in "([-—" or opened == at - 1) and after not in ",;:?!)":
            tokens[index], opened = 1, at
    return words, tokens, offsets


def _matches(text: str, met: dict[str, int]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each match's number in `met`, and its offset. Most runs between spaces recur, and are searched once."""
    # Whether a letter and a full stop are an initial depends on the next word, so that stays in the run.
    runs = _AFTER_INITIAL.sub(lambda gap: gap[0].translate(_TO_TABS), text).replace("\n", " ").split(" ")
    distinct, run = _number(runs)
    found: NDArray[Any] = np.fromiter(
        (
            (met.setdefault(match[0], len(met)), match.start())
            for match in _TOKEN.finditer(_APART.join(distinct))
        ),
        np.dtype((np.int32, 2)),
    )
    lengths = np.fromiter(map(len, distinct), np.int64)
    starts = starts_of(lengths + len(_APART))
    sizes = np.diff(np.searchsorted(found[:, 1], starts), append=len(found))
    chosen, moves = found[spans(sizes, run)], starts_of(lengths[run] + 1) - starts[run]
    return chosen[:, 0], (chosen[:, 1] + np.repeat(moves, sizes[run])).astype(np.int32)


def _spelling(raw: str) -> str:
    if raw.isascii() and raw.isalnum():
        return raw
    if raw[0] in "-—":
        return raw if raw == "-" else "--"
    if raw.startswith("..."):
        return "..."
    visible = "".join(character for character in raw if unicodedata.category(character) != "Cf")
    return _SPELLINGS.get(raw) or unicodedata.normalize("NFC", visible or raw)


def _number(values: list[str]) -> tuple[list[str], NDArray[np.int32]]:
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, values), np.int32, len(values))


def sentence_lengths(words: list[str], tokens: NDArray[Any], paragraph_starts: NDArray[Any]) -> NDArray[Any]:
    """Measures sentences, which start with a paragraph, or a capital or quotation after a full stop."""

    def each(test: Callable[[str], bool]) -> NDArray[np.bool_]:
        return np.array([test(word) for word in words], bool)[tokens]

    stop = each(lambda word: word in (".", "!", "?", "。", "！", "？", "।"))
    closer = each(lambda word: word in (CLOSE_QUOTE, ")"))
    opener = each(lambda word: word == OPEN_QUOTE or (word[0].isalpha() and not word[0].islower()))
    stop[1:] |= stop[:-1] & closer[1:]
    starts = np.flatnonzero(stop[:-1] & opener[1:]) + 1
    return np.diff(np.unique(np.concatenate([[0], starts, paragraph_starts, [len(tokens)]])))


@lru_cache(maxsize=1 << 17)
def tagword(word: str, tag: str, root: Root) -> str:
    """Gives a content word's tag alone, and any other word's root with its tag."""
    if tag.startswith(CONTENT_TAGS):
        return tag
    if root == "stem":
        return f"{_stemmer()(word)}-{tag}"
    # Adverbs are the only class that WordNet covers and that keeps its word.
    return f"{_adverb_lemmas().get(word, word) if tag.startswith('RB') else word}-{tag}"


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer

    return PorterStemmer().stem


@cache
def _adverb_lemmas() -> dict[str, str]:
    return json.loads((files(__package__) / "data" / "adverb_lemmas.json").read_text("ascii"))
