"""Runs of paragraphs by none of the candidates."""

import numpy as np
import pytest

import stylo_spark
from tests.corpora import SMALL_SETTINGS, library, prose, rows, write

TURNS = {
    "both": ["Ames", "Brook"] * 3,
    "third": ["Ames", "Brook", "Ames", "Zed", "Brook", "Ames", "Brook"],
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outsiders")
    texts = library(("Ames", "Brook"), 4, 3000)
    for name, turns in TURNS.items():
        texts[f"questioned/{name}.txt"] = "\n".join(
            prose(each, (name, n), 3000) for n, each in enumerate(turns)
        )
    corpus = write(folder / "corpus", texts)
    return stylo_spark.coauthors(corpus, folder / "out", methods="chain", settings=SMALL_SETTINGS).out


@pytest.mark.parametrize("name", TURNS)
def test_each_word_goes_to_its_author_or_to_nobody(out, name):
    of_text = f"WHERE doc_id = 'questioned/{name}.txt'"
    given = rows(out, f"SELECT coalesce(author, 'Zed'), words FROM paragraphs {of_text} ORDER BY paragraph")
    assert (np.repeat(*zip(*given, strict=True)) == np.repeat(TURNS[name], 3000)).mean() > 0.95
    shares = rows(out, f"SELECT coalesce(author, 'Zed'), share, low, high FROM shares {of_text}")
    assert {author for author, *_ in shares} == set(TURNS[name])
    for author, share, low, high in shares:
        assert low <= share <= high and share == pytest.approx(
            TURNS[name].count(author) / len(TURNS[name]), abs=0.03
        )
    sums = rows(out, f"SELECT sum(probability) FROM paragraph_probabilities {of_text} GROUP BY paragraph")
    np.testing.assert_allclose(sums, 1)
