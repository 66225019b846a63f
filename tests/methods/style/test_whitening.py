"""The low-rank whitening and the discriminants against dense linear algebra."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from stylo_spark.methods.features.tally import Tally
from stylo_spark.methods.style import discriminant
from stylo_spark.methods.style.discriminant import RIDGE, discriminants
from stylo_spark.methods.style.whitening import FLAT_DIRECTIONS, Deviations, Variation, Whitening
from tests.kernels.inputs import randoms
from tests.models import whitening_of

WIDTH = 30
NO_AXES = np.zeros((WIDTH, 0), np.float32)


def texts_by(random, writer):
    """Each writer has rates of their own, and everyone's texts vary most in three directions."""
    habits, subjects = random.normal(0, 0.3, (writer.max() + 1, WIDTH)), random.normal(0, 0.3, (3, WIDTH))
    counts = random.poisson(20 * np.exp(habits[writer] + random.normal(size=(len(writer), 3)) @ subjects))
    texts = Tally(csr_array(counts.astype(np.int32)), np.linalg.norm(counts, axis=1).astype(np.int64))
    return texts, texts.rates().toarray()


def deviations_of(rates, group, weights):
    means = np.array([np.average(rates[group == each], 0, weights[group == each]) for each in group])
    return (rates - means) * np.sqrt(weights)[:, None]


@given(randoms, st.integers(1, 20))
def test_whitened_products_norms_and_pulls_against_the_inverse(random, rank):
    texts, rates = texts_by(random, np.arange(8))
    whitening, covariance = whitening_of(rates.mean(axis=0), random.normal(0, 0.5, (WIDTH, rank)))
    centred = rates - whitening.centre
    pulls = centred @ np.linalg.inv(np.eye(WIDTH) + covariance)

    coordinates, offsets = whitening.coordinates(texts), whitening.offsets(texts)
    products = rates @ rates.T - offsets[:, None] - offsets - coordinates @ coordinates.T
    np.testing.assert_allclose(products, pulls @ centred.T, atol=1e-5)
    np.testing.assert_allclose(whitening.norms(texts) ** 2, (pulls * centred).sum(axis=1), atol=1e-5)
    np.testing.assert_allclose(whitening.pulls(texts), pulls, atol=1e-5)
    np.testing.assert_allclose(whitening.pulls(texts, slice(7, 19)), pulls[:, 7:19], atol=1e-5)
    np.testing.assert_allclose(whitening.times(centred.T.astype(np.float32)), pulls.T, atol=1e-5)


def test_a_text_at_the_centre_has_a_length_that_can_divide():
    texts, rates = texts_by(np.random.default_rng(0), np.arange(1))
    assert 0 < whitening_of(rates[0], np.ones((WIDTH, 1)))[0].norms(texts)[0] < 0.01


@given(randoms, st.integers(1, 12))
def test_deviations_multiply_as_their_dense_matrix_does(random, groups):
    rates, rows = texts_by(random, np.arange(20))[1], random.permutation(20)[:14]
    group, weights = random.integers(groups, size=14), 0.2 + random.random(14)
    found = Deviations(rows, group, weights)
    dense = deviations_of(rates[rows], group, weights)[np.bincount(group)[group] > 1]
    right, left = (random.normal(size=(n, 4)).astype(np.float32) for n in (WIDTH, len(dense)))
    assert len(found) == len(dense)
    np.testing.assert_allclose(found.of(rates[found.rows] @ right), dense @ right, atol=1e-5)
    np.testing.assert_allclose(rates[found.rows].T @ found.shares(left), dense.T @ left, atol=1e-5)


def fitted(texts, parts, shrinkage, lent=NO_AXES, rank=WIDTH + 5):
    variation = Variation(texts, np.arange(len(texts)), lent, shrinkage)
    return Whitening.of(texts.rates().mean(axis=0), *variation.strongest_axes(parts, rank))


