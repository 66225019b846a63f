import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels.bags import bags
from tests.kernels.inputs import lengths, randoms, runs
from tests.kernels.references import reference


@given(randoms, lengths, st.integers(1, 30), st.booleans())
def test_bags_equals_its_reference(random, sizes, width, weighted):
    items, offsets = runs(random, sizes, width + 1)
    weights = random.integers(1, 9, len(items), np.int32) if weighted else None
    arguments = items, offsets, width, weights
    np.testing.assert_array_equal(bags(*arguments).toarray(), reference(bags)(*arguments))


def test_columns_are_in_order_of_first_appearance():
    found = bags(np.array([2, 0, 3, 2, 1, 1, 2], np.int32), np.array([0, 5, 7]), 3)
    assert found.indices.tolist() == [2, 0, 1, 1, 2]
