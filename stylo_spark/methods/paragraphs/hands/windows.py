"""A text's windows as vectors, in which little is left of dialogue, tense and subject."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.markers.ragged import starts_of
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.views import Marks
from stylo_spark.methods.features.grams import Grams, counts_of, vectors_of
from stylo_spark.methods.paragraphs.rows import Array
from stylo_spark.methods.style.model import StyleModel

FARTHEST = 1.3  # times a usual window's distance from the text's mean. Lists and tables lie far beyond.
WINDOWS_A_DIRECTION, MOST_DIRECTIONS, MOST_STEPS = 25, 8, 600
OWN_MARKERS = 1000  # in each view. In one text, rarer ones are mostly its subjects.


def whitened_windows(windows: Streams, model: StyleModel) -> Array:
    """Gives each window's commonest markers in a model's space, from the text's own mean."""
    features, spaces = model.profile(windows), model.space.whitenings
    return _side_by_side(
        [
            spaces[block].pulls(features[vectors_of(block)], columns)
            for block, _, columns in _views(model.grams)
        ]
    )


def plain_windows(windows: Streams, grams: Grams) -> Array:
    """Does the same with no model. The text itself shows the directions to remove."""
    counts = grams.profile(windows, [counts_of(view) for _, view, _ in _views(grams)]).values()
    return _side_by_side(
        [_steadied(np.sqrt(each.rates()[:, :OWN_MARKERS].toarray(), dtype=np.float32)) for each in counts]
    )


def _views(grams: Grams) -> list[tuple[str, str, slice]]:
    """Marks are left out, since they change with every letter, list or verse that a text quotes."""
    return [each for each in grams.shown if each[1] != Marks.name]


def _side_by_side(views: Sequence[Array]) -> Array:
    """The views count alike, and a window has about unit length."""
    centred = [each - each.mean(axis=0) for each in views]
    usual = [
        max(1e-6, float(np.median(np.linalg.norm(each, axis=1)))) * len(views) ** 0.5 for each in centred
    ]
    vectors = np.hstack([each / length for each, length in zip(centred, usual, strict=True)])
    vectors /= (np.linalg.norm(vectors, axis=1, keepdims=True) / FARTHEST).clip(1)
    return vectors - vectors.mean(axis=0)


def _steadied(vectors: Array) -> Array:
    """Without the directions in which neighbours differ most. Few of those steps are changes of hand."""
    firsts = np.arange(0, len(vectors) - 1, -(-len(vectors) // MOST_STEPS))
    steps = vectors[firsts + 1] - vectors[firsts]
    count = int(np.clip(len(vectors) // WINDOWS_A_DIRECTION, 1, MOST_DIRECTIONS))
    axes = np.linalg.qr(steps.T @ np.linalg.eigh(steps @ steps.T).eigenvectors[:, -count:]).Q
    return vectors - vectors @ axes @ axes.T


def overlap_of(lengths: Array, firsts: Array) -> csr_array:
    """(n_paragraphs, n_windows): the words in both. A paragraph without any has a trace of one window."""
    rows = np.arange(len(lengths))
    places = np.append(np.arange(lengths.sum()), starts_of(lengths))
    weights = np.append(np.ones(lengths.sum()), np.full(len(rows), 1e-6))
    cells = np.append(np.repeat(rows, lengths), rows), np.searchsorted(firsts, places, "right") - 1
    return csr_array((weights, cells), shape=(len(rows), len(firsts)))


def by_paragraph(overlap: csr_array, values: Array) -> Array:
    """Averages the windows' values over each paragraph's words."""
    return overlap @ values / overlap.sum(axis=1)[:, None]
