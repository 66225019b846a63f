import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.methods.style.others import Cohort


def cohort_of(n):
    """Sides 0 and 1 are the case's."""
    others = np.arange(2, n)
    pairs = [(0, 1), *((other, 1) for other in others), *((0, other) for other in others)]
    return Cohort(np.eye(n), np.array(pairs).T, others)


@given(st.integers(0, 10_000), st.integers(7, 12))
def test_standard_scores_against_plain_vectors(seed, n):
    vectors, cohort = np.random.default_rng(seed).normal(1, 1, (n, 200)), cohort_of(n)
    cosines = []
    for one, other in cohort.pairs.T:
        rest = [each for each in cohort.others if each not in (one, other)]

        def product(a, b, rest=rest):
            return np.mean(
                [(vectors[a] - vectors[i]) @ (vectors[b] - vectors[j]) for i in rest for j in rest if i != j]
            )

        cosines.append(product(one, other) / np.sqrt(product(one, one) * product(other, other)))
    spreads = [
        np.sqrt(np.mean([c**2 for j, c in enumerate(cosines) if j not in (0, i)]))
        for i in range(len(cosines))
    ]
    (found,) = cohort.standard_scores((vectors @ vectors.T)[None])
    np.testing.assert_allclose(found, np.divide(cosines, spreads), atol=1e-8)


def test_strangers_score_nothing_on_average_however_few_the_others_and_far_their_kind():
    vectors = np.random.default_rng(0).normal(50, 1, (2000, 7, 300))
    scores = cohort_of(7).standard_scores(vectors @ vectors.swapaxes(1, 2))[:, 0]
    assert scores.mean() == pytest.approx(0, abs=0.08) and scores.std() == pytest.approx(1, abs=0.2)