def covariance_case(random, shrinkage):
    """Some texts, two parts with their shares, and the covariance that they stand for."""
    writer, weights = np.arange(60) % 6, 0.5 + random.random(60)
    (texts, rates), parts, covariance = texts_by(random, writer), [], 0
    for group, share in ((writer, 0.8), (np.arange(60) % 30, 0.2)):
        dense = deviations_of(rates, group, weights)
        parts.append((Deviations(np.arange(60), group, weights), share))
        covariance += share * dense.T @ dense / (dense**2).sum()
    return texts, parts, covariance * FLAT_DIRECTIONS * (1 - shrinkage) / shrinkage


@pytest.fixture(scope="module")
def exact_variances():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("stylo_spark.methods.style.whitening.PROBES", 20_000)
        yield


@settings(max_examples=10)
@given(randoms, st.sampled_from([0, 4]))
def test_enough_axes_give_the_whole_covariance_with_what_is_lent(exact_variances, random, n_lent):
    (texts, parts, covariance), lent = covariance_case(random, 0.9), random.normal(0, 1, (WIDTH, n_lent))
    found = fitted(texts, parts, 0.9, lent.astype(np.float32)).variation()
    np.testing.assert_allclose(found @ found.T, covariance + lent @ lent.T, atol=0.04 * covariance.max())


@settings(max_examples=10)
@given(randoms)
def test_few_axes_are_the_strongest_eigenvectors(exact_variances, random):
    texts, parts, covariance = covariance_case(random, 0.9)
    found, (values, vectors) = (
        fitted(texts, parts, 0.9, rank=8).variation(),
        np.linalg.eigh(covariance),
    )
    lengths = np.linalg.norm(found, axis=0)
    np.testing.assert_allclose(lengths[-3:] ** 2, values[-3:], rtol=0.05)
    assert np.linalg.norm(vectors[:, -3:].T @ (found / lengths)[:, -3:], axis=0).min() > 0.99


@pytest.mark.parametrize("case", ["no two texts by one writer", "the same text", "full shrinkage"])
def test_with_no_variation_nothing_is_damped(case):
    texts = texts_by(np.random.default_rng(0), np.arange(6))[0][np.arange(6) * (case != "the same text")]
    part = Deviations(np.arange(6), np.arange(6) * case.startswith("no two"), np.ones(6))
    damped = fitted(texts, [(part, 1)], 1 if case == "full shrinkage" else 0.3).variation()
    assert len(damped) == WIDTH and not damped.any()


@pytest.mark.parametrize(("steps", "error"), [(discriminant.STEPS, 0.25), (40, 0.01)])
@pytest.mark.parametrize("seed", range(3))
def test_discriminants_approach_ridge_regression_on_the_labels(monkeypatch, seed, steps, error):
    monkeypatch.setattr(discriminant, "STEPS", steps)
    monkeypatch.setattr(discriminant, "LANES_32", 1 + seed)  # The writers fill three tiles, two or one.
    random, writer, rows = np.random.default_rng(seed), np.arange(240) % 4, np.arange(40, 240)
    blocks, rates = zip(*(texts_by(random, writer) for _ in range(2)), strict=True)
    parts = [(Deviations(rows, writer[rows], np.ones(200)), 1)]
    whitenings = [fitted(block, parts, 0.99, rank=3) for block in blocks]
    # The first writer's texts only serve as contrast.
    found = np.vstack(discriminants(blocks, whitenings, rows, writer[rows] - 1))

    x = np.hstack(rates) - np.hstack(rates)[rows].mean(axis=0)
    labels = np.eye(4)[writer[rows], 1:]
    expected = np.linalg.solve(x[rows].T @ x[rows] + RIDGE * np.eye(2 * WIDTH), x[rows].T @ labels)
    assert np.linalg.norm(x[:40] @ (found - expected)) < error * np.linalg.norm(x[:40] @ expected)
