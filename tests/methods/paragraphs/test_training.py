from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from stylo_spark.markers.tagwords import tag_text
from stylo_spark.methods.paragraphs import contests
from stylo_spark.methods.paragraphs.rows import Paragraphs, keys_of, ngrams
from stylo_spark.methods.paragraphs.training import rows_within, solo_rows
from tests.methods.paragraphs.writers import passages_of, solo_of, write


def test_pairs_are_counted_within_paragraphs():
    paragraphs = ["a b a b", "b", "c a b"]
    passages = passages_of("\n\n".join(paragraphs))
    keys = keys_of(word for word, _ in passages.types)[passages.tokens]
    matrix = passages.count(*ngrams(keys, passages.rows, 2)).matrix
    for row, paragraph in enumerate(paragraphs):
        assert sorted(matrix[row].data) == sorted(Counter(pairwise(paragraph.split())).values())
    assert matrix.shape == (3, 3)


def test_a_text_without_line_ends_gives_many_examples_and_loses_no_word():
    text = tag_text(" ".join(write("Ann", 100, 0)))
    words = solo_rows([text], np.zeros(1, int), np.zeros(1, int)).passages.words
    assert words.sum() == len(text.word_spans)
    assert 150 < words.min() <= words.max() <= 400


def test_thinning_draws_on_every_work():
    solo = solo_of(["Ann", "Bob"], paragraphs=200).at_most(12_000)
    np.testing.assert_allclose(np.bincount(solo.author, solo.passages.words), 12_000, rtol=0.15)
    assert len(np.unique(solo.work)) == 8


def test_folds_by_document_keep_works_whole_and_random_folds_do_not():
    solo = solo_of(["Ann", "Bob"], works=6, paragraphs=10)
    _, by_document = contests.split(solo, True, 0)
    _, random = contests.split(solo, False, 0)
    assert len(set(zip(solo.work, by_document, strict=True))) == 12
    assert len(set(by_document)) == 10
    assert len(set(zip(solo.work, random, strict=True))) > 60
    assert set(np.bincount(random)) == {12}


def test_figures_are_pooled_over_the_folds():
    contest = contests.Contest("chain", 1, paired=True)
    folds = [
        contests.ContestResult(contest, np.array(counts)) for counts in ([[5, 1], [0, 0]], [[1, 1], [1, 3]])
    ]
    assert contests.summarise(folds) == pytest.approx(
        {"f": 2 / 3, "precision": 3 / 5, "recall": 3 / 4}
        | {"reference_f": 4 / 5, "reference_precision": 6 / 7, "reference_recall": 6 / 8}
    )


def test_a_row_is_within_ranges_that_hold_most_of_its_words():
    rows = Paragraphs.of([tag_text("\n\n".join(["word " * 10] * 4))] * 2)
    assert np.flatnonzero(rows_within(rows, {1: [(4, 24), (28, 32), (34, 38)]})).tolist() == [4, 5, 6, 7]
    assert np.flatnonzero(rows_within(rows, {0: [(5, 25)]})).tolist() == [1]
