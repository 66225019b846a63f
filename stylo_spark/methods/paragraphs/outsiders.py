"""Finds runs of paragraphs by none of the candidates. The chain itself must give each to one of them.

A candidate's windows are like that candidate's solo texts, and like the rest of the text. An outsider's are
like neither, which shows over a run of them.
"""

from dataclasses import replace

import numpy as np

from stylo_spark.kernels.markov import forward_backward
from stylo_spark.markers.streams import Streams
from stylo_spark.methods.features.tally import Features, take
from stylo_spark.methods.paragraphs.markov import DRAWS, FIT_DISCOUNT, MOST_EVIDENCE, Segmentation
from stylo_spark.methods.paragraphs.rows import Array
from stylo_spark.methods.style.calibration import MAD_TO_DEVIATION
from stylo_spark.methods.style.constants import OUTSIDER_LIKENESS, OUTSIDER_ODDS
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.space import pairs_of

RUN_WINDOWS = (
    12  # in a usual run. Windows nearer than that share a scene, so they do not vouch for each other.
)
WINDOW_DISCOUNT = (1 + FIT_DISCOUNT) / 2  # Neighbouring windows are not independent.
NOTABLE = 0.1  # Unless some paragraph has this chance of it, no outsider is reported.


def outside_runs(model: StyleModel, windows: Streams, authors: Features, given: Array) -> Array:
    """Gives each window's chance of being in an outsider's run. `given` has the chain's probabilities."""
    features, n = model.profile(windows), len(given)
    sides, space = model.space.sides(features), model.space
    solo = pairs_of(sides, space.sides(authors), space.products(features, authors)).cosines[0]
    within = pairs_of(sides, sides, space.products(features, features)).cosines[0]
    far = abs(np.arange(n)[:, None] - np.arange(n)) > min(RUN_WINDOWS, n // 4)
    likeness = (solo * given).sum(axis=1) + np.mean(within, axis=1, where=far)
    if (usual := np.median(likeness)) <= 0:
        return np.zeros(n)
    deviation = MAD_TO_DEVIATION * np.median(abs(likeness - usual)) + 1e-6
    logs = ((likeness - usual) ** 2 - (likeness - OUTSIDER_LIKENESS * usual) ** 2) / (2 * deviation**2)
    likelihoods = np.exp(np.outer((WINDOW_DISCOUNT * logs).clip(-MOST_EVIDENCE, MOST_EVIDENCE), [0, 1]))
    enter, leave = OUTSIDER_ODDS / n, 1 / RUN_WINDOWS
    transitions = np.array([[1 - enter, enter], [leave, 1 - leave]])
    return forward_backward(likelihoods, transitions, np.array([leave, enter]) / (leave + enter))[0][:, 1]


def outside_parts(model: StyleModel, paragraphs: Streams, authors: Features, given: Array) -> Array:
    """Gives each paragraph's chance that all which the chain gives to its author is an outsider's."""
    present, part = np.unique(given.argmax(axis=1), return_inverse=True)
    ratios = model.compare_each(model.profile(paragraphs.joined_by(part)), take(authors, present)).log10()
    # That takes both an outsider and an absent candidate.
    return 1 / (1 + 10 ** np.nan_to_num(ratios[part]) / OUTSIDER_ODDS**2)


def with_outsider(found: Segmentation, chances: Array, words: Array) -> Segmentation:
    """Adds a last author, who has these chances of having written each paragraph."""
    if chances.max() < NOTABLE:
        return found
    # In each draw, the paragraphs above some chance are the outsider's.
    held = words[:, None] * found.probabilities
    kept = (chances < (np.arange(DRAWS)[:, None] + 0.5) / DRAWS) @ held / held.sum(axis=0).clip(1e-9)
    shares = found.plausible_shares * np.random.default_rng(0).permutation(kept)
    return replace(
        found,
        probabilities=np.column_stack([found.probabilities * (1 - chances[:, None]), chances]),
        plausible_shares=np.column_stack([shares, (1 - shares.sum(axis=1)).clip(0)]),
    )
