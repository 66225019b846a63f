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
from stylo_spark.methods.distances.method import Comparison, HeldOut, Models
from stylo_spark.methods.distances.whitened import WORD_VECTORS, Whitened
from stylo_spark.methods.features.scaling import Scaling, rate_moments
from stylo_spark.methods.features.tally import Tally
from stylo_spark.methods.search.pairs import all_pairs
from stylo_spark.methods.style.space import FOLDS
from stylo_spark.settings import Settings
from tests import reference
from tests.models import whitening_of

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


def tally_of(counts):
    return Tally(csr_array(counts), counts.sum(axis=1))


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
    tallies = {family: tally_of(each) for family, each in counts.items()}
    background = dict.fromkeys(MIXTURE, np.random.default_rng(seed).dirichlet(np.ones(WIDTH)))
    given = Settings(kld={"mu": mu, "smooth_query": smooth}), Models(background, None)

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
    everyone = {family: tally.sum_by(AUTHOR.clip(max=0), 1) for family, tally in tallies.items()}
    np.testing.assert_allclose(
        method.to_everyone_else(comparison(tallies), everyone, texts, claimed), others, atol=1e-10
    )


def delta_on(kind, tokens, n_words, **options):
    scaling = Scaling.of(rate_moments(tokens), len(tokens))
    fitted = SimpleNamespace(scaling=lambda: scaling, vocabulary=lambda: SimpleNamespace(n_words=n_words))
    return kind(Settings(delta=options), Models({}, fitted))


@settings(max_examples=10)
@given(seeds, st.sampled_from([(Burrows, "cityblock", 50), (CosineDelta, "cosine", 1)]))
def test_the_deltas(seed, case):
    kind, metric, divisor = case
    counts = random_counts(seed)
    tallies, rates = {"tokens": tally_of(counts)}, counts / counts.sum(axis=1, keepdims=True)

    def z(mask):
        return [((counts[mask].sum(0) / counts[mask].sum() - rates.mean(0)) / rates.std(0, ddof=1))[:50]]

    method = delta_on(kind, tallies["tokens"], 50)
    check(method, tallies, lambda text, mask: cdist(z([text]), z(mask), metric).item() / divisor, 1e-3)


@settings(max_examples=10)
@given(seeds, st.sampled_from([(Burrows, "cityblock"), (CosineDelta, "cosine")]))
def test_the_deltas_on_a_culled_list(seed, case):
    (kind, metric), counts = case, random_counts(seed)
    tallies, rates = {"tokens": tally_of(counts)}, counts / counts.sum(axis=1, keepdims=True)
    kept = [word for word in range(WIDTH) if (counts[:, word] > 0).mean() >= 0.7][:12]

    def z(mask):
        return [((counts[mask].sum(0) / counts[mask].sum() - rates.mean(0)) / rates.std(0, ddof=1))[kept]]

    method = delta_on(kind, tallies["tokens"], WIDTH).with_words(12, 0.7)
    divisor = len(kept) if kind is Burrows else 1
    check(method, tallies, lambda text, mask: cdist(z([text]), z(mask), metric).item() / divisor, 1e-3)


@pytest.mark.parametrize(("in_use", "words"), [(100, 1000), (800, 1200), (2500, 2000)])
def test_cosine_delta_takes_more_words_for_longer_texts_unless_told(in_use, words):
    tokens = tally_of(np.array([np.roll(np.arange(3000) < in_use, 1000 * n) * 1 for n in range(3)]))
    assert len(delta_on(CosineDelta, tokens, 3000).columns) == words
    assert len(delta_on(CosineDelta, tokens, 3000, cosine_words=1234).columns) == 1234


@settings(max_examples=10)
@given(seeds)
def test_the_whitened_cosine_of_two_texts(seed):
    rng, texts = np.random.default_rng(seed), tally_of(random_counts(seed))
    rates = texts.rates().toarray()
    whitening, covariance = whitening_of(rates.mean(axis=0), rng.normal(size=(WIDTH, 6)))
    texts.norms = np.tile(whitening.norms(texts)[:, None], FOLDS + 1)
    model = SimpleNamespace(space=SimpleNamespace(whitenings={"words": whitening}))
    method = Whitened(Settings(), Models({}, SimpleNamespace(style=lambda fold: model)))

    features = {WORD_VECTORS: texts}
    whitened = (rates - whitening.centre) @ np.linalg.cholesky(np.linalg.inv(np.eye(WIDTH) + covariance))
    found = all_pairs(method.queries(features, 0), method.targets(features, 0))
    np.testing.assert_allclose(found, cdist(whitened, whitened, "cosine"), atol=1e-4)
