import shlex
import tomllib

import numpy as np
import pytest
from scipy.cluster.hierarchy import dendrogram as scipy_dendrogram
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csr_array
from scipy.stats import binomtest
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize, scale

from stylo_spark.configuration import read_settings
from stylo_spark.methods.distances.styles import style_coordinates
from stylo_spark.methods.features.tally import Tally
from stylo_spark.report import answers, checks, coauthors, styles, texts
from stylo_spark.report.trees import dendrogram
from stylo_spark.settings import Settings
from tests.report.outputs import MARKUP, PARAGRAPHS, SCRIPT, Page, attributed, coauthored, commit, essays


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    commit(out, essays())
    commit(out, coauthored(), "coauthors")
    return Page(out)


def page_of(out, tables, command="run", **options):
    commit(out, tables, command, **options)
    return Page(out)


def test_the_answers_come_first_in_plain_words(page):
    assert page.sections == ["answers", "text", "styles", "accuracy", "checks", "coauthors", "repeat"]
    for sentence in (
        f"Of 4 questioned texts, 2 are attributed: 1 to {SCRIPT} and 1 to Brontë. "
        "For the other 2, no author is named.",
        "24 texts of known authorship were treated as unknown.",
        "An author was named for 23 (96%). Of the 23 named, 1 (4%) got the wrong author.",
        f"In novel.txt, Brontë wrote about 70% of the words and {SCRIPT} about 30%.",
        "1 file could not be used",
    ):
        assert sentence in page.text("answers")
    assert not page.data["omissions"]


def test_an_author_with_one_work_is_not_in_the_matrix_but_is_a_stranger_in_the_curve(page):
    accuracy = page.data["accuracy"]
    cells = {(truth, guess): n for truth, guess, n in accuracy["confusion"]["cells"]}
    assert cells == {("Brontë", "Brontë"): 8, ("Brontë", SCRIPT): 1, (SCRIPT, SCRIPT): 7, (MARKUP, MARKUP): 8}
    assert [(each["n"], each["value"]) for each in accuracy["calibration"]] == [(25, 23 / 25)]


