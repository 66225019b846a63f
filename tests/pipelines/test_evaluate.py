from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import stylo_spark
from stylo_spark.methods.distances.trees import consensus, newick, stored_tree, ward_d
from tests.corpora import library, prose, rows, write
from tests.newick import as_stored

# Cole has two texts in others' manner, so that some answers are wrong.
TEXTS = library(texts=4, words=1200) | {
    "Cole/x.txt": prose("Ames", "x", 11_000),
    "Cole/y.txt": prose("Dunn", "y", 900),
}


def test_the_stored_experiments_follow_from_the_tables(job, tmp_path, capsys):
    out = tmp_path / "out"
    # Little smoothing: made-up authors are so far from Brown that small models would accept nothing.
    assert job(write(tmp_path / "corpus", TEXTS), out, "--set", "kld.mu=10", command="evaluate") == 0
    printed = capsys.readouterr().out
    for title in (
        "Table 1.",
        "Table 2.",
        "Votes",
        "Table 3.",
        "false matches",
        "10,000 words",
        "Calibration",
        "declined",
    ):
        assert title in printed

    def stored(task, metric, author="IS NULL"):
        return rows(
            out,
            "SELECT value, n FROM metrics "
            f"WHERE (task, method, metric) = ('{task}', 'kld-words', '{metric}') AND author {author}",
        )[0]

    def worked(value, table, where="true"):
        sql = (
            f"SELECT avg(({value})::INT), count(*) FROM {table} t JOIN documents d USING (doc_id) "
            f"WHERE method = 'kld-words' AND {where}"
        )
        return pytest.approx(rows(out, sql)[0])

    assert stored("attribution", "accuracy") == worked("t.author = d.author", "candidates", "rank = 1")
    assert stored("one-class", "hits") == worked("accepted", "verifications", "t.author = d.author")
    assert stored("votes", "accuracy") == worked("t.author IS NOT DISTINCT FROM d.author", "votes")
    assert stored("search", "p_at_5", "= 'Cole'") == worked(
        "neighbour_author = 'Cole'", "neighbours", "rank <= 5 AND author = 'Cole'"
    )
    assert stored("search", "p_at_5", "= 'Ames'")[1] == 4 * 3
    rejections = rows(
        out, "SELECT 1 - sum(accepted) / sum(n), sum(n) FROM false_matches WHERE method = 'kld-words'"
    )[0]
    assert stored("one-class", "rejections") == pytest.approx(rejections)
    assert rejections[1] == 18 * 3
    cole_as_dunn = "accepted AND method = 'kld-words' AND author = 'Dunn' AND doc_id LIKE 'Cole%'"
    ((matches,),) = rows(out, f"SELECT count(*) FROM verifications WHERE {cole_as_dunn}")
    assert matches > 0
    assert ("kld-words", "Dunn", "Cole", matches, 6) in rows(out, "FROM false_matches")
    shares = (
        "SELECT sum(count) FILTER (marker = 'the') / sum(count) s FROM markers "
        "WHERE family = 'words' AND doc_id LIKE 'Cole%' GROUP BY doc_id"
    )
    assert stored("usage", "the", "= 'Cole'") == pytest.approx(
        rows(out, f"SELECT avg(s), count(*) FROM ({shares})")[0]
    )
    assert (stored("attribution-1000", "accuracy")[1], stored("attribution-10000", "accuracy")) == (
        17,
        (0, 1),
    )

    assert job(tmp_path / "corpus", out, "--method", "kld-words") == 0
    assert stored("attribution-1000", "accuracy")[1] == 17
    assert rows(out, "SELECT command, texts_counted FROM runs ORDER BY finished_at") == [
        ("evaluate", 18),
        ("run", 0),
    ]


def test_no_labels_is_an_error(job, tmp_path, capsys):
    assert job(write(tmp_path / "corpus", {"a.txt": "one two"}), tmp_path / "out", command="evaluate") == 2
    assert "nothing to evaluate" in capsys.readouterr().err


def test_other_settings_and_their_consensus_follow_from_the_frequencies(job, tmp_path, capsys, reports):
    # Short texts, so that culling bites and the settings disagree.
    texts = library(("Ames", "Brook", "Cole"), 3, 250)
    asked = {f"questioned/{n}.txt": prose(f"Stranger {n}", n, 250) for n in range(4)}
    corpus, out = write(tmp_path / "corpus", texts | asked), tmp_path / "out"
    options = ["--method", "whitened", "--method", "burrows", "--method", "kld-words"]
    assert job(corpus, out, *options, "--authors", "Ames,Cole", command="evaluate") == 0
    assert "most often nearest" in capsys.readouterr().out
    assert b'id="consensus-figure"' in (out / "report.html").read_bytes()
    unvaried = "SELECT method, doc_id, author FROM {} AND method != 'burrows' ORDER BY ALL"
    assert rows(out, unvaried.format("robustness WHERE words IS NULL")) == rows(
        out, unvaried.format("candidates WHERE rank = 1 AND doc_id LIKE 'q%'")
    )

    rates = pd.read_csv(stylo_spark.export(out, "frequencies", tmp_path / "f.csv"), index_col="doc_id")
    trees, settings = [], "SELECT DISTINCT words, culling, accuracy FROM robustness WHERE method = 'burrows'"
    assert {culling for _, culling, _ in rows(out, settings)} >= {0, 0.4}
    for words, culling, accuracy in rows(out, settings):
        kept = rates.loc[:, (rates > 0).mean() >= culling].iloc[:, :words]

        def nearest(text, kept=kept):
            others = kept.drop(text)  # the texts are of one length, so a mean of rates is a sum of counts
            models = others.groupby(lambda name: name.split("/")[0]).mean().loc[["Ames", "Cole"]]
            return ((models - kept.loc[text]).abs() / kept.std()).sum(axis=1).idxmin()

        found = f"SELECT doc_id, author FROM robustness WHERE words = {words} AND culling = {culling}"
        assert dict(rows(out, found)) == {text: nearest(text) for text in asked}
        assert accuracy == np.mean([text.startswith(nearest(text)) for text in texts if "Brook" not in text])
        trees.append(ward_d(cdist(kept / kept.std(), kept / kept.std(), "cityblock")))
    expected = newick(*stored_tree(as_stored(consensus(trees, list(rates.index)))), lengths=False)
    assert Path(stylo_spark.export(out, "consensus", tmp_path / "c.nwk")).read_text() == expected
