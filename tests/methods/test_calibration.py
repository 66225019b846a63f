"""Plants authors whose cosines have a known law, and checks that the probabilities come true."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from stylo_spark.methods.distances.method import Cosines
from stylo_spark.methods.features.tally import Tally
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.verdicts import verdict
from stylo_spark.methods.verdicts.calibration import calibrate
from stylo_spark.methods.verdicts.decision import Case, decide, leaders, standings
from stylo_spark.methods.verdicts.probes import TRIAL_WORDS
from stylo_spark.methods.verdicts.trials import LEADERS, Trials, combined_trials, view_weights
from stylo_spark.methods.verdicts.verdict import NAMED, NO_FIT, TOO_SHORT, TOO_SMALL
from stylo_spark.settings import VerdictSettings

AUTHORS = 40
SIGNAL = {125: 0.05, 1000: 0.2, 10_000: 0.6}


def texts(rng, n, words, authors):
    """NOBODY among `authors` is a stranger."""
    cosines = rng.normal(0, 0.05, (n, AUTHORS)) + SIGNAL[words] * (authors[:, None] == np.arange(AUTHORS))
    compared = Cosines(cosines, np.ones_like(cosines), np.full(n, 1 / SIGNAL[words]))
    return Case(compared, compared, Tally(csr_array(np.full((n, 1), words)), np.full(n, words)), None)


def trials(works):
    rng, parts = np.random.default_rng(0), []
    for words in SIGNAL:
        number, author = np.arange(works), np.arange(works) % AUTHORS
        case = texts(rng, works, words, author)
        order = leaders(case.compared.cosines, LEADERS)
        place = np.where(
            (order == author[:, None]).any(axis=1), (order == author[:, None]).argmax(axis=1), NOBODY
        )
        length = np.full(works, TRIAL_WORDS.tolist().index(words))
        seen = standings(case.compared, order, case.words)
        parts.append(
            Trials(
                *vars(seen).values(),
                place,
                number >= 0,
                length,
                number,
                number,
                author,
                number % 5,
                seen.cosines[:, :4],
                np.ones((works, 3)),
            )
        )
    return Trials.joined(parts)


def calibration(works=600):
    return calibrate(trials(works), AUTHORS, False, 0.3, 0.8)


def judged(words, strangers, fitted=None, allowed=AUTHORS, **settings):
    rng, n = np.random.default_rng(1), 4000
    truth = np.where(rng.random(n) < strangers, NOBODY, rng.integers(0, allowed, n))
    verdicts = decide(
        texts(rng, n, words, truth),
        np.full(n, NOBODY),
        np.arange(AUTHORS) < allowed,
        fitted or FITTED,
        VerdictSettings(**settings),
    )
    return verdicts, truth


FITTED = calibration()


@pytest.mark.parametrize(
    ("strangers", "options"), [(0.3, {}), (0, {"closed": True}), (0, {"closed": True, "allowed": 2})]
)
@pytest.mark.parametrize("words", [125, 1000])
def test_probabilities_come_true(words, strangers, options):
    verdicts, truth = judged(words, strangers, **options)
    assert verdicts.probability.mean() == pytest.approx((verdicts.best == truth).mean(), abs=0.04)
    for low in (0, 0.25, 0.5, 0.75):
        inside = (low <= verdicts.probability) & (verdicts.probability < low + 0.25)
        if inside.sum() > 300:
            assert (verdicts.best == truth)[inside].mean() == pytest.approx(
                verdicts.probability[inside].mean(), abs=0.1
            )
    assert (
        verdicts.probability + verdicts.runner_up_probability + verdicts.stranger_probability <= 1 + 1e-9
    ).all()


def test_strangers_and_short_texts_are_declined_for_their_own_reasons():
    verdicts, truth = judged(10_000, 0.5)
    assert (verdicts.reason[truth == NOBODY] == NO_FIT).all()
    assert (verdicts.reason[truth != NOBODY] == NAMED).mean() > 0.95
    assert (judged(125, 0)[0].reason == TOO_SHORT).mean() > 0.98


def test_few_works_give_modest_probabilities_and_too_few_give_none():
    assert judged(10_000, 0, calibration(works=5))[0].probability.max() < 0.92
    verdicts, truth = judged(10_000, 0, calibration(works=2))
    assert (verdicts.reason == TOO_SMALL).all()
    assert np.isnan(verdicts.probability).all()
    assert (verdicts.best == truth).all()


def test_leaders_break_ties_by_column_and_pass_over_absent_authors():
    scores = np.array([[0.1, 0.5, 0.5, -np.inf], [-np.inf, -np.inf, -1, -np.inf]])
    assert leaders(scores, 5).tolist() == [[1, 2, 0, NOBODY, NOBODY], [2, NOBODY, NOBODY, NOBODY, NOBODY]]


def test_few_works_cannot_make_a_stranger_certain_either():
    assert judged(10_000, 1, calibration(works=5))[0].stranger_probability.max() < 0.92


def test_a_view_that_knows_nothing_weighs_little():
    good = trials(300)
    noise = replace(good, cosines=np.random.default_rng(2).normal(0, 0.05, good.cosines.shape))
    views = {"words": good, "marks": noise}
    weights = view_weights(views)
    assert weights["words"] > 0.8 and sum(weights.values()) == pytest.approx(1)
    both, found = combined_trials(views, weights), good.place >= 0
    rows = np.flatnonzero(found)
    assert (np.diff(both.cosines) <= 0).all()
    expected = weights["words"] * good.cosines + weights["marks"] * noise.cosines
    np.testing.assert_allclose(both.cosines[rows, both.place[found]], expected[rows, good.place[found]])


def one(cosines, letters=None, gaps=0.0, fitted=FITTED, **settings):
    """The verdict on a text of 10,000 words, given the first few authors' cosines."""

    def row(values):
        return np.pad(values, (0, AUTHORS - len(values)))[None].astype(float)

    compared = Cosines(row(cosines), np.ones((1, AUTHORS)), np.full(1, 1 / SIGNAL[10_000]))
    words = Tally(csr_array([[10_000]]), np.array([10_000]))
    case = Case(
        compared, replace(compared, cosines=row(letters or cosines)), words, np.zeros((1, AUTHORS)) + gaps
    )
    found = decide(case, np.array([NOBODY]), np.ones(AUTHORS, bool), fitted, VerdictSettings(**settings))
    assert found.probability + found.runner_up_probability + found.stranger_probability <= 1 + 1e-9
    return verdict.Verdicts(*(values[0] for values in vars(found).values()))


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize(("letters", "best"), [([0.1, 0.6], 1), ([0.3, 0.301], 0)])
def test_nobody_is_named_against_the_letters_and_clear_ones_choose(letters, best, closed):
    assert one([0.6, 0.3], closed=closed).reason == NAMED
    found = one([0.6, 0.3], letters, closed=closed)
    assert (found.best, found.runner_up, found.reason) == (best, 1 - best, verdict.EDITION)


