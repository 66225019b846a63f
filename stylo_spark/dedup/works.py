"""Which texts are one work: those labelled so, and copies of each other."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stylo_spark.kernels.compiled import NOBODY, Rows

TRIVIAL_WORDS = 50  # Texts under this, such as "Many thanks.", are the same by chance or by convention.


class Works(NamedTuple):
    work: Rows  # each text's work, as the number of the work's first text
    original: Rows  # the text that each is a copy of, or NOBODY
    chief: Rows  # the longest text of each text's work, which gives the work its name


def first_with_same(keys: np.ndarray) -> NDArray[np.int64]:
    """For each key, the index at which it first occurs."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def labelled_works(titles: pa.ChunkedArray, author: Rows) -> Rows:
    """Groups texts by title and author. A questioned text joins a title that only one author has."""
    title = pc.index_in(titles, titles.drop_null().unique()).fill_null(NOBODY).to_numpy()
    lowest, highest = np.full(title.max() + 2, len(author)), np.full(title.max() + 2, NOBODY)
    np.minimum.at(lowest, title[author != NOBODY], author[author != NOBODY])
    np.maximum.at(highest, title, author)
    owner = np.where((author == NOBODY) & (lowest == highest)[title], highest[title], author)
    keys = title.astype(np.int64) << 32 | (owner + 1)
    return first_with_same(np.where(title == NOBODY, -1 - np.arange(len(title)), keys))


def join_works(
    labelled_work: Rows, copies: NDArray[np.int64], words: Rows, has_author: NDArray[np.bool_]
) -> Works:
    """Joins copies, (n, 2) pairs, into works. `labelled_work` is the first text with the same label."""
    n, copies = len(words), copies[(words[copies] >= TRIVIAL_WORDS).all(axis=1)]
    by_standing = np.lexsort((~has_author, -words))
    standing = np.argsort(by_standing)
    lesser, greater = by_standing[standing[copies].max(axis=1)], by_standing[standing[copies].min(axis=1)]
    best = np.arange(n)
    np.minimum.at(best, standing[lesser], standing[greater])
    original = np.where(best[standing] < standing, by_standing[best[standing]], NOBODY)

    # A story that two collections print joins one of them. It does not make the collections one work.
    joins = (original[lesser] == greater) | (2 * words[lesser] >= words[greater])
    ends = np.append(np.arange(n), lesser[joins]), np.append(labelled_work, greater[joins])
    graph = coo_array((np.ones(len(ends[0])), ends), shape=(n, n))
    _, component = connected_components(graph, directed=False)
    chief = by_standing[first_with_same(component[by_standing])][standing]
    return Works(first_with_same(component), original, chief)


def repeats(twin: Rows, copies: NDArray[np.int64], words: Rows, author: Rows) -> NDArray[np.bool_]:
    """Which texts add nothing to a text that is longer or earlier, and has the same author or also none."""
    repeat = first_with_same(twin.astype(np.int64) << 32 | (author + 1)) != np.arange(len(twin))
    first, second = np.sort(copies[author[copies[:, 0]] == author[copies[:, 1]]], axis=1).T
    repeat[np.where(words[first] < words[second], first, second)] = True
    return repeat
