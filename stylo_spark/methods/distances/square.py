"""The distance between every two of a few thousand texts."""

import numpy as np

from stylo_spark.kernels.compiled import F64, Rows
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.distances.method import Method
from stylo_spark.methods.features.tally import Features, take
from stylo_spark.methods.search.pairs import all_pairs


def square_distances(method: Method, texts: Features, folds: Rows) -> F64:
    """Gives all distances, each the mean of two directions, which relative entropy and folds make differ."""
    if not method.folded:
        folds = np.zeros_like(folds)
    distances = np.empty((len(folds), len(folds)))
    for rows in groups(folds):
        fold = int(folds[rows[0]])
        queries = method.queries(take(texts, rows), fold)
        distances[rows] = all_pairs(queries, method.targets(texts, fold), by_target=True).T
    distances += distances.T
    distances /= 2
    np.fill_diagonal(distances, 0)
    return distances.clip(0, out=distances)
