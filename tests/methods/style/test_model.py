"""The fitted model: its cosines against dense ones, its ratios, and what each fold may see."""

from dataclasses import fields, replace

import numpy as np
import pytest

from stylo_spark.methods.features.grams import vectors_of
from stylo_spark.methods.features.tally import stack, take
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.space import FOLDS, Sides, pairs_of
from stylo_spark.methods.style.training import PROLIFIC_WORKS
from stylo_spark.methods.style.trials import Tried, calibrations, fit_model, trials_of
from stylo_spark.store.arrays import load_arrays, save_arrays
from stylo_spark.store.objects import flatten, restore
from tests.corpora import prose
from tests.models import SHRINKAGE, population_model, sides_of, training_of

NEWCOMERS = ["Ames", "Brook", "Cole", "Dunn", "Eyre"]


@pytest.fixture(scope="module")
def model():
    return population_model()


@pytest.fixture(scope="module")
def questioned(model):
    return sides_of(model, *([prose(name, "q", 1000)] for name in NEWCOMERS))


@pytest.fixture(scope="module")
def known(model):
    return sides_of(model, *([prose(name, n, 1000) for n in range(3)] for name in NEWCOMERS))


@pytest.fixture(scope="module")
def prolific():
    return fit_model(training_of([PROLIFIC_WORKS, PROLIFIC_WORKS, 5, 5, 5], 250), SHRINKAGE)


def test_the_cosines_are_those_of_the_whitened_vectors(model, questioned, known):
    space = model.space
    found = pairs_of(space.sides(questioned), space.sides(known), space.products(questioned, known))
    for (block, whitening), cosines in zip(space.whitenings.items(), found.cosines, strict=True):
        x = np.vstack([side[vectors_of(block)].rates().toarray() for side in (questioned, known)])
        x, axes = x - whitening.centre, whitening.variation().astype(float)
        products = x @ x.T - x @ axes @ np.linalg.solve(np.eye(axes.shape[1]) + axes.T @ axes, axes.T @ x.T)
        lengths = np.sqrt(products.diagonal())
        np.testing.assert_allclose(cosines, (products / lengths / lengths[:, None])[:5, 5:], atol=1e-3)


def test_a_side_without_a_part_is_the_sum_of_the_rest(prolific):
    space, rows = prolific.space, np.arange(3)
    texts = [
        [prose(f"Writer {n}", seed, words) for seed, words in (("a", 2600), ("b", 150), ("c", 700))]
        for n in rows
    ]
    whole, part, rest = (sides_of(prolific, *(each[cut] for each in texts)) for cut in np.s_[:, :1, 1:])
    found = space.sides(whole).without(space.sides(part), space.products(part, whole, (rows, rows)).T)
    expected = space.sides(rest)
    for name in ["norms", *(field.name for field in fields(Sides))]:
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-4, err_msg=name)


def test_writers_whom_it_never_saw_are_told_apart_within_the_bound(model, questioned, known):
    ratios, own, n = model.compare(questioned, known).log10(), np.eye(5, dtype=bool), model.population.writers
    assert model.is_tried and n == 12
    assert ratios[own].min() > 1 and ratios[~own].max() < 0
    assert ratios.max() <= np.log10(1 + n * (n - 1))


def test_a_pair_has_one_ratio_however_it_is_asked_for(model, questioned, known):
    together = model.compare(questioned, known).log10()
    np.testing.assert_allclose(model.compare_each(questioned, known).log10(), together.diagonal(), atol=1e-3)
    alone = model.compare(take(questioned, np.array([3])), take(known, np.array([1]))).log10()
    assert alone.item() == pytest.approx(together[3, 1], abs=1e-9)


def test_a_few_words_prove_little(model, known):
    texts = sides_of(model, *([prose("Ames", "q", words)] for words in (5, 1000)))
    few, many = np.nan_to_num(model.compare(texts, known).log10())
    assert abs(few).max() < 1 < many[0]


def test_another_language_and_an_empty_text_are_declined(model, known):
    texts = sides_of(model, [prose("Ames", "q").translate(str.maketrans("aeiout", "uoaiek"))], [""])
    found = model.compare(texts, known)
    assert np.isnan(found.log10()).all() and np.isfinite(found.scores).all()


