"""An owner's questions of a whole archive: wrong labels, second names, and pools."""

import json

import pytest

import stylo_spark
from stylo_spark.cli.summary import summarise
from stylo_spark.stages.fit import authors
from tests.corpora import SMALL_SETTINGS, prose, rows

NAMES = [f"s{n:02}" for n in range(24)]


def archive():
    """Two classes. s00 has a second name, s01 bought an essay, and two others handed in the same ones."""
    texts = [
        {"id": f"{name}/{n}", "author": name, "pool": f"Class {place % 2}", "text": prose(name, n, 500)}
        for place, name in enumerate(NAMES)
        for n in range(5)
    ]
    texts += [{"id": f"alias/{n}", "author": "alias", "text": prose("s00", 9 + n, 500)} for n in range(3)]
    texts += [
        {"id": f"{name}/{n}", "author": name, "text": prose(name if n < 2 else "mill", n, 500)}
        for name in ("copier", "lender")
        for n in range(5)
    ]
    texts.append({"id": "bought", "author": "s01", "pool": "class 1", "text": prose("ghost", 0, 500)})
    for name, pool in (("own", "Class 0"), ("astray", "Class 1"), ("free", None), ("empty", "Class 9")):
        texts.append({"id": name, "work": name, "pool": pool, "text": prose("s02", name, 500)})
    return texts


def saved(path, texts):
    path.write_text("\n".join(map(json.dumps, texts)))
    return path


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    corpus = saved(folder / "rows.jsonl", archive())
    return stylo_spark.run(corpus, folder / "out", methods=["whitened", "burrows"], settings=SMALL_SETTINGS)


def test_a_text_that_does_not_fit_its_label_is_suspect_though_nobody_is_named(result, capsys):
    flagged = rows(
        result.out, "SELECT doc_id, author FROM verdicts WHERE label_suspect AND doc_id[1] IN ('b', 's')"
    )
    assert ("bought", None) in flagged and len(flagged) <= 3
    sql = "SELECT accepted, false_alarm FROM verifications WHERE doc_id = 'bought' AND author = 's01'"
    ((accepted, false_alarm),) = rows(result.out, sql)
    assert accepted is False and false_alarm <= 0.01
    sql = "SELECT median(false_alarm) FROM verifications JOIN documents USING (doc_id, author)"
    assert 0.3 < rows(result.out, sql)[0][0] < 0.8
    summarise(result)
    assert "Chance alone would give about 1." in " ".join(capsys.readouterr().out.split())


def test_a_ratio_near_one_is_neither_accepted_nor_refused(result):
    found = rows(result.out, "SELECT 10 ** log10_lr, accepted FROM verifications")
    assert {accepted for _, accepted in found} == {True, False, None}
    assert all(accepted == (None if 0.5 < ratio < 2 else ratio > 1) for ratio, accepted in found)


def test_a_second_name_is_linked_and_copied_texts_link_nobody(result):
    found = rows(
        result.out, "SELECT author, other_author, rank FROM links WHERE probability > 0.1 ORDER BY 1"
    )
    assert found == [("alias", "s00", 1), ("s00", "alias", 1)]
    sql = "SELECT DISTINCT count(*), bool_or(author = other_author) FROM links GROUP BY author"
    assert rows(result.out, sql) == [(10, False)]


def test_links_are_the_same_when_the_authors_are_in_several_files(result, tmp_path, monkeypatch):
    monkeypatch.setattr(authors, "SHARD_SUMS", 4)
    corpus = saved(tmp_path / "rows.jsonl", archive())
    again = stylo_spark.run(corpus, tmp_path / "out", methods="whitened", settings=SMALL_SETTINGS)
    assert again.state["shard_authors"] == 4 and again.table("links") == result.table("links")


def test_each_text_is_judged_among_its_pool(result):
    sql = """FROM candidates c JOIN documents d USING (doc_id)
        WHERE pool IS NOT NULL
        AND c.author NOT IN (SELECT author FROM documents WHERE pool = d.pool AND author NOTNULL)"""
    assert rows(result.out, sql) == []
    for table in ("verdicts", "work_verdicts"):
        found = {row["doc_id"]: row for row in result.table(table).to_pylist()}
        assert [found[name]["author"] for name in ("own", "free", "astray")] == ["s02", "s02", None]
        assert found["astray"]["best_author"] in NAMES[1::2]
        assert found["empty"]["best_author"] is None and "in its pool" in found["empty"]["reason"]


def test_attribute_reads_the_pool_from_its_rows(result, tmp_path):
    models, text = stylo_spark.Attributor(result.out), prose("s02", "new", 500)
    asked = [{"id": n, "text": text, "Pool": pool} for n, pool in enumerate(["class  0", "Class 1", "", "9"])]
    found = models.attribute_file(saved(tmp_path / "new.jsonl", asked))
    assert [each.author for each in found] == ["s02", None, "s02", None] and found[3].best_author is None
    assert models.attribute(text, pool="Class 1", doc_id="1") == found[1]
    assert models.attribute_all(["", "", text])[2] == found[2]
    assert models.attribute_file([tmp_path / "new.jsonl"] * 2) == found * 2


def test_coauthors_divides_a_text_among_its_pool(tmp_path):
    texts = [
        {"author": name, "pool": 1 + (name == "C"), "text": prose(name, n)}
        for name in "ABC"
        for n in range(2)
    ]
    texts.append({"pool": 1, "text": prose("A", "joint") + prose("C", "joint")})
    found = stylo_spark.coauthors(saved(tmp_path / "rows.jsonl", texts), tmp_path / "out", methods="chain")
    assert set(found.table("shares")["author"].to_pylist()) - {None} == {"A", "B"}
