import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels.perceptron import choose_tags
from tests.kernels.references import written


@given(st.integers(0, 2**16), st.integers(0, 30))
def test_tags_are_chosen_as_by_the_reference(seed, length):
    random, words, n_tags, rows = np.random.default_rng(seed), 7, 4, 50
    shapes = (words, 4), (n_tags, n_tags, 3), (words, n_tags), (words, 3)
    features = *(random.integers(rows, size=shape, dtype=np.int32) for shape in shapes), np.array([-2, -1, 2])
    tokens = random.integers(words, size=length + 4, dtype=np.int32)
    places = 2 + np.flatnonzero(random.random(length) < 0.7)
    weights, tags = random.normal(size=(rows, n_tags)).round(1), random.integers(n_tags, size=length + 4)
    ours, theirs = written(
        choose_tags, tokens, places, features, weights, np.zeros(n_tags), tags.astype(np.uint8)
    )
    assert ours[-1].tolist() == theirs[-1].tolist()
