"""The low-rank whitening and the discriminants against dense linear algebra."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from stylo_spark.methods.features.tally import Tally
from stylo_spark.methods.style import discriminant
from stylo_spark.methods.style.discriminant import RIDGE, discriminants
from stylo_spark.methods.style.whitening import FLAT_DIRECTIONS, Deviations, Whitening, strongest_axes
from tests.kernels.inputs import randoms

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


@given(randoms, st.integers(1, 40))
def test_whitened_products_norms_and_pulls_against_the_inverse(random, rank):
    texts, rates = texts_by(random, np.arange(8))
    whitening = Whitening.of(rates.mean(axis=0), random.normal(0, 0.5, (WIDTH, rank)).astype(np.float32))
    axes, centred = whitening.axes.dense().astype(float), rates - whitening.centre
    pulls = centred @ np.linalg.inv(np.eye(WIDTH) + axes @ axes.T)

    coordinates, offsets = whitening.coordinates(texts), whitening.offsets(texts)
    products = rates @ rates.T - offsets[:, None] - offsets - coordinates @ coordinates.T
    np.testing.assert_allclose(products, pulls @ centred.T, atol=1e-5)
    np.testing.assert_allclose(whitening.norms(texts) ** 2, (pulls * centred).sum(axis=1), atol=1e-5)
    np.testing.assert_allclose(whitening.pulls(texts), pulls, atol=1e-5)
    np.testing.assert_allclose(whitening.pulls(texts, slice(7, 19)), pulls[:, 7:19], atol=1e-5)


def test_a_text_at_the_centre_has_a_length_that_can_divide():
    texts, rates = texts_by(np.random.default_rng(0), np.arange(1))
    assert 0 < Whitening.of(rates[0], np.ones((WIDTH, 1), np.float32)).norms(texts)[0] < 0.01


@given(randoms, st.integers(1, 12))
def test_deviations_multiply_as_their_dense_matrix_does(random, groups):
    texts, rates = texts_by(random, np.arange(20))
    rows, group, weights = (
        random.permutation(20)[:14],
        random.integers(groups, size=14),
        0.2 + random.random(14),
    )
    found = Deviations(texts, rows, group, weights)
    dense = deviations_of(rates[rows], group, weights)[np.bincount(group)[group] > 1]
    right, left = (random.normal(size=(n, 4)).astype(np.float32) for n in (WIDTH, len(dense)))
    assert len(found) == len(dense)
    np.testing.assert_allclose(found.times(right), dense @ right, atol=1e-5)
    np.testing.assert_allclose(found.transposed_times(left), dense.T @ left, atol=1e-5)
    assert 1 / 3 < found.variance / (dense**2).sum() < 3


def covariance_case(random, shrinkage=0.3):
    """Two parts with their shares, and the covariance that they stand for."""
    writer, weights = np.arange(60) % 6, 0.5 + random.random(60)
    (texts, rates), parts, covariance = texts_by(random, writer), [], 0
    for group, share in ((writer, 0.8), (np.arange(60) % 30, 0.2)):
        part, dense = Deviations(texts, np.arange(60), group, weights), deviations_of(rates, group, weights)
        parts.append((part, share))
        covariance += share * dense.T @ dense / part.variance
    return parts, covariance * FLAT_DIRECTIONS * (1 - shrinkage) / shrinkage


@settings(max_examples=15)
@given(randoms, st.sampled_from([0, 4]))
def test_enough_axes_give_the_whole_covariance_with_what_is_lent(random, n_lent):
    (parts, covariance), lent = (
        covariance_case(random),
        random.normal(0, 3, (WIDTH, n_lent)).astype(np.float32),
    )
    axes = strongest_axes(parts, lent, 0.3, rank=WIDTH + 5)
    np.testing.assert_allclose(axes @ axes.T, covariance + lent @ lent.T, atol=1e-3 * covariance.max())


@settings(max_examples=15)
@given(randoms)
def test_few_axes_are_the_strongest_eigenvectors(random):
    parts, covariance = covariance_case(random)
    axes, (values, vectors) = strongest_axes(parts, NO_AXES, 0.3, rank=8), np.linalg.eigh(covariance)
    lengths = np.linalg.norm(axes, axis=0)
    np.testing.assert_allclose(lengths[-3:] ** 2, values[-3:], rtol=0.02)
    assert np.linalg.norm(vectors[:, -3:].T @ (axes / lengths)[:, -3:], axis=0).min() > 0.99


@pytest.mark.parametrize("case", ["no two texts by one writer", "the same text", "full shrinkage"])
def test_with_no_variation_nothing_is_damped(case):
    texts, _ = texts_by(np.random.default_rng(0), np.arange(6))
    rows = np.arange(6) * (case != "the same text")
    part = Deviations(texts, rows, np.arange(6) * case.startswith("no two"), np.ones(6))
    axes = strongest_axes([(part, 1)], NO_AXES, 1 if case == "full shrinkage" else 0.3)
    assert len(axes) == WIDTH and not axes.any()


@pytest.mark.parametrize(("steps", "error"), [(discriminant.STEPS, 0.25), (40, 0.01)])
@pytest.mark.parametrize("seed", range(3))
def test_discriminants_approach_ridge_regression_on_the_labels(monkeypatch, seed, steps, error):
    monkeypatch.setattr(discriminant, "STEPS", steps)
    random, writer, rows = np.random.default_rng(seed), np.arange(240) % 4, np.arange(40, 240)
    blocks, rates = zip(*(texts_by(random, writer) for _ in range(2)), strict=True)
    whitenings = [
        Whitening.of(
            each.mean(axis=0),
            strongest_axes([(Deviations(block, rows, writer[rows], np.ones(200)), 1)], NO_AXES, 0.99, rank=3),
        )
        for block, each in zip(blocks, rates, strict=True)
    ]
    # The first writer's texts only serve as contrast.
    found = np.vstack(discriminants(blocks, whitenings, rows, writer[rows] - 1))

    x = np.hstack(rates) - np.hstack(rates)[rows].mean(axis=0)
    labels = np.eye(4)[writer[rows], 1:]
    expected = np.linalg.solve(x[rows].T @ x[rows] + RIDGE * np.eye(2 * WIDTH), x[rows].T @ labels)
    assert np.linalg.norm(x[:40] @ (found - expected)) < error * np.linalg.norm(x[:40] @ expected)
