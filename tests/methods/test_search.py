from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from stylo_spark.markers.ragged import groups
from stylo_spark.methods.search.nearest import Stacked, offer
from stylo_spark.methods.search.pairs import NOBODY, Nearest, Queries, Targets, all_pairs, given_pairs
from stylo_spark.methods.search.votes import CONFIDENCES, votes


def problem(seed, n, m, overlap, jitter=1.0):
    rng = np.random.default_rng(seed)
    weights = (
        rng.random((n, 9)) * (rng.random((n, 9)) < 0.6) * (1 if overlap else rng.choice([-1, 1], (n, 9)))
    )
    values = (1 + jitter * rng.random((m, 9))) * (rng.random((m, 9)) < (0.6 if jitter == 1 else 2))
    queries = Queries(csr_array(weights), rng.random(n), rng.random(n), overlap)
    targets = Targets(csr_array(values), jitter * rng.random(m), 1 + jitter * rng.random(m))
    terms = (np.minimum if overlap else np.multiply)(weights[:, None], values[None]).sum(axis=2)
    expected = queries.offsets[:, None] + targets.offsets - targets.scales * (terms - queries.shifts[:, None])
    return queries, targets, expected


def searched(queries, query_works, targets, works, numbers, block, top):
    nearest = Nearest.empty(len(queries), top)
    lists, asked = (
        Nearest(nearest.distances[None], nearest.numbers[None]),
        Stacked.of_queries([queries], query_works),
    )
    for rows in groups(block):
        some = Targets(*(values[rows] for values in vars(targets).values()))
        offer(lists, np.ones((1, 1)), asked, Stacked.of_targets([some], works[rows]), numbers[rows])
    return nearest


@given(st.integers(0, 999), st.integers(1, 140), st.integers(1, 40), st.booleans())
def test_all_pairs_and_given_pairs_follow_the_formula(seed, n, m, overlap):
    queries, targets, expected = problem(seed, n, m, overlap)
    np.testing.assert_allclose(all_pairs(queries, targets), expected, atol=1e-12)
    rows, partners = np.arange(n), np.arange(n) % m
    np.testing.assert_allclose(
        given_pairs(queries, targets, rows, partners), expected[rows, partners], atol=1e-12
    )


@given(
    st.integers(0, 999), st.integers(1, 140), st.integers(1, 60), st.booleans(), st.sampled_from([1, 1e-8])
)
def test_search_in_any_blocks_equals_brute_force_even_below_float32s_precision(seed, n, m, overlap, jitter):
    queries, targets, expected = problem(seed, n, m, overlap, jitter)
    rng = np.random.default_rng(seed)
    query_works, works, block = rng.integers(0, 6, n), rng.integers(0, 6, m), rng.integers(0, 3, m)
    with mock.patch.multiple(
        "stylo_spark.methods.search.nearest", FEWEST_FOR_16_BITS=10, MOST_WORKED=seed % 3 / 2
    ):
        nearest = searched(queries, query_works, targets, works, np.arange(m), block, 5)

    expected = np.pad(
        np.where(query_works[:, None] == works, np.inf, expected), ((0, 0), (0, 5)), constant_values=np.inf
    )
    np.testing.assert_allclose(nearest.distances, np.sort(expected)[:, :5], rtol=0, atol=1e-13)
    np.testing.assert_allclose(
        np.take_along_axis(expected, nearest.numbers, 1), nearest.distances, rtol=0, atol=1e-13
    )


def test_ties_go_to_the_lowest_number_whatever_the_order():
    queries = Queries(csr_array(np.ones((1, 2))), np.zeros(1), np.zeros(1))
    targets = Targets(csr_array(np.ones((5, 2))), np.zeros(5), np.ones(5))
    nearest = searched(
        queries, np.array([9]), targets, np.arange(5), np.array([7, 4, 8, 1, 2]), np.ones(5), 3
    )
    assert nearest.numbers.tolist() == [[1, 2, 4]]


@given(st.lists(st.integers(NOBODY, 3), min_size=5, max_size=5))
def test_votes_follow_the_papers_rule(five):
    tally = sorted(((five.count(author), author) for author in set(five) - {NOBODY}), reverse=True)
    (most, leader), (second, _) = [*tally, (0, NOBODY), (0, NOBODY)][:2]
    expected = (
        (leader, "high")
        if most >= 3
        else (leader, "low")
        if most == 2 and second < 2
        else (NOBODY, "unknown")
    )
    winner, confidence = votes(np.array([five]))
    assert (winner[0], CONFIDENCES[confidence[0]]) == expected