def test_a_restricted_model_sees_no_punctuation_and_no_excluded_word(model):
    text, known = prose("Ames", "q"), [prose("Ames", 0)]

    def score(model, text):
        return model.compare(sides_of(model, [text]), sides_of(model, known)).scores.item()

    reprinted, plain = text.upper().replace(",", " ;"), model.restricted(False, [])
    assert score(model, text) != score(model, reprinted) and score(plain, text) == score(plain, reprinted)
    assert score(model.restricted(False, ["the"]), text) != score(plain, text)


def test_a_stored_model_gives_the_same_ratios(model, questioned, known, tmp_path):
    save_arrays(url := str(tmp_path / "model.arrow"), flatten(model, "model"))
    stored = restore(StyleModel, load_arrays(url), "model")
    again = sides_of(stored, *([prose(name, "q", 1000)] for name in NEWCOMERS))
    np.testing.assert_array_equal(
        stored.compare(again, known).log10(), model.compare(questioned, known).log10()
    )


def test_only_prolific_writers_get_a_discriminant_and_it_knows_their_new_texts(model, known, prolific):
    assert model.space.sides(known).discriminants.shape == (5, 0)
    new = sides_of(prolific, *([prose(f"Writer {n}", "new", 1000)] for n in range(3)))
    first, second, other = prolific.space.sides(new).discriminants
    assert len(first) == 2
    assert first[0] > max(second[0], other[0]) + 0.3 and second[1] > max(first[1], other[1]) + 0.3


@pytest.fixture(scope="module")
def training():
    return training_of([5] * 6, 400)


def test_a_folds_space_does_not_see_that_folds_labels(training):
    sample, population = training.sample, training.population()
    mixed_up = np.where(sample.fold == 2, (sample.writer + 1) % 6, sample.writer)
    other = replace(training, sample=sample._replace(writer=mixed_up))

    def same_in(fold):
        ours, theirs = (
            flatten(each.spaces(range(FOLDS + 1), population, SHRINKAGE)[fold], "")
            for each in (training, other)
        )
        return all(np.array_equal(ours[name], theirs[name]) for name in ours)

    assert same_in(2) and not same_in(3)


def test_a_folds_calibration_does_not_change_when_that_folds_trials_do(training):
    population = training.population()
    spaces = training.spaces(range(FOLDS + 1), population, SHRINKAGE)
    tried = {fold: trials_of(training, space, fold) for fold, space in enumerate(spaces)}
    trials, on_subject, spread = tried[2]
    spoilt = [each._replace(pairs=each.pairs._replace(cosines=-each.pairs.cosines)) for each in trials]
    changed = tried | {2: Tried(spoilt, on_subject, spread._replace(medians=[0.5] * len(spread.medians)))}
    for fold, same in ((2, True), (3, False), (FOLDS, False)):
        before, after = (
            calibrations(each, fold, training.grams.blocks, population.writers) for each in (tried, changed)
        )
        assert (
            (before.whole == after.whole) == np.array_equal(before.outcomes.true, after.outcomes.true) == same
        )
        assert (before.by_words, before.on_subject) == (after.by_words, after.on_subject) or not same


@pytest.mark.parametrize("works", [[1] * 6, [2, 1, 1], [6]])
def test_without_true_pairs_and_strangers_enough_it_is_untried_but_scores(works):
    model = fit_model(training_of(works, 300), SHRINKAGE)
    assert not model.is_tried
    assert np.isfinite(model.compare(sides_of(model, [prose("Ames", 0)], [prose("Brook", 0)])).scores).all()


def test_a_cohort_can_be_lent_when_the_vocabulary_has_more_words_than_are_shown(monkeypatch):
    monkeypatch.setattr("stylo_spark.methods.features.grams.SHOWN_MARKERS", 150)
    own = training_of([2] * 3, 400)
    population = own.population()
    assert len(stack([own.texts, population.members(own.grams)])["words-counts"]) == 6 + 3
