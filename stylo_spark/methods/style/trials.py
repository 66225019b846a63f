"""Pairs of sides whose answer is known, from texts whose labels the space has not seen."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.features.tally import Rows, stack, take
from stylo_spark.methods.style.calibration import Calibration, Spread, Trials, Weights, joined
from stylo_spark.methods.style.loans import Loan
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.space import FOLDS, Pairs, Space, pairs_of
from stylo_spark.methods.style.training import STRETCH_WORDS, Training

KNOWN_WRITERS = 512
SURE_RANKS = 2  # Strangers of these first ranks are always kept, and others ever less often.

Tried = tuple[list[Trials], Spread | None]  # in one fold


class _Known(NamedTuple):
    pairs: Pairs  # of every stretch with every side
    writer: Rows
    eligible: np.ndarray  # (n_stretches, n_sides)


def trials_of(training: Training, space: Space, fold: int) -> Tried:
    """Sets each stretch of a fold against whole writers, as verdicts do, and against other stretches.

    With no labels there is only the last fold, and no pair is known to be by one writer.
    """
    sample, stretches = training.sample, training.stretches
    rows = np.flatnonzero(sample.fold[stretches.text] == fold)
    if not len(rows):
        return [], None
    texts, text, length = take(stretches.features, rows), stretches.text[rows], stretches.length[rows]
    sides, writer, work = space.sides(texts), sample.writer[text], sample.work[text]
    random = np.random.default_rng([training.seed, fold])

    names, sums = training.writers((sample.fold != fold) | (fold == FOLDS), KNOWN_WRITERS)
    sums = stack([sums, training.lent])
    known = space.sides(sums)
    names = np.append(names, np.full(len(known.weights) - len(names), -1))
    with_writers = pairs_of(sides, known, space.products(texts, sums))
    spread = Spread.of(
        with_writers.cosines[:, (length == len(STRETCH_WORDS))[:, None] & (writer[:, None] != names)]
    )
    if fold == FOLDS:
        return [], spread

    # Each stretch meets those of one length, at which its own writer has some if that can be.
    other_work = work[:, None] != work
    lots = random.random((len(rows), length.max() + 1))[:, length]
    partner = ((other_work & (writer[:, None] == writer)) + lots).argmax(axis=1)
    with_texts = pairs_of(sides, sides, space.products(texts, texts))
    kinds = (
        _Known(with_writers, names, np.ones((len(rows), len(names)), bool)),
        _Known(with_texts, writer, other_work & (length[partner, None] == length)),
    )
    return [_drawn(kind, writer, work, bool(training.loan), random) for kind in kinds], spread


def calibrations(
    by_fold: Mapping[int, Tried], fold: int, blocks: list[str], loan: Loan | None = None
) -> dict[str, Calibration]:
    """Fits a fold's two calibrations, and the views' weights with them, to the trials of the other folds."""
    tried = [by_fold[other] for other in sorted(by_fold) if other != fold or fold == FOLDS]
    spread = Spread.mean([each for _, each in tried if each], len(blocks))
    trials = [each for own, _ in tried for each in own]
    by_words = [each._replace(pairs=each.pairs.by_words()) for each in trials]
    found = {}
    for name, n, own in (("calibration", len(blocks), trials), ("by_words", 1, by_words)):
        prior = Calibration(blocks=blocks[:n], spread=spread.first(n), weights=Weights.prior(n))
        if loan:
            prior = getattr(loan.model, name).model_copy(update={"spread": prior.spread})
        found[name] = prior.fitted(joined(own)) if own else prior
    return found


def fit_model(training: Training, shrinkage: float) -> StyleModel:
    """Fits every fold in turn, and gives the model that has seen them all. A job shares the folds out."""
    population, tried = training.population(), {}
    for fold in range(FOLDS + 1):
        tried[fold] = trials_of(training, space := training.space(fold, population, shrinkage), fold)
    found = calibrations(tried, FOLDS, training.grams.blocks, training.loan)
    return StyleModel(training.grams, population, space, **found)


def _drawn(known: _Known, writer: Rows, work: Rows, lent: bool, random: np.random.Generator) -> Trials:
    """A stretch's true pairs weigh 1 together, and so do its strangers. So no length is itself a clue."""
    same = known.eligible & (writer[:, None] == known.writer)
    other = known.eligible & ~same & same.any(axis=1, keepdims=True)
    same &= other.any(axis=1, keepdims=True)
    ranks = np.where(other, -known.pairs.cosines.sum(axis=0), np.inf).argsort(kind="stable").argsort() + 1
    chances: F64 = np.where(same, 1, other * np.minimum(1, SURE_RANKS / ranks))
    rows, columns = np.nonzero(random.random(chances.shape) < chances)
    true = same[rows, columns]
    # Most of a loan's writers are easy strangers, from another collection, so the nearest count for more.
    mass = np.ones(len(rows)) if lent else 1 / chances[rows, columns]
    mass /= np.bincount(2 * rows + true, mass)[2 * rows + true]
    return Trials(known.pairs.at(rows, columns), true, mass, writer[rows], work[rows])
