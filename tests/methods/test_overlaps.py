import random

import numpy as np
import pytest

from stylo_spark.dedup.overlaps import (
    LONGEST_GAP,
    WINDOW,
    links,
    merged_ranges,
    occurrences,
    overlaps,
    with_hidden_copies,
)
from stylo_spark.dedup.works import join_works
from stylo_spark.markers.counting import Counter
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.settings import LeakSettings
from tests.corpora import prose


def words(seed, n):
    return prose("A", seed, n).split()


def linked(texts):
    counts = Counter(Lexicon(())).count([" ".join(text) for text in texts])
    return links(
        occurrences(counts.shingles, np.arange(len(texts)), np.arange(len(texts)), counts.words)
    ), counts.words


def found(*texts):
    return overlaps(*linked(texts), LeakSettings())


@pytest.mark.parametrize("seed", range(8))
def test_another_edition_and_a_collection_are_copies_but_half_is_not(seed):
    text, rng = words(seed, 3000), random.Random(seed)
    edition = [word if rng.random() > 0.03 else "misprint" for word in text]
    assert found(text, edition).copies.tolist() == [[0, 1]]
    assert found(words("x", 9000) + text + words("y", 4000), text).copies.tolist() == [[0, 1]]
    half = found(text, text[:1500] + words("z", 1500))
    assert not len(half.copies)
    assert merged_ranges([tuple(row) for row in half.passages[half.passages[:, 0] == 0, 2:]]) == (
        (pytest.approx(0, abs=100), pytest.approx(1500, abs=100)),
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_long_passage_is_found_in_place_and_a_quotation_is_not(seed):
    preface, quotation = words(f"p{seed}", 400), words(f"q{seed}", 80)
    one = words(1, 1000) + preface + words(2, 1000) + quotation
    other = quotation + words(3, 2000) + preface + words(4, 500)
    passages = found(one, other).passages
    assert passages[:, :2].tolist() == [[0, 1], [1, 0]]
    np.testing.assert_allclose(passages[:, 2:], [[1000, 1400], [2080, 2480]], atol=LONGEST_GAP)


@pytest.mark.parametrize("seed", range(4))
def test_a_licence_in_every_text_costs_links_in_proportion_to_the_texts(seed):
    licence = words(f"licence {seed}", 500)
    texts = [words(n, 600 + n) + licence for n in range(200)]
    texts.append(texts[50][25:])
    made, lengths = linked(texts)
    result = with_hidden_copies(overlaps(made, lengths, LeakSettings()), lengths, LeakSettings())
    assert len(made) < len(texts) * (WINDOW + 1) * 500 / 16 * 1.6
    assert set(result.passages[:, 0]) == set(range(201))
    assert result.copies.tolist() == [[50, 200]]


def test_unrelated_and_tiny_texts_share_nothing():
    assert not any(map(len, found(words(1, 4000), words(2, 4000), ["one"], [])))


def test_copies_join_works_but_a_story_does_not_join_its_two_collections():
    # 0 is a story in collections 1 and 2; 3 is another edition of 2; 4 and 5 are volumes of one work.
    lengths, labelled_work = np.array([60, 1000, 2000, 1900, 500, 600]), np.array([0, 1, 2, 3, 4, 4])
    works = join_works(labelled_work, np.array([[0, 1], [0, 2], [2, 3]]), lengths, np.ones(6, bool))
    assert works.work.tolist() == [0, 1, 0, 0, 4, 4]
    assert works.original.tolist() == [2, NOBODY, NOBODY, 2, NOBODY, NOBODY]
    assert works.chief.tolist() == [2, 1, 2, 2, 5, 5]
