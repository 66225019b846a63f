import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.methods.answers.links import Likeness, links
from stylo_spark.methods.style.constants import NEIGHBOURS, SECOND_NAME


def table_of(scores, log10=9.0):
    n, scores = len(scores), np.triu(scores, 1) + np.triu(scores, 1).T
    return Likeness(np.tile(np.arange(n), (n, 1)), scores, np.where(np.eye(n), np.nan, log10))


@given(st.integers(0, 10_000), st.integers(4, 70))
def test_links_against_a_plain_loop(seed, n):
    table = table_of(np.random.default_rng(seed).normal(size=(n, n)), 3.0)
    halves = (Likeness(*(each[:, part] for each in table)) for part in np.array_split(np.arange(n), 2))
    other, log10, probability = links(Likeness.empty(n).nearest(*(half.nearest() for half in halves)))

    def chance(author, score):
        ranked, k = np.sort(np.delete(table.scores[author], author))[::-1], np.clip(n // 3, 2, NEIGHBOURS)
        total = sum(place * (ranked[place - 1] - ranked[place]) for place in range(2, k + 1))
        return min(1, k / (n - 1) * max(0.1, 1 + (score - ranked[k]) / total) ** (1 - k))

    listed = other[0][other[0] >= 0]
    ratios = [
        1 / (1e-3 + np.sqrt(chance(0, table.scores[0, b]) * chance(b, table.scores[0, b]))) for b in listed
    ]
    odds = np.multiply(ratios, SECOND_NAME / (n - 1))
    assert set(listed) == set(1 + np.argsort(-table.scores[0, 1:])[: NEIGHBOURS + 1])
    np.testing.assert_allclose(10 ** log10[0, : len(listed)], sorted(ratios, reverse=True))
    np.testing.assert_allclose(probability[0, : len(listed)], odds / (1 + odds))


@pytest.mark.parametrize("n", [30, 600])
def test_only_a_pair_that_stands_out_is_likely_however_high_the_models_ratios(n):
    scores = np.random.default_rng(0).normal(size=(n, n))
    scores[0, 1] = 25
    other, _, probability = links(table_of(scores).nearest())
    assert other[:2, 0].tolist() == [1, 0] and probability[0, 0] == probability[1, 0] > 0.95
    assert np.nanmax(probability[2:]) < 0.8
