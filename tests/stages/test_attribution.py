"""Lineups against authors summed without the text's work, and the rows that come of them."""

from collections import defaultdict
from functools import reduce

import numpy as np
import pyarrow as pa
import pytest

from stylo_spark.methods.features.tally import take
from stylo_spark.methods.style.limits import Ratios
from stylo_spark.stages.attribution.attribute import attribute
from stylo_spark.stages.attribution.lineup import lineups
from tests.stages.staging import two_authors_a_file


class Tables:
    """Keeps what a stage writes."""

    def __init__(self):
        self._parts = defaultdict(list)

    def write(self, name, _part, rows):
        self._parts[name] += pa.table(rows).to_pylist()

    def rows(self):
        return {name: sorted(rows, key=repr) for name, rows in self._parts.items()}


def answers(staged, partitions=1):
    question = staged.question(["whitened", "kld-words", "cosine-delta"], partitions, tables := Tables())
    scores = attribute(staged.engine, question, staged.catalog.everything)
    return tables.rows() | {"metrics": scores.table(staged.catalog.authors.to_pylist()).to_pylist()}


@pytest.fixture(scope="module")
def answered(staged):
    return answers(staged)


@pytest.mark.parametrize(("whole", "several_files"), [(True, True), (False, False)])
def test_the_ratios_are_those_of_authors_summed_without_the_work(staged, monkeypatch, whole, several_files):
    if several_files:
        two_authors_a_file(monkeypatch)
    catalog, owned, seen = staged.catalog, staged.question().owned.value, []
    features = catalog.features(catalog.everything, catalog.fitted.grams().compared)
    for texts, lineup in lineups(catalog, owned, catalog.everything, features, whole):
        ratios = reduce(Ratios.beside, (file.ratios for file in lineup.files()))
        for row, text in enumerate(texts):
            author = np.where(catalog.work == catalog.work[text], -1, catalog.author)
            left, place = np.unique(np.append(-1, author), return_inverse=True)
            sums = {family: tally.sum_by(place[1:] - 1, len(left) - 1) for family, tally in features.items()}
            expected = catalog.fitted.style(int(catalog.fold[text])).compare(
                take(features, texts[[row]]), sums
            )
            found, gone = ratios.at((row, left[1:])), np.setdiff1d(range(6), left)
            np.testing.assert_allclose(found.scores, expected.scores[0], atol=1e-3)
            np.testing.assert_allclose(found.log10(), expected.log10()[0], atol=5e-3)
            assert np.isneginf(ratios.scores[row, gone]).all()
            assert np.isnan(ratios.log10()[row, gone]).all()
            seen.append(text)
    assert sorted(seen) == list(catalog.everything)


def test_every_text_has_one_verdict_and_none_is_wrong(staged, answered):
    verdicts = {row["doc_id"]: row for row in answered["verdicts"]}
    assert len(answered["verdicts"]) == len(verdicts) == len(staged.ids)
    for name, row in verdicts.items():
        writer = name.removeprefix("questioned/").replace("-", "/").split("/")[0]
        # Ford has no other work, and these two have none at all.
        if writer in ("Ford", "Gray", "Hale"):
            assert row["author"] is None and row["best_author"] != writer
        else:
            assert row["best_author"] == writer and row["probability"] > 0.5
    accuracy = [
        row["value"]
        for row in answered["metrics"]
        if (row["method"], row["metric"]) == ("whitened", "accuracy")
    ]
    assert set(accuracy) == {1}


def test_the_answers_are_the_same_when_the_authors_are_in_several_files(staged, answered, monkeypatch):
    two_authors_a_file(monkeypatch)
    assert answers(staged, partitions=4) == answered


def test_the_answers_are_the_same_in_lineups_of_any_size(staged, answered, monkeypatch):
    monkeypatch.setattr("stylo_spark.stages.attribution.attribute.texts_at_once", lambda authors: 1)
    assert answers(staged) == answered
