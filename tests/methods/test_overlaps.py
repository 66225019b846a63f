import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.dedup.overlaps import (
    LONGEST_GAP,
    WINDOW,
    hidden_copies,
    links,
    merged_ranges,
    occurrences,
    overlaps,
    ranges_by_text,
    size_of,
    with_hidden_copies,
)
from stylo_spark.dedup.works import join_works
from stylo_spark.kernels.shingles import SAMPLE
from stylo_spark.markers.counting import Counter
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.settings import LeakSettings
from tests.corpora import prose
from tests.kernels.inputs import randoms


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
def test_a_long_passage_and_a_short_quotation_are_found_in_place(seed):
    preface, quotation = words(f"p{seed}", 400), words(f"q{seed}", 40)
    one = words(1, 1000) + preface + words(2, 1000) + quotation + words(5, 300)
    other = quotation + words(3, 2000) + preface + words(4, 500)
    ranges = ranges_by_text(found(one, other).passages)
    np.testing.assert_allclose([ranges[0][0], ranges[1][1]], [[1000, 1400], [2040, 2440]], atol=LONGEST_GAP)
    np.testing.assert_allclose([ranges[0][1], ranges[1][0]], [[2400, 2440], [0, 40]], atol=20)


def test_most_runs_of_25_words_are_found_and_stock_phrases_are_not():
    def shares(run):
        return (
            len(found(words(1, 100) + run + words(2, 100), words(3, 50) + run + words(4, 100)).passages) > 0
        )

    assert np.mean([shares(words(f"run {n}", 25)) for n in range(60)]) > 0.75
    assert not any(shares(words(f"phrase {n}", 10)) for n in range(60))


def test_phrases_that_two_texts_have_in_another_order_are_no_passage():
    phrases = [words(f"phrase {n}", 9) for n in range(12)]
    one, other = ([word for phrase in each for word in phrase] for each in (phrases, phrases[::-1]))
    assert not len(found(one + words(1, 500), other + words(2, 500)).passages)


@pytest.mark.parametrize("seed", range(4))
def test_a_licence_in_every_text_costs_links_in_proportion_to_the_texts(seed):
    licence = words(f"licence {seed}", 500)
    texts = [words(n, 600 + n) + licence for n in range(200)]
    texts.append(texts[50][25:])
    made, lengths = linked(texts)
    result = with_hidden_copies(overlaps(made, lengths, LeakSettings()), lengths, LeakSettings())
    assert len(made) < len(texts) * (WINDOW + 1) * 500 / SAMPLE * 1.6
    assert set(result.passages[:, 0]) == set(range(201))
    assert result.copies.tolist() == [[50, 200]]


@given(randoms, st.sampled_from([0.5, 0.8, 1]))
def test_hidden_copies_are_those_that_trying_every_partner_finds(random, share):
    pairs, starts = (
        random.permuted(np.tile(np.arange(6), (25, 1)), axis=1)[:, :2],
        random.integers(90, size=25),
    )
    rows = np.column_stack([pairs, starts, (starts + random.integers(1, 60, 25)).clip(max=100)])
    rows = np.vstack([rows, rows[3:, [1, 0, 2, 3]]])

    def ranges(text, other):
        return [(start, stop) for *pair, start, stop in rows.tolist() if pair == [text, other]]

    def size(some):
        return size_of(merged_ranges(some))

    expected = set()
    for text, other in rows[:, :2].tolist():
        found = ranges(text, other)
        for third in range(6):
            ours, theirs = ranges(third, text), ranges(third, other)
            if theirs and size(ours + theirs) - size(theirs) <= (1 - share) * size(ours):
                found += ranges(text, third)
        if size(found) >= share * 100:
            expected.add((min(text, other), max(text, other)))
    copies = hidden_copies(rows, np.arange(6), np.full(6, 100), LeakSettings(copy_share=share))
    assert set(map(tuple, copies.tolist())) == expected


def test_unrelated_and_tiny_texts_share_nothing():
    assert not any(map(len, found(words(1, 4000), words(2, 4000), ["one"], [])))


def test_copies_join_works_but_a_story_does_not_join_its_two_collections():
    # 0 is a story in collections 1 and 2; 3 is another edition of 2; 4 and 5 are volumes of one work.
    lengths, labelled_work = np.array([60, 1000, 2000, 1900, 500, 600]), np.array([0, 1, 2, 3, 4, 4])
    works = join_works(labelled_work, np.array([[0, 1], [0, 2], [2, 3]]), lengths, np.ones(6, bool))
    assert works.work.tolist() == [0, 1, 0, 0, 4, 4]
    assert works.original.tolist() == [2, NOBODY, NOBODY, 2, NOBODY, NOBODY]
    assert works.chief.tolist() == [2, 1, 2, 2, 5, 5]
