"""Verdicts on editions, few authors, short posts and borrowed references."""

import json
import re
from importlib.resources import files

import pytest

import stylo_spark
from stylo_spark import Attributor, InputError
from stylo_spark.markers.views import VIEWS
from stylo_spark.settings import Settings
from stylo_spark.stages.job import Job
from stylo_spark.stages.references import BUILT_IN, built_in
from tests.corpora import SMALL_SETTINGS, library, prose, rows, tables, write

OTHERS = [f"Writer {n}" for n in range(12)]


def run(corpus, out, settings=None, methods="whitened", **options):
    stylo_spark.run(corpus, out, methods=methods, settings=SMALL_SETTINGS | (settings or {}), **options)
    return out


def questioned(out, columns="best_author, author, split_part(reason, ':', 1)"):
    return rows(out, f"SELECT {columns} FROM verdicts WHERE known_author IS NULL ORDER BY doc_id")


def printed(text):
    """As Ames's printer would set it."""
    return re.sub(r"(\w+) (\w+) (\w+),? ", r"\1; [\2] \3! ", text)


def test_the_printer_does_not_decide(tmp_path):
    texts = {name: printed(text) if "Ames" in name else text for name, text in library().items()}
    texts["questioned/square.txt"] = square = printed(prose("Brook", "q"))
    corpus = write(tmp_path / "corpus", texts)
    out = run(corpus, tmp_path / "out")
    assert questioned(out) == [("Brook", "Brook", None)]
    models = Attributor(out)
    assert models.attribute(square) == models.attribute(square.translate(str.maketrans("[]", "()")))
    assert {view for (view,) in rows(out, "SELECT view FROM evidence")} == {
        "words",
        "characters",
        "frames",
        "marks",
    }

    run(corpus, out, {"markers.punctuation": False})
    assert questioned(out) == [("Brook", "Brook", None)]
    assert rows(out, "SELECT DISTINCT view FROM evidence ORDER BY 1") == [("characters",), ("words",)]


def test_excluded_words_count_for_nothing(tmp_path):
    texts = {
        name: text.replace(" the ", " Zyx ", 40 if "Ames" in name else 1) for name, text in library().items()
    }
    corpus, listed = (
        write(tmp_path / "corpus", texts),
        write(tmp_path, {"names.txt": "ZYX, the\n"}) / "names.txt",
    )
    shown = """SELECT EXISTS (FROM evidence WHERE marker LIKE '%zyx%'),
               EXISTS (FROM markers WHERE marker = 'the')"""
    assert rows(out := run(corpus, tmp_path / "out", methods=["whitened", "kld-words"]), shown) == [
        (True, True)
    ]
    assert rows(run(corpus, out, {"markers.exclude": listed}, ["whitened", "kld-words"]), shown) == [
        (False, False)
    ]


def test_one_author_gives_no_acceptance_and_no_accuracy(tmp_path):
    corpus = write(tmp_path / "corpus", library(["Ames"]) | {"questioned/b.txt": prose("Brook", 1)})
    stylo_spark.evaluate(
        corpus, out := tmp_path / "out", methods=["whitened", "kld-words"], settings=SMALL_SETTINGS
    )
    scored = "SELECT method, count(score), count(accepted), count(log10_lr) FROM verifications"
    assert rows(out, f"{scored} GROUP BY 1 ORDER BY 1") == [("kld-words", 6, 0, 0), ("whitened", 6, 0, 0)]
    assert rows(out, "SELECT DISTINCT task FROM metrics") == [("usage",)]


def test_a_works_short_texts_are_judged_together(tmp_path):
    known = [{"id": name, "author": name.split("/")[0], "text": text} for name, text in library().items()]
    posts = [
        {"id": f"{account} {n:02}", "work": account, "text": prose(author, f"post {n}", 40)}
        for account, author in (("@one", "Cole"), ("@two", "Nobody"))
        for n in range(40)
    ]
    again = [posts[0] | {"id": f"@one repeated {n}"} for n in range(3)]
    corpus = write(tmp_path, {"rows.jsonl": "\n".join(map(json.dumps, known + posts + again))}) / "rows.jsonl"
    out = run(corpus, tmp_path / "out")
    assert set(questioned(out, "split_part(reason, ':', 1)")) == {("too short",)}
    assert rows(out, "SELECT work, texts, words, doc_id, author FROM work_verdicts") == [
        ("@one", 43, 1600, "@one 00", "Cole"), ("@two", 40, 1600, "@two 00", None)
    ]  # fmt: skip
    whole = Attributor(out).attribute(" ".join(post["text"] for post in posts[40:]))
    assert rows(out, "SELECT best_author FROM work_verdicts WHERE work = '@two'") == [(whole.best_author,)]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    return run(write(folder / "corpus", library([*OTHERS, "Ames"], 4)), folder / "out")


def test_a_reference_lends_two_authors_the_rivals_that_they_lack(reference, tmp_path, caplog):
    asked = {f"questioned/{name}.txt": prose(name, "q") for name in ("Ames", "Brook", "Cole")}
    corpus = write(tmp_path / "corpus", library(["Ames", "Brook"]) | asked)
    caplog.set_level("INFO", "stylo_spark")
    out = run(corpus, tmp_path / "out")
    assert "The built-in reference is unlike this corpus" in caplog.text
    assert questioned(out)[:2] == [("Ames", None, "too few rivals"), ("Brook", None, "too few rivals")]

    # Ames is in the reference too, and must not be taken for his own rival.
    run(corpus, out, reference=reference)
    assert questioned(out, "author") == [("Ames",), ("Brook",), (None,)]
    assert rows(out, "SELECT DISTINCT author FROM candidates ORDER BY 1") == [("Ames",), ("Brook",)]
    new = Attributor(out).attribute(asked["questioned/Ames.txt"])
    assert questioned(out, "probability")[0] == (pytest.approx(new.probability),)
    before = tables(out, ["verdicts"])
    assert tables(run(corpus, out, reference=reference), ["verdicts"]) == before


def test_a_reference_in_another_language_is_not_used(reference, tmp_path, caplog):
    cipher = str.maketrans("aeiout", "uoaiek")
    corpus = write(tmp_path / "corpus", {name: text.translate(cipher) for name, text in library().items()})
    with_it = run(corpus, tmp_path / "with", reference=reference)
    assert "is unlike this corpus, and is not used" in caplog.text
    assert tables(with_it, ["verdicts"]) == tables(run(corpus, tmp_path / "without"), ["verdicts"])


def test_what_cannot_be_a_reference_is_refused(tmp_path):
    corpus = write(tmp_path / "corpus", library(words=300))
    with pytest.raises(InputError, match="holds no result"):
        run(corpus, tmp_path / "out", reference=tmp_path / "nothing")
    with pytest.raises(InputError, match="by 5 authors or more"):
        run(corpus, tmp_path / "other", reference=run(corpus, tmp_path / "out"))


def test_the_built_in_reference_is_small_has_every_view_and_can_be_turned_off():
    model = built_in().model
    assert len((files("stylo_spark.methods") / BUILT_IN).read_bytes()) < 15e6
    assert list(model.grams.views) == list(VIEWS) and model.is_tried
    assert set(model.grams.views["words"].names[:10]) > {"the", "and"}
    usual, without = (
        Job(None, None, None, Settings(models={"reference": name}), None) for name in (None, "none")
    )
    assert usual.reference is built_in() and without.reference is None