def test_the_calibration_curve_against_a_plain_count(tmp_path):
    random = np.random.default_rng(1)
    stated = np.append(random.random(299), 1)
    right = random.random(300) < stated
    rows = [(f"{n}.txt", "AB"[n % 2], "AB"[(n + (not right[n])) % 2], stated[n]) for n in range(300)]
    curve = page_of(tmp_path, attributed(rows)).data["accuracy"]["calibration"]
    assert len(curve) == 10
    for tenth, point in enumerate(curve):
        inside = np.minimum(stated * 10 // 1, 9) == tenth
        low, high = binomtest(int(right[inside].sum()), int(inside.sum())).proportion_ci(method="wilson")
        expected = {"stated": stated[inside].mean(), "value": right[inside].mean(), "n": inside.sum()}
        assert point == pytest.approx(expected | {"low": low, "high": high}, abs=1e-4)


def test_what_evaluate_adds_is_shown(tmp_path):
    tables = essays()
    tables["metrics"] += [
        {"task": "attribution-1000", "method": "whitened", "metric": "accuracy", "value": 0.5, "n": 40},
        {"task": "calibration", "method": "whitened", "metric": "0.9-1.0", "value": 0.75, "n": 8},
    ]
    accuracy = page_of(tmp_path, tables, "evaluate").data["accuracy"]
    assert [each["value"] for each in accuracy["methods"] if each["words"] == 1000] == [0.5]
    assert [(each["stated"], each["value"]) for each in accuracy["with_strangers"]] == [(0.95, 0.75)]


def test_the_dendrogram_is_the_one_scipy_draws():
    points = np.random.default_rng(2).normal(size=(40, 6))
    drawn = scipy_dendrogram(linkage(points / np.linalg.norm(points, axis=1)[:, None], "ward"), no_plot=True)
    expected = [
        ((x[0] - 5) / 10, y[0], (x[3] - 5) / 10, y[3], y[1])
        for x, y in zip(drawn["icoord"], drawn["dcoord"], strict=True)
    ]
    tree = dendrogram(points)
    assert tree["leaves"] == drawn["leaves"]
    links = [(*one, *other, height) for _, height, _, (one, other) in tree["forks"]]
    assert np.allclose(links, sorted(expected, key=lambda link: link[4]), atol=0.02)


def test_the_maps_shares_of_variance_count_the_axes_that_are_not_stored(tmp_path):
    counts = np.random.default_rng(3).poisson(20, (70, 90))
    tables = attributed([(f"{n}.txt", None, None, None) for n in range(70)])
    for row, point, spread in zip(
        tables["styles"], *style_coordinates(Tally(csr_array(counts), counts.sum(axis=1))), strict=True
    ):
        row |= {"coordinates": point.tolist(), "spread": spread}
    scores = normalize(scale(np.sqrt(counts / counts.sum(axis=1, keepdims=True))))
    expected = PCA().fit(scores).explained_variance_ratio_[:2]
    assert page_of(tmp_path, tables).data["styles"]["shares"] == pytest.approx(expected, rel=1e-3)


def test_paragraphs_are_cut_by_code_points(page):
    assert page.data["coauthors"]["texts"][0]["paragraphs"] == PARAGRAPHS


def test_the_settings_and_command_repeat_the_run(tmp_path):
    settings = read_settings(
        None, {"kld.mu": 1e-7, "methods": "whitened", "verdicts.authors": ['É "🙂" \\', "B"]}
    )
    assert settings != Settings()
    page = page_of(tmp_path, essays(), settings=settings, corpus="/books/it's $(mine)")
    line, toml = (block.text for block in page.tree.xpath("//section[@id='repeat']//pre"))
    assert read_settings(None, tomllib.loads(toml)) == settings
    assert shlex.split(line)[:3] == ["stylo-spark", "run", "/books/it's $(mine)"]
    assert "numpy " + np.__version__ in page.text("repeat")


def test_without_verdicts_the_nearest_authors_are_not_passed_off_as_such(tmp_path):
    page = page_of(tmp_path, essays(methods=("kld-tags", "kld-words")))
    assert "nearest in style to these authors: 2 to Brontë" in page.text("answers")
    assert "These are not verdicts. The method used, kld-words," in page.text("answers")
    assert sum(n for *_, n in page.data["accuracy"]["confusion"]["cells"]) == 24
    assert "styles" not in page.sections


def test_samples_keep_what_matters_and_are_owned_up_to(tmp_path, monkeypatch):
    monkeypatch.setattr(answers, "ANSWERS", 2)
    monkeypatch.setattr(checks, "ROWS", 3)
    monkeypatch.setattr(styles, "TEXTS", 3)
    for name, most in (("TEXTS", 8), ("QUESTIONED", 2), ("SUSPECT", 1)):
        monkeypatch.setattr(texts, name, most)
    tables = essays()
    tables["rejects"] += [{"source": f"/a/{n}", "reason": "empty", "detail": "-"} for n in range(9)]
    page = page_of(tmp_path, tables)
    detailed = {text["id"] for text in page.data["details"]["texts"]}
    assert len(detailed) == 8
    assert detailed >= {"q10.txt", "q2.txt", "known/suspect.txt", *page.data["styles"]["ids"]}
    assert [row[0] for row in page.data["answers"]["rows"]] == ["q10.txt", "q2.txt"]
    assert {reason for _, reason, _ in page.data["checks"]["rejects"]["rows"]} == {"empty", "scanned"}
    assert "Of 4 questioned texts" in page.text("answers")
    for sentence in ("Questioned texts: 2 of 4", "Texts in detail: 8 of 29", "Files not read: 3 of 10"):
        assert sentence in page.text("repeat")


def test_a_large_matrix_shows_the_authors_most_often_mistaken(tmp_path):
    rows = [(f"{n}.txt", f"A{n // 2}", f"A{n // 2}", 0.9) for n in range(140)]
    rows += [("x.txt", "A69", "A68", 0.5), ("y.txt", "A68", "A9", 0.5)]
    confusion = page_of(tmp_path, attributed(rows)).data["accuracy"]["confusion"]
    assert "30 of 70" in confusion["note"]
    assert [cell for cell in confusion["cells"] if cell[0] != cell[1]] == [
        ["A68", None, 1],
        ["A69", "A68", 1],
    ]


def test_long_coauthored_texts_are_abridged(tmp_path, monkeypatch):
    monkeypatch.setattr(coauthors, "PARAGRAPHS", 7)
    monkeypatch.setattr(coauthors, "CHARACTERS", 1600)
    page = page_of(tmp_path / "many", coauthored("abc", ["word " * 100] * 3), "coauthors")
    assert [len(text["paragraphs"][0]) for text in page.data["coauthors"]["texts"]] == [500, 61]
    assert "in detail: 2 of 3" in page.text("repeat") and "in full: 1 of 2" in page.text("repeat")
    page = page_of(tmp_path / "one", coauthored("a", ["word"] * 9), "coauthors")
    assert len(page.data["coauthors"]["texts"][0]["paragraphs"]) == 7
    assert "Paragraphs of a: 7 of 9" in page.text("repeat")


def test_long_names_do_not_take_the_page_past_ten_megabytes(tmp_path):
    rows = [(f"{n}{'長' * 1500}", None if n > 3 else "AB"[n % 2], "A", 0.9) for n in range(400)]
    page = page_of(tmp_path, attributed(rows))
    assert 5_000_000 < len(page.bytes) < 10_000_000
    assert "of 400 are shown" in page.text("repeat")


def test_the_markers_are_never_read(tmp_path):
    result = commit(tmp_path, essays() | {"markers": [{"doc_id": "q2.txt"}]})
    with open(result.parts["markers"][0], "r+b") as file:
        file.write(b"PAR1" + b"\xff" * 60)
    assert Page(tmp_path).data["answers"]["total"] == 4
