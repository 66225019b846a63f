"""NLTK's averaged perceptron tagger, with its features looked up once for each distinct word.

The weights are added in NLTK's order and precision, so the tags are exactly NLTK's.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import I32, I64
from stylo_spark.kernels.perceptron import choose_tags
from stylo_spark.store.arrays import Arrays, parse_arrays

START, END = ("-START-", "-START2-"), ("-END-", "-END2-")
MODEL = "penn_tagger.arrow"


def read_model() -> Arrays:
    """Reads the tagger's arrays, which scripts/derive_tagger.py describes."""
    return parse_arrays((files(__package__) / "data" / MODEL).read_bytes(), MODEL)


class Tagger:
    def __init__(self, model: Arrays) -> None:
        self.tags: list[str] = model["tags"].to_pylist()
        history = [*self.tags, *START]
        column = {tag: index for index, tag in enumerate(history)}
        self._known = dict(zip(model["words"].to_pylist(), model["word_tags"].tolist(), strict=True))
        # Row 0 stays zero, for features that the model lacks.
        self._row = {feature: row for row, feature in enumerate(model["features"].to_pylist(), 1)}
        weights = model["thousandths"] / 1000, model["columns"], np.cumsum([0, 0, *model["sizes"].tolist()])
        self._weights = csr_array(weights, shape=(len(self._row) + 1, len(self.tags))).toarray()
        self._after_tag: dict[str, list[tuple[int, int]]] = {}
        for feature, row in self._row.items():
            if feature.startswith("i-1 tag+i word "):
                tag, word = feature.split(" ", 4)[3:]
                self._after_tag.setdefault(word, []).append((column[tag], row))
        self._by_history = np.stack(
            np.broadcast_arrays(
                self._rows("i-1 tag", history)[:, None],
                self._rows("i-2 tag", history),
                [self._rows(f"i tag+i-2 tag {tag}", history) for tag in history],
            ),
            axis=2,
        )

    def _rows(self, name: str, values: Iterable[str]) -> I32:
        return np.array([self._row.get(f"{name} {value}", 0) for value in values], np.int32)

    def _features(self, words: Sequence[str]) -> tuple[I32, I32, I32, I32, I64]:
        """For each word, and then for each mark that pads a sentence."""
        spelled = [*words, *START, *END]
        normal = [*map(_normalize, words), *START, *END]
        endings = [word[-3:] for word in normal]
        own = [
            np.full(len(normal), self._row["bias"], np.int32),
            self._rows("i suffix", (word[-3:] for word in spelled)),
            self._rows("i pref1", (word[0] for word in spelled)),
            self._rows("i word", normal),
        ]
        after_tag = np.zeros((len(normal), len(self._by_history)), np.int32)
        for index, word in enumerate(normal):
            for tag, row in self._after_tag.get(word, ()):
                after_tag[index, tag] = row
        offsets, around = zip(
            (-1, self._rows("i-1 word", normal)),
            (-1, self._rows("i-1 suffix", endings)),
            (-2, self._rows("i-2 word", normal)),
            (1, self._rows("i+1 word", normal)),
            (1, self._rows("i+1 suffix", endings)),
            (2, self._rows("i+2 word", normal)),
            strict=True,
        )
        return np.column_stack(own), self._by_history, after_tag, np.column_stack(around), np.array(offsets)

    def tag(self, words: Sequence[str], tokens: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.uint8]:
        """Each token's index in self.tags. Tokens index `words`; `lengths` cuts them into sentences."""
        # Each sentence stands between two start marks and two end marks.
        first = np.cumsum(lengths + 4) - lengths - 2
        places = np.arange(len(tokens)) + np.repeat(4 * np.arange(len(lengths)) + 2, lengths)
        padded = np.empty(len(tokens) + 4 * len(lengths), np.int32)
        padded[places] = tokens
        for mark, place in enumerate((first - 2, first - 1, first + lengths, first + lengths + 1)):
            padded[place] = len(words) + mark
        tags = np.zeros(len(padded), np.uint8)
        tags[first - 1], tags[first - 2] = len(self.tags), len(self.tags) + 1
        known = np.array([self._known.get(word, -1) for word in words], np.intp)[tokens]
        tags[places] = known.clip(0)
        room = np.empty(len(self.tags))
        choose_tags(padded, places[known < 0], self._features(words), self._weights, room, tags)
        return tags[places]


def _normalize(word: str) -> str:
    if "-" in word and word[0] != "-":
        return "!HYPHEN"
    if word[0].isdigit():
        return "!YEAR" if len(word) == 4 and word.isdigit() else "!DIGITS"
    return word.lower()


@cache
def penn_tagger() -> Tagger:
    """Gives the Penn Treebank tagger that ships in the package."""
    return Tagger(read_model())
