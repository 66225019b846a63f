import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels.packing import from_bytes, to_bytes
from tests.kernels.references import reference

edges = st.sampled_from([0, 1, 254, 255, 256, 2**15, 2**31 - 1])


@given(
    st.lists(edges | st.integers(0, 600)), st.booleans(), st.sampled_from([(np.int32, 1), (np.int64, 2**9)])
)
def test_packed_integers_equal_their_reference_and_come_back(numbers, steps, kind):
    values = np.array(numbers, kind[0]) * kind[1]
    packed = to_bytes(values, steps)
    np.testing.assert_equal(packed, reference(to_bytes)(values, steps))
    np.testing.assert_equal(from_bytes(*packed, steps), values)
    np.testing.assert_equal(reference(from_bytes)(*packed, steps), values)


def test_small_steps_may_add_up_to_more_than_any_that_is_set_aside():
    values = np.arange(0, 200_000, 7, dtype=np.int32)
    small, large = to_bytes(values, steps=True)
    assert small.nbytes + large.nbytes == len(values)
    np.testing.assert_equal(from_bytes(small, large, steps=True), values)
