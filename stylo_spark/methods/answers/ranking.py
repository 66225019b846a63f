"""What a verdict needs to know of all the authors. They come a few at a time, so any number will fit."""

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stylo_spark.kernels.compiled import F64, Rows
from stylo_spark.kernels.ranking import add_up_ratios
from stylo_spark.methods.search.pairs import NOBODY, Nearest
from stylo_spark.methods.style.limits import Mask, Ratios

LEADERS, MOST_LACKING = 3, 10


class Totals(NamedTuple):
    """Sums for each text, over its candidates unless they say otherwise."""

    asked: F64  # how many there are
    candidates: F64  # how many of them have a text left
    likelihoods: F64
    floors: F64
    discounts: F64  # each less 1
    printed: F64
    outsiders: F64  # the likelihoods of the authors who are not candidates
    likeliest_outsider: F64  # the largest of them


@dataclass
class Ranking:
    """Each text's leading candidates, and sums over all the authors."""

    authors: int  # how many there are in all
    leaders: Nearest  # by their scores, negated
    ratios: Ratios  # of the leaders
    lacking: Nearest  # the candidates who have no text of its kind
    sums: F64  # (n, n_totals)
    doubles: F64  # as in `Ratios`, where it is the same for every author
    label_open: Mask  # whether its label is an author who is not among the candidates

    @classmethod
    def empty(cls, known: Rows, authors: int) -> "Ranking":
        """Starts one for texts with these labels."""
        n = len(known)
        leaders, lacking = Nearest.empty(n, LEADERS), Nearest.empty(n, MOST_LACKING)
        sums = np.zeros((n, len(Totals._fields)))
        return cls(authors, leaders, Ratios.none((n, LEADERS)), lacking, sums, np.zeros(n), known != NOBODY)

    @property
    def totals(self) -> Totals:
        """The sums by name."""
        return Totals(*self.sums.T)

    def add(self, ratios: Ratios, allowed: Mask, first: Rows | int, but: Rows) -> None:
        """Takes in each text's authors from number `first` on, `but` one. `allowed` marks the candidates."""
        n, before = len(self.sums), self.leaders.numbers.copy()
        firsts = np.full(n, first, np.int64)
        tables = np.exp(ratios.logs), ratios.floors, ratios.discounts, ratios.printed, ratios.unlike
        lists = tuple((each.distances, each.numbers) for each in (self.leaders, self.lacking))
        add_up_ratios(
            ratios.scores, tables, np.ascontiguousarray(allowed), firsts, but - firsts, self.sums, lists
        )
        stayed = self.leaders.numbers[:, :, None] == before[:, None]
        self.ratios = self.ratios.at((np.arange(n)[:, None], stayed.argmax(axis=2)))
        text, place = np.nonzero(~stayed.any(axis=2))
        self.ratios.put((text, place), ratios.at((text, self.leaders.numbers[text, place] - firsts[text])))
        self.doubles = np.maximum(self.doubles, ratios.doubles[:, 0])

    def with_label(self, ratios: Ratios, allowed: Mask, known: Rows) -> "Ranking":
        """Adds the authors of the texts' labels, who were left out so far. `ratios` has one column."""
        found = deepcopy(self)
        found.add(ratios, allowed[:, None], known, np.full(len(known), NOBODY))
        found.label_open &= ~(allowed & np.isfinite(ratios.scores[:, 0]))
        return found
