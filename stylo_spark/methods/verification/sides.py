"""Compares one questioned text with one person's known texts, in a reference's views."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.dedup import overlaps
from stylo_spark.dedup.works import first_with_same
from stylo_spark.kernels.compiled import F64
from stylo_spark.markers.counting import Counter, Counts, Cuts
from stylo_spark.markers.streams import Streams
from stylo_spark.methods.directions import LowRankWhitening
from stylo_spark.methods.features.grams import WORDS, counts_of, roots_of
from stylo_spark.methods.features.tally import Features, row_sums
from stylo_spark.methods.reference import Reference
from stylo_spark.methods.verification.population import Population
from stylo_spark.methods.verification.ratios import beyond_impostors
from stylo_spark.settings import LeakSettings

# Between two sides, even a shared paragraph would count for much.
SHARING = LeakSettings(passage_words=50)
MARKERS_SHOWN = 5


class Habit(NamedTuple):
    """A marker, with its occurrences in 1,000 words."""

    marker: str
    view: str
    questioned: float
    known: float
    reference: float


def own_words(counter: Counter, texts: Sequence[str]) -> tuple[Streams, np.ndarray, int]:
    """The texts without what the first shares with any other, their words, and how many the first has lost.

    What two of the others share is left only in the earlier, so that a second copy adds nothing.
    """
    counts = counter.count(texts)
    cuts = _shared(counts)
    own = counter.count(texts, [cuts.get(text, ()) for text in range(len(texts))]) if cuts else counts
    return counter.streams([own]), own.words, int(counts.words[0] - own.words[0])


def _shared(counts: Counts) -> dict[int, Cuts]:
    texts = np.arange(len(counts.words))
    linked = overlaps.links(overlaps.occurrences(counts.shingles, texts, texts, counts.words))
    found = overlaps.overlaps(linked, counts.words, SHARING)
    # Exact copies may be too short to have fingerprints.
    twin = first_with_same(counts.shingles.digests)
    whole = [
        (a, b, 0, counts.words[a])
        for text in texts[twin != texts]
        for a, b in ((text, twin[text]), (twin[text], text))
    ]
    passages = np.vstack([found.passages, found.copied, np.array(whole, np.int64).reshape(-1, 4)])
    return overlaps.ranges_by_text(passages[(passages[:, 0] == 0) | (passages[:, 0] > passages[:, 1])])


class Whitenings:
    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self.views = {view: LowRankWhitening(lent.directions) for view, lent in reference.views.items()}

    @classmethod
    def of(cls, reference: Reference | None) -> "Whitenings | None":
        return cls(reference) if reference else None

    @cached_property
    def impostors(self) -> dict[str, F64]:
        """P (mean - c) over its length, for each of the reference's writers."""
        found = {}
        for view, whitening in self.views.items():
            products, norms = whitening.project(csr_array(self.reference.views[view].authors))
            found[view] = products / norms[:, None].clip(1e-9)
        return found

    def strangeness(self, texts: Streams) -> float:
        """Under 1 if these texts, on the whole, are of the reference's language and kind."""
        population, n = self.reference.population, len(texts.lengths)
        if not population:
            return np.inf
        return Profiles(self, self.reference.grams.profile(texts)).strangeness(population, np.full(n, 1 / n))


class Profiles:
    """Row 0 is the questioned text, and the others are known. A side is a mask of rows."""

    def __init__(self, whitenings: Whitenings, features: Features) -> None:
        self._features, self._reference = features, whitenings.reference
        self.words = features[counts_of(WORDS)].totals.astype(float)
        self._weights = features[roots_of(WORDS)].totals.astype(float)
        self._centred, self._projected, self._products, self._impostors = {}, {}, {}, {}
        for view, whitening in whitenings.views.items():
            rates = features[roots_of(view)].rates()
            self._centred[view], self._projected[view] = (
                rates.toarray() - whitening.centre,
                whitening.project(rates)[0],
            )
            self._products[view] = np.einsum("id,jd->ij", self._centred[view], self._projected[view])
            self._impostors[view] = np.einsum("id,jd->ij", self._centred[view], whitenings.impostors[view])

    def cosines(self, one: np.ndarray, other: np.ndarray) -> F64:
        """By view, beyond the reference's nearest writers."""
        found = []
        for products, impostors in zip(self._products.values(), self._impostors.values(), strict=True):
            a, b = (
                side / np.sqrt(max(1e-12, side @ products @ side)) for side in map(self._shares, (one, other))
            )
            found.append(beyond_impostors(a @ products @ b, a @ impostors, b @ impostors))
        return np.array(found)

    def strangeness(self, population: Population, shares: F64) -> float:
        lengths = [np.log(each.diagonal().clip(1e-12)) / 2 for each in self._products.values()]
        coverage = row_sums(self._features[counts_of(WORDS)].counts) / self.words
        modernity = sum(
            (self._centred[view] @ weights for view, weights in population.modernity.items()),
            np.zeros(len(self.words)),
        )
        return population.strangeness(np.mean(lengths, axis=0), coverage, modernity, self.words, shares)

    def habits(
        self, questioned: np.ndarray, known: np.ndarray, usual: dict[str, list[float]]
    ) -> tuple[list[Habit], list[Habit]]:
        """The words and phrases that add most to the score, and that take most from it.

        Only those are kept that a reader can check: both sides' rates are on one side of the reference's,
        or it lies between them.
        """
        found: list[tuple[float, Habit]] = []
        for view in self._products.keys() & {WORDS, "frames"}:
            a, b, counts = self._shares(questioned), self._shares(known), self._features[counts_of(view)]
            centred, projected, products = self._centred[view], self._projected[view], self._products[view]
            terms = (a @ centred) * (b @ projected) + (b @ centred) * (a @ projected)
            terms /= np.sqrt(max(1e-12, (a @ products @ a) * (b @ products @ b)))
            ours, theirs = (
                1000 * (side @ counts.counts) / (side @ counts.totals)
                for side in (questioned * 1.0, known * 1.0)
            )
            terms[(terms > 0) != ((ours - usual[view]) * (theirs - usual[view]) > 0)] = 0
            markers, order = self._reference.grams.markers[view], np.argsort(terms, kind="stable")
            for j in {*order[: 2 * MARKERS_SHOWN].tolist(), *order[-2 * MARKERS_SHOWN :].tolist()}:
                if view == WORDS or " " in markers[j] or not markers[j][0].isalpha():
                    rates = (round(float(each[j]), 2) for each in (ours, theirs, usual[view]))
                    found.append((float(terms[j]), Habit(markers[j], view, *rates)))
        found.sort()
        return (
            [habit for term, habit in found[::-1][:MARKERS_SHOWN] if term > 0],
            [habit for term, habit in found[:MARKERS_SHOWN] if term < 0],
        )

    def _shares(self, side: np.ndarray) -> F64:
        return self._weights * side / (self._weights @ side)
