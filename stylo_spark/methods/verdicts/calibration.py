"""From cosines to probabilities, learned from held-out trials on the user's own corpus.

Each trial asks who wrote a stretch of a labelled text. It is asked once with the true author among the
candidates and once with that author removed, which shows what a stranger's text looks like.
"""

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import expit

from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.distances.method import Weights
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.logistic import logistic
from stylo_spark.methods.verdicts.probes import REACH, TRIAL_WORDS
from stylo_spark.methods.verdicts.trials import LOG_SHARPNESS, TRIALS_A_WORK, Standings, Trials
from stylo_spark.methods.verification.ratios import Ratios

FEWEST_WORKS = 4  # with fewer held-out works, no probability would mean anything
# A corpus of few authors cannot show how close a stranger may come. So trials are also asked with the
# text's likeness to every author cut to one of these shares, as if it were by a similar writer.
STRANGER_LIKENESS = (0.1, 0.3, 0.5, 0.7)
# With two authors every stranger is made up in that way. With this many more, a quarter are.
SIMULATED = 6
# The true author's projection is about 1. Past this it shows nothing more, and would only sway the fit.
MOST_PROJECTION = 1.2
# A length is calibrated by itself if one work in so many reaches it, or if enough do.
WORKS_FOR_ONE, ENOUGH_WORKS = 3, 50
# A text is unlike the trials if its norm or its coverage is past their outermost hundredth by this factor.
OUTERMOST, NORM_MARGIN, COVERAGE_MARGIN = 0.01, 1.25, 0.7
UNLIKE_PENALTY = 20  # log odds for each factor of e beyond: enough to decline it within a few per cent
# An author's range ends below their lowest trial by this many deviations, over the root of their works.
RANGE_MARGIN = 3


def predictors(best: F64, rival: F64, author_norm: F64, text_norm: F64) -> F64:
    """The regression's inputs, each of which speaks for the best author.

    The cosine, and its lead. The same two in units of the author's own distance from the centre: the
    true author scores about 1 at any length, and one who merely shares a period scores less. Last, how
    near the centre the author is, since far out even a stranger of the same genre looks close.
    """
    lead, author_norm = best - np.where(np.isfinite(rival), rival, -best), author_norm.clip(1e-3)
    reach = text_norm / author_norm
    projection = (best * reach).clip(-MOST_PROJECTION, MOST_PROJECTION)
    projected_lead = (lead * reach).clip(-2 * MOST_PROJECTION, 2 * MOST_PROJECTION)
    return np.column_stack([best, lead, projection, projected_lead, -np.log(author_norm)])


class LengthCalibration(BaseModel):
    """The calibration at one length."""

    words: float
    weights: list[float]
    intercept: float
    sharpness: float  # of the softmax among candidates
    doubt: float  # a few works cannot support certainty: no probability passes 1 - doubt
    usual_norm: float
    highest_norm: float
    lowest_coverage: float
    named: float  # the share of trials with the author present that are sure enough to name one
    lowest: dict[int, float] = {}  # by author: the cosine at which the range of their own texts ends

    def log_odds(self, best: F64, rival: F64, author_norm: F64, texts: Standings) -> F64:
        # A longer text than any trial has less noise, which would raise even a stranger's cosines.
        longer = texts.words > REACH * self.words
        damping = np.where(longer, (texts.text_norms / self.usual_norm).clip(1e-9, 1), 1)
        inputs = predictors(best * damping, rival * damping, author_norm, texts.text_norms / damping)
        # Unlike anything that the trials saw: another language, a table, a list.
        remote = np.log((texts.text_norms / self.highest_norm).clip(1))
        foreign = np.log((self.lowest_coverage / texts.coverage.clip(1e-3)).clip(1))
        return (inputs * self.weights).sum(axis=1) + self.intercept - UNLIKE_PENALTY * (remote + foreign)


class Calibration(BaseModel):
    # None if the corpus is too small. The alias is its name in run.json.
    lengths: list[LengthCalibration] = Field(default=[], alias="rungs")
    letters: "Calibration | None" = None  # by letters alone, where other views count too
    ratios: Ratios | None = None
    # These two are the same in every fold, and only the calibration for questioned texts holds them.
    views: Weights = {}
    kind_unit: float = 1

    def blend(self, words: F64) -> F64:
        """Each length's weight (n, n_lengths): linear in the logarithm of the length."""
        lengths = np.log([each.words for each in self.lengths])
        return np.column_stack([np.interp(np.log(words), lengths, unit) for unit in np.eye(len(lengths))])

    def at(self, words: F64, field: str) -> F64:
        return (self.blend(words) * [getattr(each, field) for each in self.lengths]).sum(axis=1)

    def lowest(self, words: F64, authors: Rows) -> F64:
        """Where each author's own range ends at each length: nowhere, for one who has had no trial."""
        ends = [[each.lowest.get(author, -1) for each in self.lengths] for author in authors.tolist()]
        return (self.blend(words) * ends).sum(axis=1)

    def open_probability(self, best: F64, rival: F64, author_norm: F64, texts: Standings) -> F64:
        """The chance that the best author wrote the text, when its author may be no candidate."""
        odds = np.column_stack([each.log_odds(best, rival, author_norm, texts) for each in self.lengths])
        chance = expit((self.blend(texts.words) * odds).sum(axis=1))
        return np.minimum(chance, 1 - self.at(texts.words, "doubt"))

    def closed_probabilities(self, cosines: F64, words: F64) -> F64:
        """Each author's chance, given that one of those with a finite cosine wrote the text."""
        # A few words can have a high cosine by chance, and no trial was that short.
        sharpness = self.at(words, "sharpness") * np.minimum(1, words / self.lengths[0].words)
        doubt, possible = self.at(words, "doubt")[:, None], np.isfinite(cosines)
        # A softmax, in place: with thousands of authors, copies would be most of the work.
        chances = cosines - cosines.max(axis=1, keepdims=True)
        np.exp(np.multiply(chances, sharpness[:, None], out=chances), out=chances)
        chances *= (1 - doubt) / chances.sum(axis=1, keepdims=True)
        return np.add(
            chances, doubt / np.count_nonzero(possible, axis=1, keepdims=True), out=chances, where=possible
        )


