"""The solo texts as training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from stylo_spark.markers.counting import Cuts
from stylo_spark.markers.tagwords import Tagged
from stylo_spark.methods.paragraphs.rows import Array, Paragraphs, Solo

# Longer paragraphs are cut, so that a text that has lost its line ends still gives many examples.
LONGEST_EXAMPLE = 400
FEWEST_EXAMPLES = 6


def solo_rows(texts: Sequence[Tagged], authors: Array, works: Array, window: int | None = None) -> Solo:
    """Cuts the solo texts into training rows. `authors` and `works` have a number for each text."""
    totals = np.bincount(authors, [len(text.word_spans) for text in texts])
    longest = np.clip(totals // FEWEST_EXAMPLES, 1, LONGEST_EXAMPLE).astype(int)
    passages = Paragraphs.of([_cut(text, window, longest[a]) for text, a in zip(texts, authors, strict=True)])
    return Solo(passages, authors[passages.text], works[passages.text]).select(passages.words > 0)


def _cut(text: Tagged, window: int | None, longest: int) -> Tagged:
    spans = text.spans(window)
    first_words = np.searchsorted(text.word_spans[:, 0], spans[:, 0])
    lengths = np.diff(first_words, append=len(text.word_spans))
    starts = [spans[:, 0]]
    for first, length in zip(first_words[lengths > longest], lengths[lengths > longest], strict=True):
        pieces = -(-2 * length // longest) if longest > 1 else length
        starts.append(text.word_spans[first + np.arange(1, pieces) * length // pieces, 0])
    edges = np.unique(np.concatenate(starts))
    return replace(text, paragraph_spans=np.column_stack([edges, np.append(edges[1:], spans[-1, 1])]))


def rows_within(solo: Paragraphs, ranges: Mapping[int, Cuts]) -> Array:
    """Marks the rows that have most of their words in these ranges of each text's words."""
    inside = np.zeros(len(solo))
    for text, cuts in ranges.items():
        rows = np.flatnonzero(solo.text == text)
        ends = np.cumsum(solo.words[rows])
        for start, stop in cuts:
            inside[rows] += (np.minimum(ends, stop) - np.maximum(ends - solo.words[rows], start)).clip(0)
    return 2 * inside > solo.words
