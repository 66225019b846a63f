"""NLTK's averaged perceptron tagger, evaluated for all of a text's sentences in step.

A tag depends on the two before it, so one sentence cannot be vectorised, but the n-th words of all
sentences can. The weights are added in NLTK's order and precision, so the tags are exactly NLTK's.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stylo_spark.store.arrays import Arrays, parse_arrays

START, END = ("-START-", "-START2-"), ("-END-", "-END2-")
SENTENCES_AT_ONCE = 4000
MODEL = "penn_tagger.arrow"


def read_model() -> Arrays:
    """scripts/derive_tagger.py says what the arrays are."""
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
        self._previous = self._rows("i-1 tag", history)
        self._earlier = self._rows("i-2 tag", history)
        self._both = np.array([self._rows(f"i tag+i-2 tag {tag}", history) for tag in history])

    def _rows(self, name: str, values: Iterable[str]) -> NDArray[np.intp]:
        return np.array([self._row.get(f"{name} {value}", 0) for value in values], np.intp)

    def tag(self, words: Sequence[str], tokens: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.uint8]:
        """Each token's index in self.tags. Tokens index `words`; `lengths` cuts them into sentences."""
        normal = [*map(_normalize, words), *START, *END]
        endings = [word[-3:] for word in normal]
        known = np.array([self._known.get(word, -1) for word in words], np.intp)
        suffix = self._rows("i suffix", (word[-3:] for word in words))
        prefix = self._rows("i pref1", (word[0] for word in words))
        itself = self._rows("i word", normal)
        around = [
            (-1, self._rows("i-1 word", normal)),
            (-1, self._rows("i-1 suffix", endings)),
            (-2, self._rows("i-2 word", normal)),
            (1, self._rows("i+1 word", normal)),
            (1, self._rows("i+1 suffix", endings)),
            (2, self._rows("i+2 word", normal)),
        ]
        after_tag = np.zeros((len(normal), len(self._previous)), np.int32)
        for index, word in enumerate(normal):
            for tag, row in self._after_tag.get(word, ()):
                after_tag[index, tag] = row

        # Each sentence stands between two start marks and two end marks.
        first = np.cumsum(lengths + 4) - lengths - 2
        places = np.arange(len(tokens)) + np.repeat(4 * np.arange(len(lengths)) + 2, lengths)
        padded = np.empty(len(tokens) + 4 * len(lengths), np.int32)
        padded[places] = tokens
        for mark, place in enumerate((first - 2, first - 1, first + lengths, first + lengths + 1)):
            padded[place] = len(words) + mark
        tags = np.zeros(len(padded), np.uint8)
        tags[first - 1], tags[first - 2] = len(self.tags), len(self.tags) + 1
        tags[places] = known[tokens].clip(0)

        by_length = np.argsort(-lengths, kind="stable")
        for batch in np.split(by_length, range(SENTENCES_AT_ONCE, len(lengths), SENTENCES_AT_ONCE)):
            starts, descending = first[batch], -lengths[batch]
            for position in range(lengths[batch].max(initial=0)):
                at = starts[: np.searchsorted(descending, -position)] + position
                at = at[known[padded[at]] < 0]
                token, previous, earlier = padded[at], tags[at - 1], tags[at - 2]
                scores = self._weights[self._row["bias"]] + self._weights[suffix[token]]
                for rows in (
                    prefix[token],
                    self._previous[previous],
                    self._earlier[earlier],
                    self._both[previous, earlier],
                    itself[token],
                    after_tag[token, previous],
                    *(table[padded[at + offset]] for offset, table in around),
                ):
                    scores += self._weights[rows]
                tags[at] = scores.argmax(axis=1)
        return tags[places]


def _normalize(word: str) -> str:
    if "-" in word and word[0] != "-":
        return "!HYPHEN"
    if word[0].isdigit():
        return "!YEAR" if len(word) == 4 and word.isdigit() else "!DIGITS"
    return word.lower()


@cache
def penn_tagger() -> Tagger:
    return Tagger(read_model())
