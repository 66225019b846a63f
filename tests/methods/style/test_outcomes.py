import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.methods.style.outcomes import Outcomes, Standing, lower_tail


def true_scores(random, n):
    return np.exp(random.normal(np.log(6), 0.3, n)) - 3


@pytest.mark.parametrize("wrong", [0, 0.05])
def test_one_true_text_in_a_hundred_is_flagged_even_among_wrong_labels(wrong):
    random = np.random.default_rng(0)
    labelled = np.where(random.random(4000) < wrong, random.normal(size=4000), true_scores(random, 4000))
    standing = Standing(np.sort(labelled), np.sort(random.normal(size=4000)))
    assert np.mean(lower_tail(standing, true_scores(random, 20_000)) <= 0.01) == pytest.approx(
        0.008, abs=0.005
    )
    assert np.mean(lower_tail(standing, random.normal(size=2000)) <= 0.01) > 0.35


def test_a_long_lower_tail_is_counted_as_it_is():
    true = np.sort(np.append(np.linspace(20, 21, 90), np.linspace(5, 15, 10)))
    assert lower_tail(Standing(true, np.linspace(-2, 2, 100)), np.array([15.0])) == pytest.approx(0.1)


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=9), st.lists(st.floats(-1, 1), min_size=1, max_size=9))
def test_few_trials_give_no_small_share(true, strangers):
    shares = lower_tail(Standing(np.sort(true), np.sort(strangers)), np.linspace(-3, 3, 13))
    assert (shares >= 1 / (1 + len(true))).all() and shares[0] <= shares[-1] <= 1


def test_trials_are_taken_by_length_and_strangers_by_their_mass():
    words, same = np.repeat([100.0, 1600], 600), np.arange(1200) % 2 == 0
    near = np.random.default_rng(0).random(1200) < 0.5
    scores = np.where(same, words / 100, near) + np.linspace(0, 0.1, 1200)
    outcomes = Outcomes.of(
        np.array([words, 0 * words + 5000, scores, scores]), same, np.where(near, 0.1, 0.9)
    )
    true, strangers = outcomes.near(1500, 4000)
    assert true.min() >= 16 and np.mean(strangers >= 1) == pytest.approx(0.1, abs=0.04)
    short, long = outcomes.false_alarms(np.array([2.0, 2]), np.array([90, 2000]), np.array([5000, 5000]))
    assert short > 0.9 and long < 0.01
    assert np.isnan(Outcomes().false_alarms(np.ones(1), np.ones(1), np.ones(1))).all()
