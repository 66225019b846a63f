"""Counts of successes and trials by author, which add up across tasks into the `metrics` table."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from stylo_spark.kernels.compiled import Rows
from stylo_spark.store.tables import SCHEMAS, table_of

Key = tuple[str, str, str]  # task, method, metric


@dataclass
class Scores:
    n_authors: int
    counts: dict[Key, NDArray[np.int64]] = field(default_factory=dict)  # (2, n_authors)
    others: dict[tuple[str, str], NDArray[np.int64]] = field(default_factory=dict)  # by kind and method
    named: list[Rows] = field(default_factory=list)  # (2, n) questioned texts, and who is named for them

    def add(self, key: Key, authors: Rows, successes: ArrayLike, trials: ArrayLike = 1) -> None:
        """Adds successes and trials by author. Texts with no author, or with no trials, are passed over."""
        _, successes, trials = np.broadcast_arrays(authors, successes, trials)
        counted = (authors >= 0) & (trials > 0)
        sums = [np.bincount(authors[counted], each[counted], self.n_authors) for each in (successes, trials)]
        self.counts[key] = self.counts.get(key, 0) + np.array(sums, np.int64)

    def count(self, key: tuple[str, str], counts: NDArray[np.int64]) -> None:
        """Adds counts that are not by author."""
        self.others[key] = self.others.get(key, 0) + counts

    def rate(self, key: Key) -> float | None:
        """Gives the successes over the trials of all authors, or None if there were no trials."""
        successes, trials = self.counts.get(key, np.zeros((2, 1))).sum(axis=1)
        return successes / trials if trials else None

    @classmethod
    def total(cls, n_authors: int, parts: Iterable["Scores"]) -> "Scores":
        """Adds up some tasks' scores."""
        found = cls(n_authors)
        for part in parts:
            found.named += part.named
            found.counts |= {key: found.counts.get(key, 0) + counts for key, counts in part.counts.items()}
            for kind, counts in part.others.items():
                found.count(kind, counts)
        return found

    def table(self, authors: list[str], suffix: str = "") -> pa.Table:
        """Gives the rows of `metrics`, with `suffix` after each task."""
        rows = []
        for (task, method, metric), counts in sorted(self.counts.items()):
            for author, (successes, n) in zip([None, *authors], [counts.sum(axis=1), *counts.T], strict=True):
                if n:
                    rows.append((task + suffix, method, author, metric, successes / n, n))
        return table_of(rows, SCHEMAS["metrics"])
