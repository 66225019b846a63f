"""Tells a text that quotes another whole, as a reply does, from an edition of it."""

from collections.abc import Callable

import numpy as np

from stylo_spark.dedup.overlaps import Overlaps, among, merged_ranges, ranges_by_text, size_of
from stylo_spark.dedup.works import TRIVIAL_WORDS
from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.markers.counting import Cuts

# Beyond this length, an edition may add a tenth to a text, as an introduction or notes.
BOOK_WORDS, EDITORS_SHARE = 5000, 0.1
NEGLIGIBLE = 0.002  # So small a share of a text is not worth counting it again for.


def left_out(
    found: Overlaps, words: Rows, author: Rows, labelled_work: Rows, works_of: Callable[[np.ndarray], Rows]
) -> tuple[np.ndarray, dict[int, Cuts]]:
    """The pairs that are copies after all, and the ranges that texts quote or share with another work.

    `works_of` gives each text's work, given those pairs.
    """
    quoted = quotations(found, words, author, labelled_work)
    copies = found.copies[~among(found.copies, parted_copies(found, quoted))]
    return copies, cuts_of(found, quoted, works_of(copies), words)


def cuts_of(found: Overlaps, quoted: dict[int, Cuts], work: Rows, words: Rows) -> dict[int, Cuts]:
    """Gives the ranges of words that each text quotes, or shares with another work."""
    shared = ranges_by_text(found.passages[work[found.passages[:, 0]] != work[found.passages[:, 1]]])
    shared = {text: cuts for text, cuts in shared.items() if size_of(cuts) > NEGLIGIBLE * words[text]}
    return shared | {text: merged_ranges([*ranges, *shared.get(text, ())]) for text, ranges in quoted.items()}


def quotations(found: Overlaps, words: Rows, author: Rows, labelled_work: Rows) -> dict[int, Cuts]:
    """The ranges of words in which texts contain a whole text that may be someone else's."""
    outer, inner = found.copied[:, :2].T
    least = np.maximum(TRIVIAL_WORDS, EDITORS_SHARE * (words - BOOK_WORDS))
    # A label covers the whole of its text, unless another label says otherwise.
    foreign = (author[outer] == NOBODY) | ((author[inner] != NOBODY) & (author[inner] != author[outer]))
    quotes = foreign & (labelled_work[outer] != labelled_work[inner])
    quotes &= words[outer] - words[inner] >= least[outer]
    # What is made wholly of other texts has no words of its own to be judged on.
    return {
        text: cuts
        for text, cuts in ranges_by_text(found.copied[quotes]).items()
        if words[text] - size_of(cuts) >= least[text]
    }


def parted_copies(found: Overlaps, quoted: dict[int, Cuts]) -> np.ndarray:
    """The pairs of copies that have no words in common when these ranges are left out."""
    shared: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for text, other, start, stop in found.copied[np.isin(found.copied[:, 0], list(quoted))].tolist():
        shared.setdefault((text, other), []).append((start, stop))
    parted = [
        (text, other)
        for (text, other), ranges in shared.items()
        if size_of(merged_ranges([*ranges, *quoted[text]])) - size_of(quoted[text]) < TRIVIAL_WORDS
    ]
    return np.array(parted, np.int64).reshape(-1, 2)
