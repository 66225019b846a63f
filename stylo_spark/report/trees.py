"""Trees, laid out for the page.

`leaves` gives the text in each row of the figure. Each of `forks` is its row, its height, its support
if it has any, and the row and height of each of its children.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stylo_spark.methods.distances.trees import Fork, ward
from stylo_spark.methods.features.products import unit
from stylo_spark.report.reader import Json


def dendrogram(points: NDArray[np.float64]) -> Json:
    """Ward's clustering of the points' directions."""
    from scipy.spatial.distance import pdist

    return laid_out(ward(pdist(unit(points))), len(points))


def laid_out(forks: Sequence[Fork], n_leaves: int) -> Json:
    """Orders a tree's leaves, and places its forks for drawing."""
    leaves, pending = [], [n_leaves + len(forks) - 1]
    while pending:
        if (node := pending.pop()) < n_leaves:
            leaves.append(node)
        else:
            pending += reversed(forks[node - n_leaves].children)
    places, drawn = [(float(row), 0.0) for row in np.argsort(leaves)], []
    for fork in forks:
        children = [places[child] for child in fork.children]
        places.append((round((children[0][0] + children[-1][0]) / 2, 2), round(fork.height, 4)))
        drawn.append((*places[-1], fork.support, children))
    return {"leaves": leaves, "forks": drawn}
