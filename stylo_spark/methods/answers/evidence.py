"""The markers that a reader can check: for a verdict's best author, and for or against one suspect."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stylo_spark.kernels.compiled import F32, F64, I64, Sparse
from stylo_spark.kernels.ranking import strongest
from stylo_spark.markers.views import WORDS, Frames
from stylo_spark.methods.features.grams import Grams, counts_of, vectors_of
from stylo_spark.methods.features.tally import Features, Rows
from stylo_spark.methods.search.pairs import NOBODY, Nearest, sparse
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.space import Sides
from stylo_spark.methods.style.whitening import Whitening

HABITS_SHOWN = 5


class Evidence(NamedTuple):
    """Each text's strongest markers."""

    markers: I64  # (n_texts, top) places in `marker_names`, or NOBODY
    weights: F64  # (n_texts, top) each one's part of the lead in cosine
    rates: F64  # (n_texts, top, 3) per 1,000 words: the text's, the best author's, the runner-up's


class Habit(NamedTuple):
    """A marker, with its occurrences in 1,000 words."""

    marker: str
    view: str
    questioned: float
    known: float
    reference: float
    subject: bool  # whether it is an uncommon word, which a shared subject may explain


def marker_names(grams: Grams) -> dict[str, pa.Array]:
    """Gives the marker and the view that each of `Evidence.markers` stands for, and marks subject words."""
    rows = [
        (marker, view, grams.is_subject(marker, view))
        for _, view, _ in grams.shown
        for marker in grams.views[view].names
    ]
    return dict(zip(("marker", "view", "subject"), map(pa.array, zip(*rows, strict=True)), strict=True))


class Rivals(NamedTuple):
    """Each text's best author and runner-up, as places among some authors."""

    pairs: Rows  # (n_texts, 2)
    works: Rows  # (n_texts, 2) the row of `held` to take out of each, or NOBODY
    held: Features
    norms: F64  # (n_authors, n_blocks)
    read: Callable[[str, slice], tuple[F32, Rows]]  # the authors' counts in some columns, and their totals


def evidence(model: StyleModel, texts: Features, sides: Sides, rivals: Rivals, top: int) -> Evidence:
    """Lists the largest terms of the best author's lead, where the text's plain rate is nearer theirs too.

    The views take turns, since one of many small terms would never be seen.
    """
    (pairs, entries, held, norms, read), found, start = rivals, [], 0
    used = np.unique(entries[entries != NOBODY])
    entries = np.where(entries == NOBODY, NOBODY, used.searchsorted(entries))

    def sums(family: str, columns: slice) -> tuple[F32, Rows, Sparse, I64]:
        works = held[family][used]
        return *read(family, columns), sparse(works.counts[:, columns]), works.totals

    for block, view, columns in model.grams.shown:
        whitening, width = model.space.whitenings[block], columns.stop - columns.start
        place = model.grams.blocks.index(block)
        lists, rates = Nearest.empty(len(pairs), top), np.zeros((len(pairs), top, 3))
        strongest(
            np.flatnonzero(pairs[:, 1] != NOBODY),
            (pairs.clip(0), entries, norms[pairs, place] * sides.norms[:, [place]]),
            (
                sums(vectors_of(block), columns),
                sums(counts_of(view), slice(None)),
                sparse(texts[counts_of(view)].rates()),
            ),
            (
                whitening.pulls(texts[vectors_of(block)], columns, sides.coordinates[:, place]),
                whitening.centre[columns].astype(float),
                np.zeros((4, width)),
            ),
            (lists.distances, lists.numbers, rates),
        )
        markers = np.where(lists.numbers == NOBODY, NOBODY, lists.numbers + start)
        found.append((markers, -lists.distances * model.calibration.shares()[block], 1000 * rates))
        start += width
    markers, leads, rates = (np.concatenate(parts, axis=1) for parts in zip(*found, strict=True))
    chosen = np.lexsort((-leads, np.where(markers == NOBODY, top, np.tile(np.arange(top), len(found)))))[
        :, :top
    ]
    order = np.take_along_axis(chosen, np.argsort(-np.take_along_axis(leads, chosen, 1), kind="stable"), 1)
    text = np.arange(len(order))[:, None]
    return Evidence(markers[text, order], leads[text, order], rates[text, order])


def habits(
    grams: Grams, whitenings: Mapping[str, Whitening], usual_rates: Mapping[str, F64], sides: Features
) -> tuple[list[Habit], list[Habit]]:
    """Lists the words and phrases that add most to two sides' score, and those that take most from it.

    Only those are kept that a reader can check: both sides' rates are on one side of the population's and the
    questioned one is nearer to the known, or else the population's lies between them.
    """
    found: list[tuple[float, Habit]] = []
    for block, view, columns in (each for each in grams.shown if each[1] in (WORDS, Frames.name)):
        whitening, vectors = whitenings[block], sides[vectors_of(block)]
        centred = vectors.counts[:, columns].toarray() / vectors.totals[:, None] - whitening.centre[columns]
        terms = (centred * whitening.pulls(vectors, columns)[::-1]).sum(axis=0)
        terms /= whitening.norms(vectors).prod()
        rates = np.vstack([1000 * sides[counts_of(view)].rates().toarray(), usual_rates[view]])
        terms[(terms > 0) != ((rates[:2] - rates[2]).prod(axis=0) > 0)] = 0
        terms[(terms > 0) != (abs(rates[0] - rates[1]) < abs(rates[0] - rates[2]))] = 0
        order = np.argsort(terms, kind="stable")
        ends = np.union1d(order[: 2 * HABITS_SHOWN], order[-2 * HABITS_SHOWN :])
        for j, marker in zip(ends, grams.views[view].named(ends), strict=True):
            if view == WORDS or " " in marker or not marker[:1].isalpha():
                ours, theirs, usual = rates[:, j].round(2).tolist()
                habit = Habit(marker, view, ours, theirs, usual, grams.is_subject(marker, view))
                found.append((float(terms[j]), habit))
    found.sort()
    return (
        [habit for term, habit in found[::-1][:HABITS_SHOWN] if term > 0],
        [habit for term, habit in found[:HABITS_SHOWN] if term < 0],
    )
