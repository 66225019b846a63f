"""Groups texts by hand: average linkage on likelihood ratios, cut where two writers become likelier."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet, linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import squareform
from scipy.special import expit

from stylo_spark.kernels.compiled import F64, NOBODY, Rows
from stylo_spark.methods.style.constants import CLOSENESS, FELLOWS, KINSHIP, PAIRS_POWER
from stylo_spark.methods.style.model import StyleModel

CERTAIN = 100  # a log ratio above any that a model gives


class Grouping(NamedTuple):
    """Some items, in groups."""

    group: Rows  # of each item
    support: F64  # the chance that each item's group is by one writer


def can_group(model: StyleModel, n: int) -> bool:
    """Tells whether the model has writers enough for a ratio that outweighs the prior among n texts."""
    return model.population.writers * (model.population.writers - 1) > n


def find_groups(log10_ratios: F64, n: int, named: Rows, item: Rows) -> Grouping:
    """Groups some of n texts, given the ratio of each with each. A declined ratio counts as 1.

    `named` has the author who is named for each, or NOBODY. No group has two. An `item` stays whole.
    """
    if len(log10_ratios) < 2:
        return Grouping(np.zeros(1, int), np.ones(1))
    ratios = np.nan_to_num(log10_ratios + log10_ratios.T) / 2
    nearest = ratios.max(axis=1, where=~np.eye(len(ratios), dtype=bool), initial=0).tolist()
    ratios[item[:, None] == item] = CERTAIN
    parted = (named[:, None] != named) & (named[:, None] != NOBODY) & (named != NOBODY)
    ratios[parted] = -CERTAIN * ratios.size  # It outweighs any number of other pairs.
    tree = linkage(squareform(CERTAIN - ratios, checks=False), "average")
    branches, sizes = tree[:, :2].astype(int), np.append(np.ones(len(ratios)), tree[:, 3])
    for one, other in branches.tolist():
        nearest.append(nearest[one] + nearest[other])
    # Two branches that are each much closer within than they are to each other are two writers of one kind.
    bar = np.maximum(np.log10(KINSHIP), CLOSENESS * (nearest / sizes)[branches].min(axis=1))
    # Every pair between two branches counts, so large ones join at a lower mean than lone texts do.
    margin = np.append(np.full(len(ratios), np.inf), CERTAIN - tree[:, 2] - bar)
    pairs = np.append(np.ones(len(ratios)), sizes[branches].prod(axis=1))
    odds = margin * pairs**PAIRS_POWER - np.log10(1 + n / FELLOWS)
    top = np.arange(len(odds))
    for node in top[: len(ratios) - 1 : -1].tolist():
        if odds[top[node]] > 0:
            top[branches[node - len(ratios)]] = top[node]
    # More pairs rule out luck, but not two writers of one kind, whose likeness is in every pair alike.
    group = top[: len(ratios)]
    return Grouping(group, expit(np.log(10) * np.minimum(odds, margin)[group]))


def blocks_of(n: int, links: tuple[Rows, Rows], distances: F64, most: int) -> Rows:
    """Sorts n items into blocks of about `most`, and parts the nearest pairs last."""
    if n <= most:
        return np.zeros(n, int)
    pairs, first = np.unique(
        np.array(links)[:, np.argsort(distances, kind="stable")], axis=1, return_index=True
    )
    tree = minimum_spanning_tree(coo_array((first + 1.0, pairs.astype(np.int32)), shape=(n, n))).tocoo()
    joined, order = DisjointSet(range(n)), np.argsort(tree.data)
    for one, other in zip(tree.row[order].tolist(), tree.col[order].tolist(), strict=True):
        small, large = sorted((joined.subset_size(one), joined.subset_size(other)))
        # A few stragglers may join a full block, or they would be compared with none of their own.
        if small + large <= (most if small > 4 else 1.5 * most):
            joined.merge(one, other)
    _, part, sizes = np.unique([joined[item] for item in range(n)], return_inverse=True, return_counts=True)
    block, filled = np.zeros(len(sizes), int), [0]
    for one in np.argsort(-sizes, kind="stable"):
        filled += [0] * int(0 < filled[-1] > most - sizes[one])
        block[one], filled[-1] = len(filled) - 1, filled[-1] + sizes[one]
    return block[part]


def numbered(group: Rows, before: Rows) -> Rows:
    """Each text's number. A group keeps the one that most of it had `before`, where 0 means none.

    The others get numbers that were not in use, the largest group first.
    """
    _, first, group, sizes = np.unique(group, return_index=True, return_inverse=True, return_counts=True)
    pairs, common = np.unique([group[before > 0], before[before > 0]], axis=1, return_counts=True)
    pairs = pairs[:, np.argsort(-common, kind="stable")]
    for side in (1, 0):
        pairs = pairs[:, np.sort(np.unique(pairs[side], return_index=True)[1])]
    numbers = np.zeros(len(sizes), np.int64)
    numbers[pairs[0]] = pairs[1]
    order = np.lexsort((first, -sizes))
    new = order[numbers[order] == 0]
    numbers[new] = before.max(initial=0) + 1 + np.arange(len(new))
    return numbers[group]
