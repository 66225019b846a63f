"""Groups texts by hand: average linkage on whitened cosines, cut at the level of strangers."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet, linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import squareform

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.methods.features.products import unit
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.whitening import sum_by

# Two books by one author have a cosine near 0.35, and 99 in 100 pairs of strangers are under 0.17.
USUAL_LEVEL, LEVELS = 0.135, (0.09, 0.105, 0.12, 0.135, 0.15, 0.165, 0.18)
PAIR_MARGIN = 0.065  # Two lone texts need this much more, since no other pair bears their cosine out.
# Noise shortens a cosine, by half for texts of this length. Far shorter ones get no more allowance.
HALF_WORDS, FULL_WORDS, LEAST_RELIABILITY = 4200, 32_000, 0.5
SLICES = 16  # of the markers, which resampling draws from
FEWEST_GROUPS = 3  # for the silhouette to choose the level


class Grouping(NamedTuple):
    group: Rows  # of each item
    support: F64  # of each item's group


def unit_vectors(whitened: list[F32], words: Rows) -> F32:
    """Their products are the mean cosine over the views, as it would be if the texts were long."""
    reliability = words / (words + HALF_WORDS) * (1 + HALF_WORDS / FULL_WORDS)
    lengths = np.sqrt(len(whitened) * reliability.clip(LEAST_RELIABILITY, 1), dtype=np.float32)[:, None]
    return np.hstack([unit(each) for each in whitened]) / lengths


def find_groups(vectors: F32, sizes: Rows, baseline: float, resamplings: int, seed: int) -> Grouping:
    """An item's vector is the mean over `sizes` texts, and two strangers' have the product `baseline`.

    Support is as in Hennig 2007: a mean Jaccard index.
    """
    if len(vectors) < 2:
        return Grouping(np.zeros(len(vectors), int), np.ones(len(vectors)))
    slices = (np.ascontiguousarray(vectors[:, first::SLICES]) for first in range(SLICES))
    parts = np.array([squareform(part @ part.T, checks=False) for part in slices]) - baseline / SLICES
    similarities = parts.sum(axis=0, dtype=float)
    tree = _tree(similarities)
    level = _level(tree, similarities, sizes)
    group, random = _cut(tree, sizes, level), np.random.default_rng(seed)
    draws = random.multinomial(SLICES, np.full(SLICES, 1 / SLICES), resamplings).astype(np.float32)
    recovered = [_best_jaccard(group, _cut(_tree(drawn), sizes, level)) for drawn in draws @ parts]
    return Grouping(group, np.mean(recovered, axis=0)[group])


def _tree(similarities: F64) -> F64:
    """The third column is the mean similarity of the two branches."""
    top = similarities.max()
    tree = linkage(top - similarities, "average")
    tree[:, 2] = top - tree[:, 2]
    return tree


def _cut(tree: F64, sizes: Rows, level: float) -> Rows:
    """The groups are the highest nodes whose two branches are alike enough."""
    n, texts = len(sizes), sizes.tolist()
    merges = [(int(left), int(right), alike) for left, right, alike, _ in tree.tolist()]
    for left, right, _ in merges:
        texts.append(texts[left] + texts[right])
    top = list(range(2 * n - 1))
    for node, (left, right, alike) in reversed(list(enumerate(merges, n))):
        if top[node] != node or alike >= level + PAIR_MARGIN / (texts[left] * texts[right]) ** 0.5:
            top[left] = top[right] = top[node]
    return np.unique(top[:n], return_inverse=True)[1]


def _level(tree: F64, similarities: F64, sizes: Rows) -> float:
    """Where most texts fall into groups, the corpus shows for itself how alike one hand's texts are."""
    members = np.bincount(_cut(tree, sizes, USUAL_LEVEL))
    if (members > 1).sum() < FEWEST_GROUPS or members[members > 1].sum() < 0.75 * len(sizes):
        return USUAL_LEVEL
    distances = squareform((1 - similarities).clip(0))
    nearest_first = sorted(LEVELS, key=lambda level: abs(level - USUAL_LEVEL))
    return max(nearest_first, key=lambda level: silhouette(distances, _cut(tree, sizes, level)))


def silhouette(distances: F64, group: Rows) -> float:
    """Rousseeuw's mean width, or -1 where it has none. scikit-learn's would take a quarter of the stage."""
    if not 0 < group.max() < len(group) - 1:
        return -1
    _, sums, sizes = sum_by(distances, group)
    own, others = (group, np.arange(len(group))), sizes[group] - 1
    within, means = sums[own] / others.clip(1), sums / sizes[:, None]
    means[own] = np.inf
    between = means.min(axis=0)
    return np.mean((others > 0) * (between - within) / np.maximum(within, between).clip(1e-300))


def _best_jaccard(ours: Rows, theirs: Rows) -> F64:
    """For each of our groups, with the most similar of theirs."""
    (one, other), common = np.unique([ours, theirs], axis=1, return_counts=True)
    best = np.zeros(ours.max() + 1)
    np.maximum.at(best, one, common / (np.bincount(ours)[one] + np.bincount(theirs)[other] - common))
    return best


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