def calibrate(trials: Trials, n_authors: int, lent: bool, strangers: float, threshold: float) -> Calibration:
    """`strangers` is the share of questioned texts that are expected to be by no candidate.

    `lent`: a reference's authors are among the rivals, so no stranger need be simulated.
    """
    imagined = 0 if lent else min(1, SIMULATED / (SIMULATED + n_authors - 2)) ** 2
    fitted = []
    every_work = len(np.unique(trials.work[trials.present]))
    for length in range(len(TRIAL_WORDS)):
        here = trials[trials.length == length]
        works = len(np.unique(here.work[here.present]))
        # The few longest texts of a corpus are too few, and too special, to be calibrated by themselves.
        if works >= max(FEWEST_WORKS - 1, min(every_work / WORKS_FOR_ONE, ENOUGH_WORKS)):
            fitted.append(_fit_length(here, works, imagined, strangers, threshold))
    return Calibration(rungs=sorted(fitted, key=lambda each: each.words))


def _fit_length(
    trials: Trials, works: int, imagined: float, strangers: float, threshold: float
) -> LengthCalibration:
    weights, doubt = trials.weights(), 1 / (2 * works + 2)
    known, known_weights = trials[trials.present], weights[trials.present] / weights[trials.present].sum()
    (best, rival), norm = known.cosines[:, :2].T, known.author_norms[:, 0]
    inputs = [predictors(best, rival, norm, known.text_norms)]
    masses = [known_weights * (1 - strangers)]

    for likeness in STRANGER_LIKENESS:
        inputs.append(predictors(likeness * best, likeness * rival, norm, known.text_norms))
        masses.append(known_weights * strangers * imagined / len(STRANGER_LIKENESS))
    # With the true author removed, those behind move up one place.
    places = np.arange(2) + ((trials.place[:, None] >= 0) & (trials.place[:, None] <= np.arange(2)))
    (best, rival), norm = (
        np.take_along_axis(trials.cosines, places, 1).T,
        np.take_along_axis(trials.author_norms, places, 1)[:, 0],
    )
    anyone = np.isfinite(best)
    inputs.append(predictors(best[anyone], rival[anyone], norm[anyone], trials.text_norms[anyone]))
    masses.append(weights[anyone] / weights.sum() * strangers * (1 - imagined))

    right = np.zeros(sum(map(len, masses)))
    right[: len(known.place)] = known.place == 0
    # Stretches of one work are not independent, so the evidence is counted in works.
    coefficients, intercept = logistic(
        np.vstack(inputs), right, np.concatenate(masses) * TRIALS_A_WORK * works
    )
    return LengthCalibration(
        words=float(np.median(trials.words)),
        weights=coefficients.tolist(),
        intercept=intercept,
        sharpness=_sharpness(known, known_weights, doubt),
        lowest=_ranges(known),
        doubt=doubt,
        usual_norm=float(np.median(trials.text_norms)),
        highest_norm=float(np.quantile(trials.text_norms, 1 - OUTERMOST) * (NORM_MARGIN + 1 / works)),
        lowest_coverage=float(np.quantile(trials.coverage, OUTERMOST) * COVERAGE_MARGIN),
        named=float(known_weights @ (expit(inputs[0] @ coefficients + intercept) >= threshold)),
    )


def _ranges(known: Trials) -> dict[int, float]:
    """The next text falls below the lowest of n once in n + 1 times, so a range has a margin."""
    known = known[known.place >= 0]
    own = known.cosines[np.arange(len(known.place)), known.place]
    authors, author = np.unique(known.author, return_inverse=True)
    if len(own) <= len(authors):
        return {}
    deviations = own - (np.bincount(author, own) / np.bincount(author))[author]
    spread = np.sqrt((deviations**2).sum() / (len(own) - len(authors)))
    works = np.bincount(author[np.unique(known.work, return_index=True)[1]], minlength=len(authors)).clip(1)
    np.minimum.at(lowest := np.ones(len(authors)), author, own)
    return dict(
        zip(authors.tolist(), (lowest - RANGE_MARGIN * spread / np.sqrt(works)).tolist(), strict=True)
    )


def _sharpness(known: Trials, weights: F64, doubt: float) -> float:
    """By maximum likelihood, with `doubt` of each answer given to the runner-up (after Platt 1999)."""
    from scipy.optimize import minimize_scalar

    # A softmax keeps its form among the leaders, so trials whose author is not one can be left out.
    known, weights = known[known.place >= 0], weights[known.place >= 0]
    true, second = known.cosines[np.arange(len(weights)), known.place], known.cosines[:, 1]
    target = (1 - doubt) * true + doubt * np.where(np.isfinite(second), second, true)
    behind = known.cosines - known.cosines[:, :1]

    def loss(log_sharpness: float) -> float:
        sharpness = np.exp(log_sharpness)
        total = np.log(np.exp(sharpness * behind).sum(axis=1))
        return float((weights * (total - sharpness * (target - known.cosines[:, 0]))).sum())

    return float(
        np.exp(minimize_scalar(loss, bounds=LOG_SHARPNESS, method="bounded", options={"xatol": 1e-3}).x)
    )
