from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.stages.evaluation.experiments import FRAGMENT_START, fragment_cuts


@given(st.lists(st.integers(0, 6000), unique=True, max_size=8), st.integers(1, 1500))
def test_a_fragment_is_a_run_of_the_words_that_are_counted(edges, length):
    def left(cuts):
        return [word for word in range(8000) if not any(start <= word < stop for start, stop in cuts)]

    edges = sorted(edges)
    cuts = tuple(zip(edges[::2], edges[1::2], strict=False))
    counted = left(cuts)
    first = min(FRAGMENT_START, len(counted) - length)
    assert left(fragment_cuts(cuts, len(counted), length)) == counted[first : first + length]
