import os
import tarfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import stylo_spark
from stylo_spark import InputError, StyloError
from stylo_spark.cli import main
from stylo_spark.methods.distances.registry import METHODS
from stylo_spark.methods.distances.trees import newick, ward_d
from stylo_spark.saved import exports
from stylo_spark.store import files
from tests import reference
from tests.corpora import SMALL_SETTINGS, library, prose, rows, write
from tests.newick import branches

FORMULA = '=1+1, "it\'s" (b).txt'
TEXTS = library(("Ames", "Brook", "Cole"), 3) | {"questioned/a.txt": prose("Ames", "q")}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    corpus = write(folder / "corpus", TEXTS | {FORMULA: prose("Cole", "q")})
    stylo_spark.run(corpus, folder / "out", settings=SMALL_SETTINGS | {"delta.burrows_words": 80})
    return folder / "out"


def table(out, what, folder, method=None):
    return pd.read_csv(
        stylo_spark.export(out, what, folder / "table.csv", method, verbatim=True), index_col="doc_id"
    )


def assert_stored(distances, out, method, **tolerance):
    """The run's neighbours have these distances, as the mean of the two directions."""
    found = rows(out, f"SELECT doc_id, neighbour_id, distance FROM neighbours WHERE method = '{method}'")
    stored = {(one, other): distance for one, other, distance in found}
    mutual = {pair: (stored[pair] + stored[pair[::-1]]) / 2 for pair in stored if pair[::-1] in stored}
    assert mutual and {pair: distances.at[pair] for pair in mutual} == pytest.approx(mutual, **tolerance)


def between(scores, metric):
    return pd.DataFrame(cdist(scores, scores, metric), scores.index, scores.index)


def test_the_frequencies_are_the_texts_and_reproduce_both_deltas(out, tmp_path, caplog):
    frequencies, words = table(out, "frequencies", tmp_path), reference.words(TEXTS["Ames/0.txt"])
    assert frequencies.shape == (11, 200)
    assert list(frequencies.loc["Ames/0.txt"]) == pytest.approx(
        [words.count(w) / len(words) for w in frequencies]
    )
    scores = (frequencies - frequencies.mean()) / frequencies.std()
    assert_stored(between(scores.iloc[:, :80], "cityblock") / 80, out, "burrows", rel=1e-3)
    assert_stored(between(scores, "cosine"), out, "cosine-delta", rel=1e-3)
    assert table(out, "frequencies", tmp_path, "burrows").equals(frequencies.iloc[:, :80])
    assert "export zscores" not in caplog.text


@pytest.mark.parametrize("method", METHODS)
def test_the_distances_are_the_runs_own_made_symmetric(out, tmp_path, method, caplog):
    distances = table(out, "distances", tmp_path, method)
    assert distances.equals(distances.T.rename_axis("doc_id")) and not np.diag(distances).any()
    assert_stored(distances, out, method, rel=1e-5)
    assert ("fitted to these texts" in caplog.text) == (method == "whitened")


def test_the_tree_and_the_network_follow_from_the_distances(out, tmp_path):
    distances = table(out, "distances", tmp_path, "burrows")
    tree = branches(Path(stylo_spark.export(out, "tree", tmp_path / "tree.nwk", "burrows")).read_text())
    assert tree.keys() == branches(newick(ward_d(distances.to_numpy()), list(distances), True)).keys()
    assert frozenset({FORMULA, "Cole/0.txt", "Cole/1.txt", "Cole/2.txt"}) in tree

    weights = Counter()
    for text in distances:
        for other, weight in zip(distances[text].nsmallest(4).index[1:], (3, 2, 1), strict=True):
            weights[frozenset({text, other})] += weight
    edges = pd.read_csv(stylo_spark.export(out, "network", tmp_path / "edges.csv", "burrows", verbatim=True))
    assert {frozenset({e.Source, e.Target}): e.Weight for e in edges.itertuples()} == weights
    assert len(edges) == len(weights) and set(edges.Type) == {"Undirected"}


def test_the_command_prints_the_path_and_no_name_is_a_formula(out, tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["export", str(out), "distances", "--to", str(to := tmp_path / "new/d.csv")])
    printed = capsys.readouterr()
    assert printed.out == f"{to}\n" and "by cosine-delta" in printed.err and "--verbatim" in printed.err
    distances = pd.read_csv(to, index_col="doc_id")
    assert distances.index[0] == distances.columns[0] == f"'{FORMULA}"


def test_on_s3_and_with_a_copy_the_zscores_reproduce_delta(first, s3, tmp_path, caplog):
    url = stylo_spark.export(first.out, "frequencies", f"{s3.bucket()}/f.csv")
    assert files.read(url).startswith(b'"doc_id",') and "export zscores" in caplog.text
    scores = table(first.out, "zscores", tmp_path, "burrows")
    assert_stored(between(scores, "cityblock") / scores.shape[1], first.out, "burrows", abs=1e-6)


@pytest.mark.parametrize("version", [1, 2])
def test_what_earlier_releases_stored_is_exported(tmp_path, version):
    with tarfile.open(Path(__file__).parents[1] / f"released/format-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    out = tmp_path / "out"
    scores = table(out, "zscores", tmp_path, "cosine-delta")
    assert_stored(between(scores, "cosine"), out, "cosine-delta", abs=1e-5)
    for method in METHODS.keys() - {"whitened"}:
        assert_stored(table(out, "distances", tmp_path, method), out, method, abs=1e-5)
    # That model is fitted again, so its distances are new.
    refitted = table(out, "distances", tmp_path, "whitened")
    assert np.isfinite(refitted.to_numpy()).all() and list(refitted.index) == list(scores.index)
    assert refitted["questioned/a.txt"].drop("questioned/a.txt").idxmin().startswith("Ames/")
    assert len(pd.read_csv(stylo_spark.export(out, "network", tmp_path / "edges.csv"))) > len(scores)


def test_refusals_say_what_to_do_and_touch_nothing(out, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "MOST_TEXTS", 10)
    (kept := tmp_path / "kept.csv").write_text("earlier")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to(out / "stylo-manifest.json")
    for arguments, message in (
        ((out, "distances", kept), "at most 10 texts, and this run has 11: export the network"),
        ((out, "tree", kept), "at most 10 texts"),
        ((out, "frequency", kept), "did you mean 'frequencies'"),
        ((out, "frequencies", kept, "kld-words"), "belong to cosine-delta and burrows"),
        ((out, "network", kept, "delta"), "unknown method"),
        ((out, "consensus", kept), "comes from `evaluate`"),
        ((tmp_path, "network", kept), "holds no result"),
        ((out, "network", tmp_path), "not an ordinary file"),
        ((out, "network", tmp_path / "pipe"), "not an ordinary file"),
        ((out, "network", "/dev/fd/99"), "not an ordinary file"),
        ((out, "network", kept / "below"), "a file stands where a folder is needed"),
        ((out, "network", tmp_path / "link"), "part of the stored result"),
        ((out, "network", out.parent / "corpus/Ames/0.txt"), "one of the run's inputs"),
    ):
        with pytest.raises(InputError, match=message):
            stylo_spark.export(*arguments)

    def fail(*_):
        raise StyloError("the store is down")

    monkeypatch.setattr(exports, "rate_moments", fail)  # after the first line
    with pytest.raises(StyloError, match="down"):
        stylo_spark.export(out, "frequencies", kept)
    assert kept.read_text() == "earlier" and len(list(tmp_path.iterdir())) == 3
