"""Plants scores whose law is known, and checks that the calibration finds their ratios."""

import numpy as np
import pytest

from stylo_spark.methods.style.calibration import Calibration, Spread, Trials, Weights
from stylo_spark.methods.style.space import Pairs, Traits

NOISE, WRITERS = 0.05, 500
BLOCKS = ["words", "lexis"]
UNFITTED = Calibration(
    blocks=BLOCKS, spread=Spread([0, 0], [NOISE, NOISE], [1, 1], [0, 0]), weights=Weights.prior(len(BLOCKS))
)


def separation(words):
    """Of true authors from strangers, in deviations."""
    return 3 * (words / 2000) ** 0.3


def pairs_of(scores, words, noise=0.0):
    """The first block has the scores, in deviations, and the second knows nothing."""
    zeros = np.zeros(len(scores))

    def side(length):
        by_block = dict.fromkeys(Traits._fields, np.array([zeros] * len(BLOCKS)))
        return Traits(**by_block | {"words": zeros + length, "prolific": zeros})

    cosines = NOISE * np.array([scores, zeros + noise])
    return Pairs(cosines, 0 * cosines, zeros, zeros, side(words), side(5000))


def trials_of(works, each=8, strength=1.0):
    random, n = np.random.default_rng(0), works * each
    work, same, words = np.arange(n) // each, np.arange(n) % 4 == 0, random.choice([300, 1000, 3000], n)
    pairs = pairs_of(random.normal(strength * separation(words) * same), words, random.normal(size=n))
    return Trials(pairs, same, np.ones(n), work % WRITERS, work)


@pytest.fixture(scope="module")
def fitted():
    return UNFITTED.fitted(trials_of(8000), 0.01)


@pytest.mark.parametrize("words", [300, 1000, 3000])
def test_the_ratio_is_that_of_the_two_densities_at_each_length(fitted, words):
    scores, gap = np.array([0.0, 1, 2, 3]), separation(words)
    assert fitted.log_ratios(pairs_of(scores, words)) == pytest.approx(
        gap * (scores - gap / 2), abs=0.4, rel=0.1
    )


def test_a_block_that_knows_nothing_weighs_little(fitted):
    shares = fitted.shares()
    assert list(shares) == BLOCKS and shares["words"] > 0.9 and sum(shares.values()) == pytest.approx(1)


def test_a_text_longer_than_any_trial_gains_nothing_more(fitted):
    longest, longer = fitted.log_ratios(pairs_of(np.full(2, 3.0), np.array([3000, 10**6])))
    assert longer == pytest.approx(longest)


def test_scores_that_tell_nothing_give_ratios_near_1():
    useless = UNFITTED.fitted(trials_of(4000, strength=0), 0.01)
    assert abs(useless.log_ratios(pairs_of(np.array([-2.0, 0, 2]), 1000))).max() < 0.5


def test_few_works_move_it_less_than_many_however_many_trials_they_give():
    asked = pairs_of(np.array([7.0]), 1000)
    few, many = (UNFITTED.fitted(trials_of(works, 8000 // works, 2.5), 0.01) for works in (4, 1000))
    assert 0 < few.log_ratios(asked) < many.log_ratios(asked)
    assert (few.works, many.works, UNFITTED.works) == (4, 1000, 0)


def test_a_higher_cosine_never_gives_a_lower_ratio():
    backwards, steps = UNFITTED.fitted(trials_of(500, strength=-1), 0.01), np.linspace(-3, 3, 20)
    assert (np.diff(backwards.log_ratios(pairs_of(steps, 1000))) >= 0).all()


def test_it_is_the_same_after_storing(fitted):
    asked = pairs_of(np.arange(4.0), 700)
    stored = Calibration.model_validate_json(fitted.model_dump_json())
    np.testing.assert_array_equal(stored.log_ratios(asked), fitted.log_ratios(asked))


def test_the_spread_of_strangers_is_not_swayed_by_a_few_true_pairs():
    scores = np.append(np.full(100, 18), np.random.default_rng(0).normal(2, 1, 4900))
    row, nobody = pairs_of(scores, 100), np.zeros((len(scores), 1), bool)
    column = Traits(*(each[..., None] for each in row.questioned))
    table = row._replace(cosines=row.cosines[..., None], drifts=row.drifts[..., None], questioned=column)
    spread = Spread.of(table, ~nobody, nobody)
    np.testing.assert_allclose([spread.medians[0], spread.deviations[0]], [0.1, NOISE], rtol=0.06)
    assert Spread.of(table, nobody, nobody) is None and spread.deviations[1] > 0


def test_few_works_draw_a_ratio_toward_1():
    few, many = (UNFITTED.fitted(trials_of(works), 0.01) for works in (4, 400))
    assert 0 < UNFITTED.trust < few.trust < 0.8 < 0.99 < many.trust < 1
    assert many.fitted(trials_of(4), 0.01).trust > 0.99  # A reference's trials count too.
