from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from stylo_spark.methods.distances.trees import Fork, consensus, newick, stored_tree, ward_d
from tests.newick import as_stored, branches

NAMES = list("abcdefghi")


def slow_ward(distances):
    """Lance and Williams's update on the distances as they are. Gives each cluster's height."""
    between = {
        frozenset([frozenset(NAMES[i]), frozenset(NAMES[j])]): distances[i, j]
        for i, j in combinations(range(9), 2)
    }
    clusters, heights = set(map(frozenset, NAMES)), {}
    while len(clusters) > 1:
        a, b = min(combinations(clusters, 2), key=lambda pair: between[frozenset(pair)])
        clusters -= {a, b}
        heights[a | b] = between[frozenset([a, b])]
        for c in clusters:
            total = sum(len(each | c) * between[frozenset([each, c])] for each in (a, b))
            between[frozenset([a | b, c])] = (total - len(c) * heights[a | b]) / len(a | b | c)
        clusters.add(a | b)
    return heights


def tables(seed, count):
    random = np.random.default_rng(seed)
    points = random.normal(size=(len(NAMES), 4))
    noisy = (points + random.normal(size=points.shape) / 2 for _ in range(count))
    return [cdist(each, each, "cityblock") for each in noisy]


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_the_tree_is_wards_and_its_lengths_add_up_to_its_heights(seed):
    (distances,) = tables(seed, 1)
    found = branches(newick(ward_d(distances), NAMES, lengths=True))
    heights = {
        names: sum(length for below, (_, length) in found.items() if min(names) in below and below < names)
        for names in found
        if len(names) > 1
    }
    assert heights == pytest.approx(slow_ward(distances))


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_the_consensus_has_the_branches_of_more_than_half(seed):
    distances = tables(seed, 4)
    counts = Counter(names for each in distances for names in slow_ward(each))
    forks, names = stored_tree(as_stored(consensus([ward_d(each) for each in distances], NAMES)))
    found = {
        below: label for below, (label, _) in branches(newick(forks, names, False)).items() if len(below) > 1
    }
    expected = {below: str(25 * count) for below, count in counts.items() if count > 2}
    assert found == expected | {frozenset(NAMES): ""}


def test_any_name_stays_one_label():
    names = ["it's (a), b: c;", "War_and_Peace", "[x]", "Brontë", "two\nlines"]
    found = branches(newick([Fork(tuple(range(5)), 1)], names, lengths=True))
    assert max(found, key=len) == {*names[:4], "two lines"}
