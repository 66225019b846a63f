"""How many hands a text shows. Any text can be divided, so this asks whether its parts are strangers."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from stylo_spark.markers.streams import Streams
from stylo_spark.methods.paragraphs.hands.division import NEAR, Division, Products, divide
from stylo_spark.methods.paragraphs.rows import Array
from stylo_spark.methods.style.constants import (
    ALIKE_HANDS,
    CHOSEN_GAP,
    GAP,
    GAP_SPREAD,
    NO_FURTHER_HAND,
    UNVOUCHED_CHANCES,
)
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.settings import MOST_HANDS

FEWEST_WINDOWS = 4  # of a hand


class Count(NamedTuple):
    """A text's hands."""

    hands: int
    chance: float  # of more than one
    division: Division  # into two, if there is one hand


def count_hands(windows: Streams, vectors: Array, model: StyleModel | None, given: int | None) -> Count:
    """Adds hands for as long as every two parts are likelier to be by two writers than by one."""
    division = divide(vectors, 2)
    chance = _chance(windows, vectors, division, model)
    if given:
        return Count(given, chance, divide(vectors, given) if given > 2 else division)
    hands = 1 + (chance > 0.5)
    for more in range(3, min(MOST_HANDS, len(vectors) // FEWEST_WINDOWS) + 1):
        # Three are tried even if two fail, since two mixtures of several hands can look alike.
        odds = 1 if hands == 1 else NO_FURTHER_HAND
        if (found := _chance(windows, vectors, finer := divide(vectors, more), model, odds)) <= 0.5:
            break
        hands, chance, division = more, max(chance, found), finer
    return Count(hands, chance, division)


def _chance(
    windows: Streams, vectors: Array, division: Division, model: StyleModel | None, odds: float = 1
) -> float:
    """That even the two most alike of the parts are by different people, given the odds against that."""
    members = division.members
    hand, between = members.argmax(axis=1), np.triu_indices(members.shape[1], 1)
    sizeable = np.bincount(hand, minlength=members.shape[1]).min() >= FEWEST_WINDOWS
    if model:
        # A part too small to be a hand leaves the question at its extreme, as if the parts were the same.
        found = model.compare(model.profile(windows.joined_by(hand) if sizeable else windows.whole()))
        # One writer's parts share a subject as closely as two writers' do, so it counts by half, in the log.
        ratios = found.log10(np.sqrt(found.subject))
        if np.isfinite(nearest := (ratios + ratios.T)[between if sizeable else 0].max() / 2):
            return float(np.clip(1 / (1 + odds * 10**nearest), ALIKE_HANDS, 1 - ALIKE_HANDS))
    # With no ratio, there is only the gap between the parts.
    return float(np.clip(sizeable * expit((gap(vectors, members) - GAP) / GAP_SPREAD), *UNVOUCHED_CHANCES))


def gap(vectors: Array, members: Array) -> float:
    """Gives the squared distance between the two nearest parts, less what a search finds in noise."""
    means, _ = Products(vectors, NEAR).means(members)
    gaps = (means.diagonal()[:, None] + means.diagonal() - 2 * means)[np.triu_indices(len(means), 1)]
    return float(gaps.min() - CHOSEN_GAP / len(members))
