"""The markers that most favour a text's best author over the runner-up."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stylo_spark.kernels.compiled import F64, I64, Sparse
from stylo_spark.kernels.ranking import strongest
from stylo_spark.methods.distances.method import Comparison, Cosines, VerdictMethod, Weights
from stylo_spark.methods.features.grams import Space
from stylo_spark.methods.search.pairs import NOBODY, Nearest, sparse
from stylo_spark.methods.verdicts.verdict import Verdicts


class Evidence(NamedTuple):
    markers: I64  # (n_texts, top) places in `marker_names`, or NOBODY
    weights: F64  # (n_texts, top) each one's part of the lead in cosine
    rates: F64  # (n_texts, top, 3) per 1,000 words: the text's, the best author's, the runner-up's


def evidence(
    method: VerdictMethod,
    given: Comparison,
    views: dict[str, Cosines],
    weights: Weights,
    verdicts: Verdicts,
    top: int,
) -> Evidence:
    """The views take turns, since one of many small terms would never be seen. Then they go by weight."""
    spaces, found, start = method.spaces, [], 0
    for space in spaces:
        centre = method.centre(space, given.fold)
        one = _in_view(space, given, views[space.name], verdicts, centre, top)
        markers = np.where(one.markers == NOBODY, NOBODY, one.markers + start)
        found.append(Evidence(markers, one.weights * weights[space.name], one.rates))
        start += len(centre)
    markers, leads, rates = (np.concatenate(parts, axis=1) for parts in zip(*found, strict=True))
    turn = np.where(markers == NOBODY, top, np.tile(np.arange(top), len(spaces)))
    chosen = np.lexsort((-leads, turn))[:, :top]
    order = np.take_along_axis(chosen, np.argsort(-np.take_along_axis(leads, chosen, 1), kind="stable"), 1)
    text = np.arange(len(order))[:, None]
    return Evidence(markers[text, order], leads[text, order], rates[text, order])


def marker_names(method: VerdictMethod) -> dict[str, pa.Array]:
    """The marker and the view that each of `Evidence.markers` stands for."""
    pairs = [(marker, space.name) for space in method.spaces for marker in method.markers(space)]
    return dict(zip(("marker", "view"), map(pa.array, zip(*pairs, strict=True)), strict=True))


def _in_view(
    space: Space, given: Comparison, compared: Cosines, verdicts: Verdicts, centre: F64, top: int
) -> Evidence:
    """The lead is a sum over markers. Of its largest terms, those are kept that a reader can check:
    where the text's plain rate is nearer the best author's than the runner-up's.
    """
    pairs = np.column_stack([verdicts.best, verdicts.runner_up]).astype(np.int64)
    distinct, slots = np.unique(pairs.clip(0), return_inverse=True)
    entries = np.full(pairs.shape, NOBODY)
    for side in range(2):
        chosen = pairs[given.held.texts, side] == given.held.cells[1]
        entries[given.held.texts[chosen], side] = given.held.works[chosen]

    def sums(family: str) -> tuple[F64, I64, Sparse, I64]:
        authors, works = given.authors[family][distinct], given.held.sums[family]
        return authors.counts.astype(float).toarray(), authors.totals, sparse(works.counts), works.totals

    found, rates = Nearest.empty(len(pairs), top), np.zeros((len(pairs), top, 3))
    strongest(
        np.flatnonzero(pairs[:, 1] != NOBODY),
        (slots.reshape(pairs.shape), entries, np.take_along_axis(compared.author_norms, pairs, 1).clip(1e-9)),
        (sums(space.roots), sums(space.counts), sparse(given.texts[space.counts].rates())),
        (np.ascontiguousarray(compared.pulls), centre, np.zeros((4, len(centre)))),
        (found.distances, found.numbers, rates),
    )
    return Evidence(found.numbers, -found.distances / compared.text_norms.clip(1e-9)[:, None], 1000 * rates)