@pytest.mark.parametrize(("cosines", "letters"), [([0.6], [0.1]), ([0.1], [0.6])])
def test_punctuation_alone_neither_names_nor_excludes(cosines, letters):
    found = one(cosines, letters)
    assert (
        found.reason == verdict.EDITION and max(found.probability, found.stranger_probability) <= 0.5 + 1e-9
    )


def test_a_text_outside_its_authors_range_is_not_named():
    lengths = [each.model_copy(update={"lowest": {0: 0.65}}) for each in FITTED.lengths]
    found = one([0.6], fitted=FITTED.model_copy(update={"lengths": lengths}))
    assert (found.reason, found.probability) == (verdict.OUTSIDE, pytest.approx(0.5))
    assert 0.3 < FITTED.lowest(np.array([10_000.0]), np.array([0])) < 0.55


def test_each_comparable_rival_halves_the_doubt():
    found = [one([0.6], gaps=np.where(np.arange(AUTHORS) <= rivals, 0, 0.1)) for rivals in range(4)]
    assert [each.probability for each in found] == pytest.approx([0.5, 0.75, 0.875, 0.9375])
    assert [each.reason for each in found] == [verdict.FEW_RIVALS, verdict.FEW_RIVALS, NAMED, NAMED]


def test_candidates_with_no_text_of_the_kind_are_not_excluded():
    usual, found = one([0.1]), one([0.1], gaps=np.where(np.arange(AUTHORS) < 4, 0, 0.1))
    assert (usual.reason, found.reason) == (NO_FIT, verdict.ANOTHER_KIND)
    assert found.stranger_probability < 0.7 < 0.9 < usual.stranger_probability
    assert one([0.6], gaps=np.where(np.arange(AUTHORS) < 1, 0, 0.1), closed=True).reason != NAMED


def test_too_close_is_said_only_of_a_close_runner_up():
    verdicts, _ = judged(1000, 0.3)
    close = verdicts.reason == verdict.TOO_CLOSE
    assert close.any() and (3 * verdicts.runner_up_probability >= verdicts.probability - 1e-9)[close].all()
