import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from stylo_spark.kernels.held_out import held_out_sums, log_likelihoods
from tests.kernels.inputs import randoms, runs, sparse_rows
from tests.kernels.references import written

TEXTS, AUTHORS, WORKS, PAIRS = 6, 3, 5, 12
COUNTS = [1.0, 2.0, 3.0]


@given(randoms, st.integers(1, 30), st.booleans())
def test_log_likelihoods_equals_its_reference(random, width, others):
    counts = sparse_rows(random, (TEXTS, width), COUNTS).toarray()
    counts[:, 0] += 1  # so that every text has rates
    works, entries = runs(random, random.integers(3, size=TEXTS), WORKS)
    ours, theirs = written(
        log_likelihoods,
        csr_array(counts / counts.sum(axis=1, keepdims=True)),
        tuple(random.integers(limit, size=PAIRS) for limit in (TEXTS, AUTHORS)),
        (
            csr_array(random.uniform(6, 20, (AUTHORS, width))),
            random.uniform(50, 99, AUTHORS),
            random.random(width),
        ),
        sparse_rows(random, (WORKS, width), COUNTS),
        (
            entries,
            works.astype(np.int64),
            random.integers(AUTHORS, size=WORKS),
            random.integers(20, size=WORKS),
        ),
        others,
        np.full(width, 30.0 * others),
        np.zeros(PAIRS),
    )
    np.testing.assert_allclose(ours[-1], theirs[-1])


@given(randoms, st.integers(1, 30), st.integers(0, 5), st.booleans())
def test_held_out_sums_equals_its_reference(random, words, rarer_words, absolute):
    width = words + rarer_words
    works, authors = sparse_rows(random, (WORKS, width), COUNTS), random.uniform(3, 20, (AUTHORS, width))
    pairs = random.integers(TEXTS, size=PAIRS), random.integers(WORKS, size=PAIRS)
    ours, theirs = written(
        held_out_sums,
        (sparse_rows(random, (TEXTS, words)), works, authors),
        (*pairs, random.integers(AUTHORS, size=WORKS), random.integers(1, 50, WORKS)),
        (random.random(words), random.random(words), np.zeros((2, words))),
        absolute,
        np.zeros((PAIRS, 3)),
    )
    np.testing.assert_allclose(ours[-1], theirs[-1])
