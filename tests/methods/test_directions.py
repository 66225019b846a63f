"""The low-rank whitening against dense linear algebra."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from stylo_spark.methods import directions
from stylo_spark.methods.directions import Lent, LowRankWhitening, Variation
from stylo_spark.methods.features.tally import Tally
from stylo_spark.methods.whitening import BETWEEN_WORKS_WEIGHT, length_bias

WIDTH, WORKS = 30, np.arange(240) % 24
AUTHORS, FOLDS = WORKS % 4, WORKS % 3


def passages(seed):
    rng = np.random.default_rng(seed)
    return Tally(csr_array(rng.poisson(rng.gamma(4, 2, (24, WIDTH))[WORKS])), np.full(len(WORKS), 1200))


def covariance(model):
    return model.rows().T.astype(float) @ model.rows() + model.rest * np.eye(WIDTH)


@pytest.mark.parametrize("lend", [False, True])
def test_the_covariance_is_that_of_the_other_folds_passages(lend):
    other = Variation(passages(1), WORKS, AUTHORS, FOLDS, None).fit(0, 0.3)
    lent, counts = Lent(other, np.full((4, WIDTH), 0.05)) if lend else None, passages(0)
    model = Variation(counts, WORKS, AUTHORS, FOLDS, lent).fit(1, 0.3)

    x, works, authors = np.sqrt(counts.rates().toarray()[FOLDS != 1]), WORKS[FOLDS != 1], AUTHORS[FOLDS != 1]
    work_mean, author_mean = (
        np.array([x[by == each].mean(axis=0) for each in by]) for by in (works, authors)
    )
    within, between = (x - work_mean) * model.scale, (work_mean - author_mean) * model.scale
    expected = within.T @ within + BETWEEN_WORKS_WEIGHT * between.T @ between
    expected = 0.7 * expected * WIDTH / np.trace(expected) + 0.3 * np.eye(WIDTH)
    expected, centre = (expected + covariance(other)) / 2 if lend else expected, author_mean.mean(axis=0)
    bias = length_bias((counts.counts.sum(axis=0) + 0.5) / counts.totals.sum()) * model.scale
    np.testing.assert_allclose(covariance(model), expected + bias.T @ bias, rtol=0.01, atol=0.03)
    np.testing.assert_allclose(model.centre, (centre + 0.05) / 2 if lend else centre, rtol=1e-4)


def test_few_directions_are_the_strongest_and_whiten_as_the_dense_matrix_does(monkeypatch):
    variation, rates = Variation(passages(0), WORKS, AUTHORS, FOLDS, None), passages(2).rates().sqrt()
    every = variation.fit(1, 0.3).variances
    monkeypatch.setattr(directions, "DIRECTIONS", 5)
    model = variation.fit(1, 0.3)
    np.testing.assert_allclose([*model.variances, *model.rest], [*every[:5], every[5:].mean()], rtol=0.01)

    precision = np.linalg.inv(covariance(model)) * np.outer(model.scale, model.scale)
    whitening, centred = LowRankWhitening(model), rates.toarray() - model.centre
    product, norms = whitening.project(rates)
    np.testing.assert_allclose(product, centred @ precision, atol=0.01 * np.abs(product).max())
    np.testing.assert_allclose(norms**2, (centred @ precision * centred).sum(axis=1), rtol=0.01)
    np.testing.assert_allclose(whitening.along_centre(rates), product @ model.centre, atol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(model.whitened(rates.toarray()), axis=1), norms, rtol=0.01)
