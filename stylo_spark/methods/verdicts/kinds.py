"""Which authors have written anything of a text's kind: a play, a novel, a treatise.

Kinds differ most in the commonest words, before any whitening. The measure is the same in every language.
"""

from dataclasses import dataclass, fields

import numpy as np

from stylo_spark.kernels.compiled import F64
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.features.products import Tiled
from stylo_spark.methods.features.tally import Rows, Tally
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.store.arrays import Arrays

KIND_WORDS = 100
# Gaps are squared distances between root rates. Nine books in ten have another by their author within the
# first of these, and hardly any lacks one within the second. Verse and prose lie beyond the third.
SAME_KIND, OTHER_KIND, COMPARABLE = 0.01, 0.03, 0.04
SEVERAL_AUTHORS = 4
DISPERSION = 2  # Passages vary about this many times as much as words drawn at random would.


@dataclass
class Kinds:
    """Some texts. Authors are numbered as the columns of `Cosines` are."""

    roots: F64  # (m, KIND_WORDS)
    words: Rows
    author: Rows
    work: Rows

    @classmethod
    def of(cls, counts: Tally, author: Rows, work: Rows) -> "Kinds":
        # With Anscombe's 3/8, a word's noise is the same at any rate.
        roots = np.sqrt((counts.counts[:, :KIND_WORDS].toarray() + 3 / 8) / counts.totals[:, None])
        return cls(roots, counts.totals, author, work)

    def pack(self) -> Arrays:
        return {f"kinds.{name}": values for name, values in vars(self).items()}

    @classmethod
    def unpack(cls, arrays: Arrays) -> "Kinds":
        return cls(*(arrays[f"kinds.{field.name}"] for field in fields(cls)))

    def __getitem__(self, rows: np.ndarray) -> "Kinds":
        return Kinds(*(values[rows] for values in vars(self).values()))

    @classmethod
    def joined(cls, parts: list["Kinds"]) -> "Kinds":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def nearest(self, texts: "Kinds", n_authors: int) -> F64:
        """The gap from each text to each author's nearest other work. 0 for one of whom we hold none."""
        gaps = self._by_author(texts, n_authors)
        return np.where(np.isinf(gaps), 0, gaps)

    def unit(self) -> float:
        """1, unless most of several authors are far from all others. Then so authors differ here."""
        gaps = self._by_author(self, self.author.max() + 1)
        gaps[np.arange(len(gaps)), self.author] = np.inf
        usual = [np.median(gaps[texts].min(axis=1)) for texts in groups(self.author)]
        return max(1, float(np.median(usual)) / SAME_KIND) if len(usual) >= SEVERAL_AUTHORS else 1

    def _by_author(self, texts: "Kinds", n_authors: int) -> F64:
        cross = Tiled(self.roots.T).times(texts.roots)
        gaps = (texts.roots**2).sum(axis=1)[:, None] + (self.roots**2).sum(axis=1) - 2 * cross
        # Less what chance alone could give: the mean of a chi-square, and two of its deviations.
        chance = self.roots.shape[1] + 2 * np.sqrt(2 * self.roots.shape[1])
        gaps -= DISPERSION * chance / 4 * (1 / texts.words[:, None] + 1 / self.words)
        gaps[(texts.work[:, None] == self.work) & (self.work != NOBODY)] = np.inf
        found = np.full((len(gaps), n_authors), np.inf)
        for known in groups(self.author):
            found[:, self.author[known[0]]] = gaps[:, known].min(axis=1)
        return found


def lacks_kind(gaps: F64) -> F64:
    """From 0, for an author with a work of the text's kind, to 1. Kinds shade into each other."""
    return ((gaps - SAME_KIND) / (OTHER_KIND - SAME_KIND)).clip(0, 1)
