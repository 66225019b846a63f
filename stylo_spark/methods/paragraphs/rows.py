"""Tagged texts as rows of tokens, and rows of tokens as sparse counts."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from stylo_spark.kernels.bags import bags
from stylo_spark.kernels.tokens import look_up
from stylo_spark.markers.tagwords import Root, Tagged, tagword

Array = NDArray[Any]
Keys = NDArray[np.uint64]

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def keys_of(names: Iterable[str]) -> Keys:
    """Hashes names to numbers that are the same in every process, so that no vocabulary is shared."""
    return np.frombuffer(b"".join(map(_digest, names)), "<u8")


@lru_cache(maxsize=1 << 17)
def _digest(name: str) -> bytes:
    return hashlib.blake2b(name.encode("utf-8", "replace"), digest_size=8).digest()


def ngrams(keys: Keys, rows: Array, n: int) -> tuple[Keys, Array]:
    """The key and the row of every n tokens that follow each other within a row."""
    count = max(len(keys) - n + 1, 0)
    joined = keys[:count]
    for step in range(1, n):
        joined = joined * _MIXER + keys[step : step + count]
    inside = rows[:count] == rows[n - 1 :]
    return joined[inside], rows[:count][inside]


@dataclass(frozen=True)
class Paragraphs:
    """The paragraphs or windows of some texts, one a row."""

    types: list[tuple[str, str]]  # a word and its tag
    tokens: Array  # (n_tokens,) index into types
    rows: Array  # (n_tokens,) ascending
    words: Array  # (n_rows,)
    text: Array  # (n_rows,) which of the texts
    _tagwords: dict[Root, "KeyedCounts"] = field(default_factory=dict, init=False, compare=False, repr=False)

    @classmethod
    def of(cls, texts: Sequence[Tagged], window: int | None = None) -> "Paragraphs":
        """Makes a row of each paragraph, or of each `window` of words."""
        types: dict[tuple[str, str], int] = {}
        tokens, rows, words, first_row = [], [], [], 0
        for text in texts:
            numbers = [types.setdefault(pair, len(types)) for pair in zip(text.words, text.tags, strict=True)]
            starts = text.spans(window)[:, 0]
            tokens.append(np.array(numbers, np.int32)[text.tokens])
            row = np.searchsorted(starts, text.offsets, "right").clip(1) - 1
            rows.append(row.astype(np.int32) + first_row)
            row_of_word = np.searchsorted(starts, text.word_spans[:, 0], "right") - 1
            words.append(np.bincount(row_of_word, minlength=len(starts)))
            first_row += len(starts)
        origin = np.repeat(np.arange(len(texts)), [len(counts) for counts in words])
        return cls(list(types), np.concatenate(tokens), np.concatenate(rows), np.concatenate(words), origin)

    def __len__(self) -> int:
        return len(self.words)

    def select(self, keep: NDArray[np.bool_]) -> "Paragraphs":
        """Keeps the marked rows."""
        kept = keep[self.rows]
        rows = (np.cumsum(keep, dtype=np.int32) - 1)[self.rows[kept]]
        return Paragraphs(self.types, self.tokens[kept], rows, self.words[keep], self.text[keep])

    def tagword_keys(self, root: Root) -> Keys:
        """Gives the key of each type's tagword."""
        return keys_of(tagword(word, tag, root) for word, tag in self.types)

    def tagwords(self, root: Root) -> "KeyedCounts":
        """Counts the tagwords in each row, and remembers the result."""
        if root not in self._tagwords:
            self._tagwords[root] = self.count(self.tagword_keys(root)[self.tokens], self.rows)
        return self._tagwords[root]

    def count(self, keys: Keys, rows: Array) -> "KeyedCounts":
        """Counts each key in each row. `rows` must be in order."""
        encoded = pa.array(keys).dictionary_encode()  # a tenth of the time that np.unique takes
        distinct, ranks = np.unique(encoded.dictionary, return_inverse=True)
        columns = look_up(ranks.astype(np.int32), encoded.indices.to_numpy())
        counts = bags(columns, np.searchsorted(rows, np.arange(len(self) + 1)), len(distinct))
        return KeyedCounts(csr_matrix(counts, dtype=np.float32).sorted_indices(), distinct)


@dataclass(frozen=True)
class KeyedCounts:
    matrix: csr_matrix  # (n_rows, n_features)
    keys: Keys  # (n_features,) ascending

    def __getitem__(self, rows: Array) -> "KeyedCounts":
        return KeyedCounts(self.matrix[rows], self.keys)

    def over(self, keys: Keys) -> csr_matrix:
        """The counts in another set of columns, such as a model's."""
        places = self.keys.searchsorted(keys)
        theirs = np.flatnonzero(places < len(self.keys))
        theirs = theirs[self.keys[places[theirs]] == keys[theirs]]
        found = self.matrix[:, places[theirs]]
        return csr_matrix((found.data, theirs[found.indices], found.indptr), (found.shape[0], len(keys)))


@dataclass(frozen=True)
class Solo:
    """What the candidates wrote alone. Authors and works are numbered from 0."""

    passages: Paragraphs
    author: Array  # (n_rows,)
    work: Array  # (n_rows,)

    def select(self, keep: NDArray[np.bool_]) -> "Solo":
        """Keeps the marked rows."""
        return Solo(self.passages.select(keep), self.author[keep], self.work[keep])

    def at_most(self, words: int) -> "Solo":
        """Thins out authors who have more words, evenly, in runs so that neighbours stay together."""
        keep = np.ones(len(self.author), bool)
        for author in np.unique(self.author):
            rows = np.flatnonzero(self.author == author)
            before = np.cumsum(self.passages.words[rows]) - self.passages.words[rows]
            total = before[-1] + self.passages.words[rows[-1]]
            keep[rows] = before % (total / 100) < words / 100 if total > words else True
        return self if keep.all() else self.select(keep)


def works_or_stretches(
    author: Array, work: Array, words: Array, stretches: int, dominant: float = 0.85
) -> Array:
    """Each row's work, but one that holds a `dominant` share of its author's words counts as several.

    Held out whole, it would leave too little to learn from.
    """
    part = np.zeros(len(work), np.int64)
    for one in np.unique(author):
        rows = np.flatnonzero(author == one)
        by_work = np.bincount(work[rows], words[rows])
        if by_work.max() >= dominant * by_work.sum():
            rows = rows[work[rows] == by_work.argmax()]
            part[rows] = np.arange(len(rows)) * stretches // len(rows)
    return np.unique(work * stretches + part, return_inverse=True)[1]


def folds_by_work(author: Array, work: Array, words: Array, folds: int) -> Array:
    """Gives each row a fold. Works stay whole, except one that is most of its author's text."""
    return folds_by_group(author, works_or_stretches(author, work, words, folds), words, folds)


def folds_by_group(author: Array, group: Array, words: Array, folds: int) -> Array:
    """Gives each row a fold. Groups stay whole, and each author's words are spread evenly."""
    size = np.bincount(group, words + 1)
    owner = np.zeros(len(size), np.int64)
    owner[group] = author
    load = np.zeros((owner.max() + 1, folds))
    fold = np.zeros(len(size), np.int64)
    for one in np.argsort(-size, kind="stable"):
        fold[one] = np.lexsort((load.sum(axis=0), load[owner[one]]))[0]
        load[owner[one], fold[one]] += size[one]
    return fold[group]
