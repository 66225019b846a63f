"""Pairs of sides whose answer is known, from texts whose labels the space has not seen."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stylo_spark.cores import on_cores
from stylo_spark.kernels.compiled import F64
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.features.tally import Rows, stack, take
from stylo_spark.methods.style.calibration import Calibration, Calibrations, Spread, Trials, Weights, joined
from stylo_spark.methods.style.constants import NAMING_ODDS, SUBJECT_RIVALS, TRUE_SHARE
from stylo_spark.methods.style.limits import calibrated
from stylo_spark.methods.style.loans import Loan
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.outcomes import Outcomes
from stylo_spark.methods.style.space import FOLDS, Pairs, Space, pairs_of
from stylo_spark.methods.style.training import KNOWN_WRITERS, STRETCH_WORDS, Training

SURE_RANKS = 2  # Strangers of these first ranks are always kept, and others ever less often.


class Tried(NamedTuple):
    """What one fold gives."""

    anyone: list[Trials]
    on_subject: list[Trials]  # with only those strangers who are nearest to each stretch's subject
    spread: Spread | None


class _Known(NamedTuple):
    stretches: Rows
    pairs: Pairs  # of each of those with every side
    writer: Rows
    eligible: np.ndarray  # (n_stretches, n_sides)


def trials_of(training: Training, space: Space, fold: int) -> Tried:
    """Sets each stretch of a fold against whole writers, as verdicts do, and against other stretches.

    With no labels there is only the last fold, and no pair is known to be by one writer.
    """
    sample, stretches = training.sample, training.stretches
    rows = np.flatnonzero(sample.fold[stretches.text] == fold)
    if not len(rows):
        return Tried([], [], None)
    texts, text, length = (
        take(stretches.features, stretches.row[rows]),
        stretches.text[rows],
        stretches.length[rows],
    )
    sides, writer, work = space.sides(texts), sample.writer[text], sample.work[text]
    random = np.random.default_rng([training.seed, fold])

    names, sums = training.writers((sample.fold != fold) | (fold == FOLDS), KNOWN_WRITERS)
    sums = stack([sums, training.lent]) if training.loan else sums
    known = space.sides(sums)
    names = np.append(names, np.full(len(known.weights) - len(names), -1))
    with_writers = pairs_of(sides, known, space.products(texts, sums))
    # A stranger who writes another language is no test.
    rivals = known.languages.T[sides.language] > 0
    whole, own = rivals & (length == len(STRETCH_WORDS))[:, None], writer[:, None] == names
    spread = Spread.of(with_writers, whole & ~own, whole & own)
    if fold == FOLDS:
        return Tried([], [], spread)

    # Each stretch meets those of one length, at which its own writer has some if that can be.
    other_work = (work[:, None] != work) & (sides.language[:, None] == sides.language)
    lots = np.where(np.bincount(length) > 0, random.random((len(rows), length.max() + 1)), -1)
    stretch, partner = np.nonzero(other_work & (writer[:, None] == writer))
    lots[stretch, length[partner]] += 1
    met = lots.argmax(axis=1)
    kinds = [_Known(np.arange(len(rows)), with_writers, names, rivals)]
    for ours in groups(met):
        theirs = np.flatnonzero(length == met[ours[0]])
        pairs = pairs_of(sides[ours], sides[theirs], space.products(take(texts, ours), take(texts, theirs)))
        kinds.append(_Known(ours, pairs, writer[theirs], other_work[ours][:, theirs]))
    lent = bool(training.loan)
    drawn = (_drawn(kind, writer[kind.stretches], work[kind.stretches], lent, random) for kind in kinds)
    anyone, on_subject = zip(*drawn, strict=True)
    return Tried([joined(anyone)], [joined(on_subject)], spread)


def calibrations(
    by_fold: Mapping[int, Tried], fold: int, blocks: list[str], writers: int, loan: Loan | None = None
) -> Calibrations:
    """Fits a fold's calibrations, and the views' weights with them, to the trials of the other folds."""
    tried = [by_fold[other] for other in sorted(by_fold) if other != fold or fold == FOLDS]
    spread = Spread.mean([each.spread for each in tried if each.spread], len(blocks))
    anyone = [trials for each in tried for trials in each.anyone]
    on_subject = [trials for each in tried for trials in each.on_subject]
    tried_writers = {writer for trials in anyone for writer in np.flatnonzero(np.bincount(trials.writer))}
    naming = max(TRUE_SHARE, 1 / (1 + NAMING_ODDS * len(tried_writers)))

    def fitted(name: str, n: int, parts: list[Trials], true_share: float) -> Calibration:
        prior = Calibration(blocks=blocks[:n], spread=spread.first(n), weights=Weights.prior(n))
        if loan:
            prior = getattr(loan.model.calibrations, name).model_copy(update={"spread": prior.spread})
        elif len(by_fold) == 1:
            prior = prior.unlabelled()
        parts = [each._replace(pairs=each.pairs.by_words()) if name != "whole" else each for each in parts]
        return prior.fitted(joined(parts), true_share) if parts else prior

    found = Calibrations(
        whole=fitted("whole", len(blocks), anyone, naming),
        by_words=fitted("by_words", 1, anyone, naming),
        on_subject=fitted("on_subject", 1, on_subject, 1 / 2),
    )
    if found.whole.works and anyone:
        pairs, same, mass, *_ = joined(anyone)
        ratios = calibrated(pairs, found, writers)
        columns = pairs.questioned.words, pairs.known.words, ratios.scores, ratios.log10()
        found.outcomes = Outcomes.of(np.array(columns), same, mass)
    return found


def fit_folds(training: Training, folds: Sequence[int], shrinkage: float) -> list[StyleModel]:
    """Gives each fold a model that has seen none of its labels."""
    population, grams = training.population(), training.grams
    spaces = dict(zip(folds, training.spaces(folds, population, shrinkage), strict=True))
    tried = dict(
        zip(folds, on_cores(lambda fold: trials_of(training, spaces[fold], fold), folds), strict=True)
    )
    found = on_cores(
        lambda fold: calibrations(tried, fold, grams.blocks, population.writers, training.loan), folds
    )
    return [StyleModel(grams, population, *each) for each in zip(spaces.values(), found, strict=True)]


def fit_model(training: Training, shrinkage: float) -> StyleModel:
    """Gives the model that has seen all the labels."""
    return fit_folds(training, range(FOLDS + 1), shrinkage)[FOLDS]


def _drawn(known: _Known, writer: Rows, work: Rows, lent: bool, random: np.random.Generator) -> list[Trials]:
    """A stretch's true pairs weigh 1 together, and so do its strangers. So no length is itself a clue."""
    same = known.eligible & (writer[:, None] == known.writer)
    other = known.eligible & ~same & same.any(axis=1, keepdims=True)
    same &= other.any(axis=1, keepdims=True)
    by_style, by_subject = (
        _ranks(np.where(other, -nearness, np.inf))
        for nearness in (known.pairs.cosines.sum(axis=0), known.pairs.overlap)
    )
    found = []
    for kept in (np.minimum(1, SURE_RANKS / by_style), by_subject <= SUBJECT_RIVALS):
        chances: F64 = np.where(same, 1, other * kept)
        rows, columns = np.nonzero(random.random(chances.shape) < chances)
        true = same[rows, columns]
        # Most of a loan's writers are easy strangers, from another collection, so the nearest count for more.
        mass = np.ones(len(rows)) if lent else 1 / chances[rows, columns]
        mass /= np.bincount(2 * rows + true, mass)[2 * rows + true]
        found.append(Trials(known.pairs.at(rows, columns), true, mass, writer[rows], work[rows]))
    return found


def _ranks(values: np.ndarray) -> Rows:
    """Numbers each row's values from the lowest, which is 1."""
    ranks = np.empty(values.shape, int)
    np.put_along_axis(ranks, values.argsort(kind="stable"), np.arange(1, values.shape[1] + 1), 1)
    return ranks
