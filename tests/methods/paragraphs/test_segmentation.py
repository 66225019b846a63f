"""Scores are drawn from known authors, leans and rates, which the segmentation must find again."""

import numpy as np
import pytest

from stylo_spark.methods.paragraphs.markov import ParagraphScores, segment

TWO = np.array([[-1.0], [1.0]])
THREE = np.array([[-1.0, -0.6], [1.0, -0.6], [0.0, 1.1]])


def segmented(truth, centres=TWO, shift=0.0, seed=0):
    random = np.random.default_rng(seed)
    scores = centres[truth] + np.reshape(shift, (-1, 1)) + random.normal(size=centres[truth].shape)
    return segment(
        ParagraphScores(scores, np.ones(len(truth)), centres, 0.15), np.full(len(truth), 50), random
    )


def switching(rate, length, seed=0):
    return np.cumsum(np.random.default_rng(seed + 1000).random(length) < rate) % 2


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.3])
def test_the_rate_of_change_is_learned(rate):
    truth = switching(rate, 2000)
    assert segmented(truth).changes == pytest.approx(np.abs(np.diff(truth)).sum(), rel=0.25)


def test_a_lean_does_not_move_the_shares():
    truth = switching(0.1, 1500)
    found = segmented(truth, shift=0.6)
    assert found.probabilities[:, 1].mean() == pytest.approx(truth.mean(), abs=0.04)
    assert (found.probabilities.argmax(axis=1) == truth).mean() > 0.88


@pytest.mark.parametrize("seed", range(3))
def test_one_author_who_leans_and_drifts_toward_the_other_is_not_split(seed):
    drift = np.repeat(np.random.default_rng(seed).normal(0, 0.25, 40), 25)
    found = segmented(np.zeros(1000, int), shift=0.4 + drift, seed=seed)
    assert (found.probabilities.argmax(axis=1) == 0).all()
    assert found.single_author > 0.5


def test_a_guest_chapter_in_a_long_book_is_found():
    truth = np.repeat([0, 1, 0], [900, 40, 900])
    given = segmented(truth).probabilities.argmax(axis=1)
    assert given[truth == 1].mean() > 0.9
    assert given[truth == 0].mean() < 0.005


def test_a_candidate_who_took_no_part_gets_nothing():
    truth = 2 * switching(0.05, 400)
    found = segmented(truth, THREE)
    assert found.probabilities[:, 1].mean() < 0.02
    assert (found.probabilities.argmax(axis=1) == truth).mean() > 0.93


def test_probabilities_and_intervals_are_honest():
    claimed, right, covered = [], [], []
    for seed in range(40):
        truth = switching(0.12, 150, seed)
        found = segmented(truth, shift=np.random.default_rng(seed).normal(0, 0.35, 2)[truth], seed=seed)
        claimed += list(found.probabilities.max(axis=1))
        right += list(found.probabilities.argmax(axis=1) == truth)
        low, high = np.quantile(found.plausible_shares[:, 1], [0.05, 0.95])
        covered.append(low <= truth.mean() <= high)
    claimed, right = np.array(claimed), np.array(right)
    for band in (claimed < 0.75, (claimed >= 0.75) & (claimed < 0.9), claimed >= 0.9):
        assert right[band].mean() == pytest.approx(claimed[band].mean(), abs=0.06)
    assert np.mean(covered) >= 0.8


def test_one_paragraph():
    found = segmented(np.array([1]), shift=1.0)
    assert found.probabilities[0, 1] > 0.7
    assert found.changes == 0
