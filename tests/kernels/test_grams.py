import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels.grams import gram_counts, gram_masks, gram_windows, slots_of
from tests.kernels.inputs import lengths, randoms, runs
from tests.kernels.references import reference

orders = st.sampled_from([(1, 1), (1, 2), (1, 3), (2, 4)])


@given(randoms, lengths, orders, st.sampled_from([1, 4, 20]))
def test_gram_windows_equals_its_reference(random, sizes, orders, longest):
    starts = np.cumsum([0, *random.integers(0, longest + 1, 20)])
    arguments = *runs(random, sizes, 20), starts, random.integers(1, 2**16, starts[-1], np.int32), orders
    windows, bounds = gram_windows(*arguments)
    assert [each.tolist() for each in np.split(windows, bounds[1:-1])] == reference(gram_windows)(*arguments)


@given(randoms, lengths, orders)
def test_gram_counts_equals_its_reference(random, sizes, orders):
    spelling = np.arange(5), np.arange(1, 5, dtype=np.int32)
    windows, bounds = gram_windows(*runs(random, sizes, 4), *spelling, orders)
    # These have windows that are too short, at the start of a passage, and one that no passage has.
    keys = np.concatenate([[np.uint64(9)], *(windows[::2] & mask for _, mask in gram_masks(orders))])
    kept = random.permutation(keys[np.unique(slots_of(keys), return_index=True)[1]])
    counts, totals = gram_counts(windows, bounds, orders, kept)
    assert counts.has_sorted_indices
    found = zip(counts.toarray().tolist(), totals, strict=True)
    assert list(found) == reference(gram_counts)(windows, bounds, orders, kept)
