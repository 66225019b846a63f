"""Held-out trials: who leads in each view, and how much each view should count."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.special import softmax

from stylo_spark.kernels.compiled import F64
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.distances.method import Cosines, Weights, combined
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.verification.ratios import Pairs

LEADERS = 24  # the authors whose cosines a trial keeps
IMPOSTORS = 3
TRIALS_A_WORK = 4  # how many independent trials the stretches of one work are worth
LOG_SHARPNESS = (-3, 7)  # from a softmax that is flat to one that a lead of 0.005 decides
WEIGHT_SPREAD = 0.5  # of the logarithm of a view's weight, before any trial: views start out equal


@dataclass
class Standings:
    """The leading candidates for some texts."""

    cosines: F64  # (n, LEADERS), falling; -inf where there are no more
    author_norms: F64  # (n, LEADERS)
    text_norms: F64
    words: F64
    coverage: F64  # the share of the words that are in the vocabulary


@dataclass
class Trials(Standings):
    place: Rows  # of the true author among the leaders; -1 if not there
    present: np.ndarray  # the true author has other works, so is a candidate
    length: Rows  # an index into TRIAL_WORDS
    text: Rows
    work: Rows
    author: Rows
    fold: Rows
    claims: F64  # (n, 1 + IMPOSTORS) the cosines of the true author, and of others drawn at random
    sizes: F64  # (n, 3) as in `Pairs`

    def __getitem__(self, rows: np.ndarray) -> "Trials":
        return Trials(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: list["Trials"]) -> "Trials":
        trials = cls(
            *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls))
        )
        return trials[np.lexsort((trials.length, trials.text))]

    def weights(self) -> F64:
        """Each work counts once, and a prolific author's works for less."""
        _, first, work, repeats = np.unique(
            self.work, return_index=True, return_inverse=True, return_counts=True
        )
        works_by_author = np.bincount(self.author[first])
        return 1 / repeats[work] / np.sqrt(works_by_author[self.author[first]])[work]


def combined_trials(views: dict[str, Trials], weights: Weights) -> Trials:
    """The views' trials must be the same ones, with the same authors in the same places."""
    first = next(iter(views.values()))
    each = {name: Cosines(view.cosines, view.author_norms, view.text_norms) for name, view in views.items()}
    whole = combined(each, weights)
    order = np.argsort(-whole.cosines, axis=1, kind="stable")
    cosines, norms = (np.take_along_axis(values, order, 1) for values in (whole.cosines, whole.author_norms))
    place = np.where(first.place == NOBODY, NOBODY, (order == first.place[:, None]).argmax(axis=1))
    return replace(first, cosines=cosines, author_norms=norms, text_norms=whole.text_norms, place=place)


def claimed_pairs(views: dict[str, Trials]) -> Pairs:
    """Each trial against its own author, and against impostors who are taken to have as much text."""
    first = next(iter(views.values()))
    trial, claim = np.nonzero(np.isfinite(first.claims) & first.present[:, None])
    cosines = np.column_stack([view.claims[trial, claim] for view in views.values()])
    return Pairs(cosines, first.sizes[trial], claim == 0, first.author[trial], first.fold[trial])


def view_weights(views: dict[str, Trials]) -> Weights:
    """Those that make the true authors likeliest, by a softmax with its own sharpness at each length."""
    from scipy.optimize import minimize

    first = next(iter(views.values()))
    usable = first.present & (first.place != NOBODY)
    if not usable.any():
        return dict.fromkeys(views, 1 / len(views))
    trials = first[usable]
    cosines = np.stack([view.cosines[usable] for view in views.values()])  # (views, n, LEADERS)
    absent = np.where(np.isfinite(trials.cosines), 0, -np.inf)
    cosines[~np.isfinite(cosines)] = 0
    lengths, length = np.unique(trials.length, return_inverse=True)
    # A work counts alike at each length, though it has many more short trials than long ones.
    mass = np.zeros(len(length))
    for rows in groups(length):
        mass[rows] = trials[rows].weights()
    mass *= TRIALS_A_WORK * len(np.unique(trials.work)) / mass.sum()
    truth = np.arange(cosines.shape[2]) == trials.place[:, None]

    def loss(logs: F64) -> tuple[float, F64]:
        weights, sharpness = softmax(logs[: len(views)]), np.exp(logs[len(views) :])[length, None]
        scores = sharpness * np.einsum("vnl,v->nl", cosines, weights)
        highest = (scores + absent).max(axis=1)
        totals = (chances := np.exp(scores + absent - highest[:, None])).sum(axis=1)
        slopes = mass[:, None] * (chances / totals[:, None] - truth)
        by_view = np.einsum("vnl,nl->v", cosines, slopes * sharpness)
        prior = logs[: len(views)] / WEIGHT_SPREAD**2
        value = mass @ (highest + np.log(totals) - scores[truth]) + prior @ logs[: len(views)] / 2
        by_length = np.bincount(length, (slopes * scores).sum(axis=1))
        return value, np.append(weights * (by_view - weights @ by_view) + prior, by_length)

    start = np.append(np.zeros(len(views)), np.full(len(lengths), np.mean(LOG_SHARPNESS)))
    bounds = [(None, None)] * len(views) + [LOG_SHARPNESS] * len(lengths)
    logs = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return dict(zip(views, softmax(logs[: len(views)]).tolist(), strict=True))
