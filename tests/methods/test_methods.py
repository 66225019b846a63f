"""Each method against its textbook formula, on random counts."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from stylo_spark.methods.distances.delta import Burrows, CosineDelta
from stylo_spark.methods.distances.kld import MIXTURE, KldMixed, KldTags
from stylo_spark.methods.distances.method import Comparison, HeldOut
from stylo_spark.methods.distances.whitened import Whitened
from stylo_spark.methods.features.grams import OWN_WORDS
from stylo_spark.methods.features.scaling import Scaling, rate_moments
from stylo_spark.methods.features.tally import Tally
from stylo_spark.methods.models import Models
from stylo_spark.methods.search.pairs import all_pairs
from stylo_spark.methods.whitening import (
    BETWEEN_WORKS_WEIGHT,
    SPREAD_POWER,
    Whitening,
    fit_fold,
    length_bias,
    scatter_of,
)
from stylo_spark.settings import Settings
from tests import reference

WIDTH = 70
# Work 2 has copies under two authors, and author 2 has only work 4. The last text is questioned.
AUTHOR = np.array([0, 0, 0, 0, 1, 1, 2, 0, 0, 0, -1])
WORK = np.array([0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 8])
seeds = st.integers(0, 9999)


def random_counts(seed, blank=False):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.gamma(0.6, 5, (len(AUTHOR), WIDTH)))
    counts[2] *= not blank
    return counts


def comparison(tallies):
    pairs = sorted({(w, a) for w, a in zip(WORK, AUTHOR, strict=True) if a >= 0})
    group = np.array([pairs.index(pair) if pair in pairs else -1 for pair in zip(WORK, AUTHOR, strict=True)])
    texts, works = np.nonzero(WORK[:, None] == [w for w, _ in pairs])
    authors = np.array([a for _, a in pairs])
    held = HeldOut(
        {f: t.sum_by(group, len(pairs)) for f, t in tallies.items()}, authors, authors == 2, texts, works
    )
    return Comparison(tallies, {f: t.sum_by(AUTHOR, 3) for f, t in tallies.items()}, held)


def check(method, tallies, distance, atol):
    """distance(text, mask) is from a text to the sum of the texts in the mask."""
    n = len(AUTHOR)
    expected = [[distance(i, np.arange(n) == j) for j in range(n)] for i in range(n)]
    np.testing.assert_allclose(
        all_pairs(method.queries(tallies, 0), method.targets(tallies, 0)), expected, atol=atol
    )
    masks = [[(a == AUTHOR) & (WORK[i] != WORK) for a in range(3)] for i in range(n)]
    expected = [[distance(i, mask) if mask.any() else np.inf for mask in masks[i]] for i in range(n)]
    np.testing.assert_allclose(method.to_authors(comparison(tallies)), expected, atol=atol)


@settings(max_examples=10)
@given(seeds, st.booleans(), st.sampled_from([0.5, 3162.0]))
def test_relative_entropy(seed, smooth, mu):
    counts = {family: random_counts(seed + i, blank=True) for i, family in enumerate(MIXTURE)}
    tallies = {family: Tally.of(csr_array(each)) for family, each in counts.items()}
    background = dict.fromkeys(MIXTURE, np.random.default_rng(seed).dirichlet(np.ones(WIDTH)))
    given = Settings(kld={"mu": mu, "smooth_query": smooth}), Models(background, None, {})

    def distance(text, mask, family="tags"):
        query, model = (
            {j: c for j, c in enumerate(row) if c}
            for row in (counts[family][text], counts[family][mask].sum(0))
        )
        return reference.divergence(query, model, dict(enumerate(background[family])), mu, smooth)

    def mixed(text, mask):
        return sum(weight * distance(text, mask, family) for family, weight in MIXTURE.items())

    check(KldTags(*given), tallies, distance, 1e-10)
    method = KldMixed(*given)
    check(method, tallies, mixed, 1e-10)
    texts, claimed = np.repeat(np.arange(len(AUTHOR)), 3), np.tile(np.arange(3), len(AUTHOR))
    others = [
        mixed(i, (AUTHOR >= 0) & (a != AUTHOR) & (WORK[i] != WORK))
        for i, a in zip(texts, claimed, strict=True)
    ]
    np.testing.assert_allclose(
        method.to_everyone_else(comparison(tallies), texts, claimed), others, atol=1e-10
    )


def delta_on(kind, tokens, n_words, **options):
    scaling = Scaling.of(rate_moments(tokens), len(tokens))
    fitted = SimpleNamespace(scaling=lambda: scaling, vocabulary=lambda: SimpleNamespace(n_words=n_words))
    return kind(Settings(delta=options), Models({}, fitted, {}))


@settings(max_examples=10)
@given(seeds, st.sampled_from([(Burrows, "cityblock", 50), (CosineDelta, "cosine", 1)]))
def test_the_deltas(seed, case):
    kind, metric, divisor = case
    counts = random_counts(seed)
    tallies, rates = {"tokens": Tally.of(csr_array(counts))}, counts / counts.sum(axis=1, keepdims=True)

    def z(mask):
        return [((counts[mask].sum(0) / counts[mask].sum() - rates.mean(0)) / rates.std(0, ddof=1))[:50]]

    method = delta_on(kind, tallies["tokens"], 50)
    check(method, tallies, lambda text, mask: cdist(z([text]), z(mask), metric).item() / divisor, 1e-3)


@settings(max_examples=10)
@given(seeds, st.sampled_from([(Burrows, "cityblock"), (CosineDelta, "cosine")]))
def test_the_deltas_on_a_culled_list(seed, case):
    (kind, metric), counts = case, random_counts(seed)
    tallies, rates = {"tokens": Tally.of(csr_array(counts))}, counts / counts.sum(axis=1, keepdims=True)
    kept = [word for word in range(WIDTH) if (counts[:, word] > 0).mean() >= 0.7][:12]

    def z(mask):
        return [((counts[mask].sum(0) / counts[mask].sum() - rates.mean(0)) / rates.std(0, ddof=1))[kept]]

    method = delta_on(kind, tallies["tokens"], WIDTH).with_words(12, 0.7)
    divisor = len(kept) if kind is Burrows else 1
    check(method, tallies, lambda text, mask: cdist(z([text]), z(mask), metric).item() / divisor, 1e-3)


@pytest.mark.parametrize(("in_use", "words"), [(100, 1000), (800, 1200), (2500, 2000)])
def test_cosine_delta_takes_more_words_for_longer_texts_unless_told(in_use, words):
    tokens = Tally.of(csr_array([np.roll(np.arange(3000) < in_use, 1000 * n) * 1 for n in range(3)]))
    assert len(delta_on(CosineDelta, tokens, 3000).columns) == words
    assert len(delta_on(CosineDelta, tokens, 3000, cosine_words=1234).columns) == 1234


@settings(max_examples=10)
@given(seeds)
def test_the_whitened_cosine(seed):
    rng, counts = np.random.default_rng(seed), random_counts(seed)
    root, centre = rng.normal(size=(WIDTH, WIDTH)) * 20, counts.sum(0) / counts.sum()

    def whitened(mask):
        return [(counts[mask].sum(0) / counts[mask].sum() - centre) @ root]

    whitening = Whitening((root @ root.T).astype(np.float32), centre)
    tallies = {"roots": Tally.of(csr_array(counts))}
    check(
        Whitened(
            Settings(),
            Models(
                {},
                SimpleNamespace(whitening_of=lambda *_: whitening, spaces=[OWN_WORDS], cohort=lambda _: None),
                {},
            ),
        ),
        tallies,
        lambda i, mask: cdist(whitened([i]), whitened(mask), "cosine").item(),
        1e-4,
    )


@pytest.mark.parametrize("fold", [0, 2])
def test_the_whitening_from_sums_equals_one_from_the_other_folds_passages(fold):
    rng, rates = np.random.default_rng(fold), np.full(12, 0.002)
    works = np.append(rng.integers(0, 20, 200), np.arange(20, 30))
    authors, folds = np.where(works == 1, rng.integers(0, 4, len(works)), works % 4), works % 3
    roots = np.sqrt(rng.poisson(1200 * rates * rng.gamma(4, 0.25, (30, 12))[works]) / 1200).astype(np.float32)
    scatters = {
        f: scatter_of(csr_array(roots[folds == f]), works[folds == f], authors[folds == f]) for f in range(3)
    }
    fitted = fit_fold(scatters, fold, rates, 0.3)
    (axes, variances), precision, centre = fitted._replace(rank=4).axes(), fitted.precision(), fitted.centre

    weights = (1 + (roots > 0).sum(axis=0)) ** SPREAD_POWER
    scale = weights / np.sqrt(np.mean(weights**2)) / np.sqrt(roots.var(axis=0) + 1 / 1200 / len(roots))
    x, works, authors = roots[folds != fold] * scale, works[folds != fold], authors[folds != fold]
    works = 4 * works + authors  # work 1 has copies under every author
    work_mean, author_mean = (
        np.array([x[by == each].mean(axis=0) for each in by]) for by in (works, authors)
    )
    within, between = x - work_mean, work_mean - author_mean
    covariance = within.T @ within + BETWEEN_WORKS_WEIGHT * between.T @ between
    bias = length_bias(rates) * scale
    covariance = 0.7 * covariance * 12 / np.trace(covariance) + 0.3 * np.eye(12) + bias.T @ bias
    np.testing.assert_allclose(
        np.triu(precision / scale / scale[:, None]), np.triu(np.linalg.inv(covariance)), atol=1e-3
    )
    np.testing.assert_allclose(axes.T * variances @ axes + 0.3 * np.eye(12), covariance, atol=5e-3)
    np.testing.assert_allclose(centre * scale, np.unique(author_mean, axis=0).mean(axis=0), rtol=1e-4)


def test_the_length_bias_is_what_sampling_shows():
    rng, rates = np.random.default_rng(0), np.array([0.0005, 0.005, 0.06])
    short, full = (np.sqrt(rng.poisson(n * rates, (400_000, 3)) / n).mean(axis=0) for n in (300, 1200))
    np.testing.assert_allclose(length_bias(rates)[1], short - full, atol=2e-4)
