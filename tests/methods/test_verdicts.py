"""`decide` against Bayes's rule, worked by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.methods.answers import verdicts
from stylo_spark.methods.answers.ranking import Ranking
from stylo_spark.methods.answers.verdicts import NAMED, Verdicts
from stylo_spark.methods.search.pairs import NOBODY, leaders
from stylo_spark.methods.style.limits import Ratios
from stylo_spark.settings import VerdictSettings
from tests.kernels.inputs import randoms


def ratios_of(values, floors=0.0, doubles=0.0, printed=False, unlike=False, subject=1.0):
    """A ratio of 0 stands for an author who has no text left."""
    with np.errstate(divide="ignore"):
        logs = np.log(np.atleast_2d(values))
    return Ratios(
        logs, logs, *(np.full(logs.shape, each) for each in (subject, floors, doubles, printed, unlike, 1000))
    )


def model_of(writers, is_tried=True):
    return SimpleNamespace(is_tried=is_tried, population=SimpleNamespace(writers=writers))


def decide(model, ratios, words, known, allowed, settings, at_once=3):
    """Ranks a whole table as a lineup does: a few authors at a time, and the labels last."""
    rows, allowed = np.arange(len(known)), np.broadcast_to(allowed, ratios.scores.shape)
    ranking = Ranking.empty(known, allowed.shape[1])
    for first in range(0, allowed.shape[1], at_once):
        some = np.s_[:, np.arange(allowed.shape[1])[first : first + at_once]]
        ranking.add(ratios.at(some), allowed[some], first, but=known)
    ranking = ranking.with_label(ratios.at((rows[:, None], known[:, None])), allowed[rows, known], known)
    return verdicts.decide(model, ranking, words, settings)


def one(values, allowed=None, known=NOBODY, words=1000, is_tried=True, closed=False, **limits):
    """The verdict on one text, with a prior of 0.2 for strangers."""
    found = decide(
        model_of(10, is_tried),
        ratios_of(values, **limits),
        np.array([words]),
        np.array([known]),
        np.array(allowed or [True] * len(values), bool),
        VerdictSettings(strangers=0.2, threshold=0.8, closed=closed),
    )
    return Verdicts(*(each[0] for each in vars(found).values()))


def test_an_open_set():
    found = one([2, 40, 0.5, 5])  # Each has a prior of 0.2, as strangers have with their ratio of 1.
    assert (found.best, found.runner_up, found.reason) == (1, 3, NAMED)
    assert (found.probability, found.runner_up_probability, found.stranger_probability) == pytest.approx(
        (40 / 48.5, 5 / 48.5, 1 / 48.5)
    )
    assert found.closed_probability == pytest.approx(40 / 47.5)


def test_a_stranger_who_shares_the_best_authors_subject_lowers_the_chance_but_not_the_rank():
    found = one(
        [2, 40, 0.5, 5], subject=[1, 81, 1, 1.0]
    )  # That is 21 in the mean, for half of the strangers.
    assert (found.best, found.probability) == (1, pytest.approx(40 / (47.5 + 11)))
    assert found.closed_probability == pytest.approx(40 / 47.5)
    assert 10 ** ratios_of([40], subject=81.0).log10() == pytest.approx(40 / 41)


def test_a_closed_set_has_no_strangers_unless_the_label_is_one():
    found = one([0.09, 0.01, 0.001], [1, 1, 0], closed=True)
    assert (found.probability, found.stranger_probability, found.reason) == (pytest.approx(0.9), 0, NAMED)
    assert one([0.09, 0.01, 0.001], [1, 1, 0], known=2, closed=True).reason == verdicts.NO_FIT


@pytest.mark.parametrize("floor", [0.0, 0.25])
def test_a_sole_candidate_of_a_closed_set_is_certain_whatever_the_genre(floor):
    found = one([0.05, 9], [1, 0], closed=True, floors=floor)
    assert (found.probability, found.closed_probability, found.reason) == pytest.approx((1, 1, NAMED))


def test_an_author_who_is_no_candidate_is_one_of_the_strangers():
    found = one([4, 1, 190], [1, 1, 0])
    strangers = 0.2 * (1 + 190 / 10)
    assert (found.best, found.runner_up, found.reason) == (0, 1, verdicts.NO_FIT)
    assert found.probability == pytest.approx(0.4 * 4 / (0.4 * 5 + strangers))


def test_an_author_with_no_text_left_has_no_share_of_the_prior():
    np.testing.assert_equal(vars(one([30, 2, 0])), vars(one([30, 2])))
    found = one([0, 0])
    assert (found.best, found.reason) == (NOBODY, verdicts.TOO_SMALL) and np.isnan(found.probability)


@pytest.mark.parametrize("last", [0.01, 0.6])
def test_one_candidate_has_no_runner_up_and_is_never_too_close_to_call(last):
    found = one([0.5, last], [1, 0])
    assert (found.runner_up, found.reason) == (NOBODY, verdicts.UNSURE)
    assert found.probability == pytest.approx(0.8 * 0.5 / (0.8 * 0.5 + 0.2 * (1 + last / 10)))
    assert np.isnan(found.runner_up_probability) and found.closed_probability == 1


def test_one_candidate_has_the_odds_of_the_ratio_that_is_reported():
    found = one([50], doubles=0.1)
    ratio = 10 ** ratios_of([50], doubles=0.1).log10().item()
    assert ratio == pytest.approx(1 / (1 / 50 + 0.1))
    assert found.probability / found.stranger_probability == pytest.approx(4 * ratio)


@pytest.mark.parametrize(
    ("values", "options", "reason"),
    [
        ([500, 1], {}, NAMED),
        ([500, 1], {"words": 20}, verdicts.TOO_SHORT),
        ([500, 400], {}, verdicts.TOO_CLOSE),
        ([0.01, 0.01], {}, verdicts.NO_FIT),
        ([1, 0.01], {}, verdicts.UNSURE),
        ([1, 0.01], {"printed": True}, verdicts.EDITION),
        ([1, 1], {"unlike": True}, verdicts.ANOTHER_KIND),
        ([0.01, 0.01], {"floors": 0.25}, verdicts.ANOTHER_KIND),
        ([500, 1], {"doubles": 1.0}, verdicts.FEW_RIVALS),
    ],
)
def test_each_reason(values, options, reason):
    found = one(values, **options)
    assert (found.reason, found.named) == (reason, 0 if reason == NAMED else NOBODY)


def test_a_model_that_was_never_tried_ranks_but_gives_no_probability():
    found = one([1, 500], is_tried=False)
    assert (found.best, found.runner_up, found.reason) == (1, 0, verdicts.TOO_SMALL)
    assert np.isnan(found.probability) and one([500], is_tried=False).reason == verdicts.ONE_AUTHOR


@given(randoms, st.integers(1, 6), st.booleans())
def test_the_probabilities_are_those_of_one_distribution(random, n, closed):
    ratios = ratios_of(random.lognormal(0, 3, (20, n)), random.uniform(0, 0.2), random.uniform(0, 0.2))
    allowed, settings = (random.random(n) < 0.7) | (np.arange(n) == 0), VerdictSettings(closed=closed)
    found = decide(model_of(n), ratios, np.full(20, 1000), np.full(20, NOBODY), allowed, settings)
    second = np.nan_to_num(found.runner_up_probability)
    assert allowed[found.best].all() and (second <= found.probability).all()
    assert (found.probability + second + found.stranger_probability <= 1 + 1e-6).all()
    np.testing.assert_allclose(found.closed_probability * (1 - found.stranger_probability), found.probability)
    assert ((found.reason == NAMED) == (found.probability >= settings.threshold)).all()


@given(randoms, st.integers(1, 9))
def test_neither_a_label_nor_the_authors_files_move_a_probability(random, n):
    ratios = ratios_of(random.lognormal(0, 3, (20, n)), random.uniform(0, 0.2), random.uniform(0, 0.2))
    known, allowed = random.integers(-1, n, 20), random.random((20, n)) < 0.7
    whole, in_twos, unlabelled = (
        vars(decide(model_of(n), ratios, np.full(20, 1000), labels, allowed, VerdictSettings(), at_once))
        for labels, at_once in ((known, n), (known, 2), (np.full(20, NOBODY), n))
    )
    np.testing.assert_equal(whole, in_twos)
    for name, values in whole.items():
        np.testing.assert_allclose(values, unlabelled[name])


def test_true_ratios_give_probabilities_that_come_true():
    random, n, settings = np.random.default_rng(0), 20_000, VerdictSettings()
    truth = np.where(random.random(n) < settings.strangers, NOBODY, random.integers(10, size=n))
    scores = random.normal(size=(n, 10)) + 2.5 * (truth[:, None] == np.arange(10))
    ratios = ratios_of(np.exp(2.5 * (scores - 1.25)))
    found = decide(model_of(10), ratios, np.full(n, 1000), np.full(n, NOBODY), np.ones(10, bool), settings)
    for quarter in range(4):
        inside = found.probability // 0.25 == quarter
        assert (found.best == truth)[inside].mean() == pytest.approx(
            found.probability[inside].mean(), abs=0.03
        )


def test_leaders_break_ties_by_column_and_pass_over_absent_authors():
    scores = np.array([[0.1, 0.5, 0.5, -np.inf], [-np.inf, -np.inf, -1, -np.inf]])
    assert leaders(scores, 5).tolist() == [[1, 2, 0, NOBODY, NOBODY], [2, NOBODY, NOBODY, NOBODY, NOBODY]]
