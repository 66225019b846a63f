import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.kernels.grams import (
    gram_masks,
    gram_profiles,
    gram_spreads,
    gram_table,
    gram_windows,
    slots_of,
    symbol_bits,
)
from stylo_spark.methods.features.tally import with_values
from tests.kernels.inputs import lengths, randoms, runs
from tests.kernels.references import reference

orders = st.sampled_from([(1, 1), (1, 2), (1, 3), (2, 4), (1, 5)])


@given(randoms, lengths, orders, st.sampled_from([1, 4, 20]))
def test_gram_windows_equals_its_reference(random, sizes, orders, longest):
    starts = np.cumsum([0, *random.integers(0, longest + 1, 20)])
    symbols = random.integers(1, 2 ** min(31, symbol_bits(orders)), starts[-1], np.int32)
    arguments = *runs(random, sizes, 20), starts, symbols, orders
    windows, bounds = gram_windows(*arguments)
    assert [each.tolist() for each in np.split(windows, bounds[1:-1])] == reference(gram_windows)(*arguments)


@given(randoms, lengths, orders, st.sampled_from([1, 4, 300]))
def test_gram_spreads_equals_its_reference(random, passages, orders, symbols):
    spelling = np.arange(symbols + 1), np.arange(1, symbols + 1, dtype=np.int32)
    arguments = *gram_windows(*runs(random, passages, symbols), *spelling, orders), orders
    for found, expected in zip(gram_spreads(*arguments), reference(gram_spreads)(*arguments), strict=True):
        np.testing.assert_array_equal(found, expected)


@given(randoms, lengths, orders)
def test_gram_profiles_equals_its_reference(random, passages, orders):
    spelling = np.arange(5), np.arange(1, 5, dtype=np.int32)
    windows, bounds = gram_windows(*runs(random, passages, 4), *spelling, orders)
    # These have windows that are too short, at the start of a passage, and one that no passage has.
    keys = np.concatenate([[np.uint64(9)], *(windows[::2] & mask for _, mask in gram_masks(orders))])
    kept = random.permutation(keys[np.unique(slots_of(keys, len(keys)), return_index=True)[1]])
    markers = kept, gram_table(kept, len(keys)), 1 + random.random(len(kept), np.float32)
    sizes = np.unique(random.integers(3, size=len(passages)), return_counts=True)[1]
    arguments = windows, bounds, sizes, orders, markers, 5000 * random.random(len(sizes), np.float32)

    counts, sums = gram_profiles(*arguments)
    expected_counts, expected_sums = zip(*reference(gram_profiles)(*arguments), strict=True)
    assert counts.has_sorted_indices
    np.testing.assert_array_equal(counts.toarray(), expected_counts)
    # In float32, a sum near a half may round the other way.
    np.testing.assert_allclose(with_values(counts, sums).toarray(), expected_sums, atol=1)
