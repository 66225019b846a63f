"""The paper's first two tasks, a fold at a time: each author against the rest, and pairs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stylo_spark.methods.paragraphs.rows import Array, Solo, folds_by_group, works_or_stretches

FOLDS = 10
# Author 0 is the paper's A, who stands in every pair.
REFERENCE = 0


class Contest(NamedTuple):
    method: str
    author: int
    paired: bool


@dataclass(frozen=True)
class ContestResult:
    contest: Contest
    counts: Array  # (2, 2) paragraphs, by whether they are the author's and whether they were given to them
    variant: str | None = None  # that the method chose


def split(solo: Solo, by_document: bool, seed: int) -> tuple[Array, Array]:
    """Each row's group, which is never divided between training and test, and its fold."""
    words = solo.passages.words
    if not by_document:
        group = np.random.default_rng(seed).permutation(len(words))
        return group, folds_by_group(solo.author, group, np.ones_like(words), FOLDS)
    group = works_or_stretches(solo.author, solo.work, words, FOLDS, dominant=1)
    return group, folds_by_group(solo.author, group, words, FOLDS)


def contests_of(solo: Solo, method: str) -> Iterator[tuple[Contest, Array]]:
    """Each contest, and the rows that take part in it."""
    for author in range(solo.author.max() + 1):
        yield Contest(method, author, paired=False), np.ones(len(solo.author), bool)
        if author != REFERENCE:
            yield Contest(method, author, paired=True), np.isin(solo.author, (REFERENCE, author))


def cross_table(truth: Array, claimed: Array) -> Array:
    """Counts the rows by whether they are the author's, and whether they were given to the author."""
    return np.bincount(2 * truth + claimed, minlength=4).reshape(2, 2)


def summarise(outcomes: Sequence[ContestResult]) -> dict[str, float]:
    """One contest's figures, pooled over its folds: a fold may hold no paragraph of the author's."""
    counts = np.sum([outcome.counts for outcome in outcomes], axis=0)
    figures = {}
    sides = {"": 1, "reference_": 0} if outcomes[0].contest.paired else {"": 1}
    for prefix, side in sides.items():
        hits, wanted, given = counts[side, side], counts[side].sum(), counts[:, side].sum()
        figures[f"{prefix}f"] = 2 * hits / (wanted + given)
        figures[f"{prefix}precision"] = hits / max(given, 1)
        figures[f"{prefix}recall"] = hits / wanted
    chosen = Counter(outcome.variant for outcome in outcomes if outcome.variant)
    return figures | {f"chosen: {point}": folds / len(outcomes) for point, folds in chosen.most_common(1)}
