"""Copies, quotations and stock phrases must not decide an answer."""

import json

import pytest

import stylo_spark
from tests.corpora import SMALL_SETTINGS, library, prose, rows, tables, write

METHODS = ["whitened", "burrows", "kld-words"]


def run(corpus, out, methods=METHODS):
    stylo_spark.run(corpus, out, methods=methods, settings=SMALL_SETTINGS)
    return out


def test_copies_count_once(tmp_path):
    letter = prose("Clerk", "form", 600)
    texts = library() | {
        "Ames/form.txt": f"{letter} Yours ever so truly.",
        "questioned/q.txt": prose("Ames", "q"),
    }
    once = run(write(tmp_path / "corpus", texts), tmp_path / "once")
    copies = {f"Ames/x-{n}.txt": f"{letter} {'Yours.' * (n % 2)} {n % 7 * 'x'}" for n in range(40)}
    often = run(write(tmp_path / "corpus", copies), tmp_path / "often")
    # The copies may put their work in another fold, which only `whitened` would feel.
    same = [
        f"(FROM {name} WHERE method != 'whitened' AND doc_id NOT LIKE 'Ames/x-%')"
        for name in ("candidates", "votes")
    ] + [
        "(FROM metrics WHERE method != 'whitened')",
        "(SELECT author FROM verdicts WHERE known_author IS NULL)",
    ]
    assert tables(often, same) == tables(once, same)
    assert rows(often, "SELECT count(*) FROM verdicts") == [(62,)]


def test_a_reply_is_judged_on_its_own_words(tmp_path):
    texts = library()
    mail = texts["Ames/0.txt"]
    replies = {
        "questioned/above.txt": prose("Brook", "reply", 300) + mail,
        "questioned/below.txt": mail + prose("Cole", "reply", 300),
        "Dunn/reply.txt": prose("Dunn", "reply", 300) + texts["Cole/0.txt"],
    }
    others = {
        "questioned/both volumes.txt": texts["Brook/0.txt"] + texts["Brook/1.txt"],
        "questioned/excerpt.txt": " ".join(texts["Dunn/0.txt"].split()[:1000]),
    }
    out = run(write(tmp_path / "corpus", texts | replies | others), tmp_path / "out", "whitened")
    sql = """SELECT doc_id, best_author, d.words FROM documents d JOIN verdicts USING (doc_id)
             WHERE shared_words > 0 AND work = doc_id ORDER BY 1"""
    assert rows(out, sql) == [
        (name, author, pytest.approx(300, abs=50))
        for name, author in zip(sorted(replies), ("Dunn", "Brook", "Cole"), strict=True)
    ]
    assert rows(out, "SELECT count(*) FROM documents WHERE shared_words > 0") == [(3,)]
    assert rows(out, "SELECT doc_id FROM documents WHERE duplicate_of IS NOT NULL ORDER BY 1") == [
        ("Brook/0.txt",), ("Brook/1.txt",), ("questioned/excerpt.txt",)
    ]  # fmt: skip
    assert rows(out, "FROM notices") == []


def test_a_trivial_text_joins_nothing(tmp_path):
    lines = [
        json.dumps({"id": f"{name} {part}", "author": name[:4], "work": name, "text": text})
        for name, chapter in library(words=400).items()
        for part, text in enumerate([chapter, "Many thanks.", "CHAPTER 3."])
    ]
    out = run(write(tmp_path, {"rows.jsonl": "\n".join(lines)}) / "rows.jsonl", tmp_path / "out")
    assert rows(out, "SELECT count(DISTINCT work), count(duplicate_of) FROM documents") == [(20, 0)]
    assert rows(out, "FROM notices") == []


def test_attribute_gives_the_verdict_that_run_would(tmp_path):
    texts, preface = library(), prose("Editor", 0, 500)
    texts |= {name: f"{preface}\n{texts[name]}" for name in ("Ames/1.txt", "Brook/1.txt")}
    texts["Dunn/reply.txt"] = prose("Dunn", "reply", 300) + texts["Cole/0.txt"]
    newcomers = {
        "reply": prose("Brook", "reply", 300) + texts["Ames/0.txt"],
        "prefaced": preface + prose("Cole", "prefaced", 400),
        "copy": texts["Ames/1.txt"].upper(),
        "copy of a reply": texts["Dunn/reply.txt"],
        "excerpt": " ".join(texts["Dunn/0.txt"].split()[:1000]),
        "unrelated": prose("Cole", "unrelated"),
    }
    out = run(corpus := write(tmp_path / "corpus", texts), tmp_path / "out", "whitened")
    lines = "\n".join(json.dumps({"id": name, "text": text}) for name, text in newcomers.items())
    file = write(tmp_path, {"new.jsonl": lines}) / "new.jsonl"
    alone = stylo_spark.Attributor(out).attribute_file(file)

    stylo_spark.run(corpus, out, methods="whitened", questioned=file, settings=SMALL_SETTINGS)
    sql = """SELECT doc_id, words, best_author, v.author, probability
             FROM documents JOIN verdicts v USING (doc_id) WHERE known_author IS NULL"""
    within = {name.removeprefix("questioned/"): row for name, *row in rows(out, sql)}
    assert within == {
        v.doc_id: [v.words, v.best_author, v.author, pytest.approx(v.probability, abs=0.02)] for v in alone
    }
    assert [v.best_author for v in alone] == ["Brook", "Cole", "Ames", "Dunn", "Dunn", "Cole"]


@pytest.mark.parametrize("partitions", [1, 5])
def test_copies_that_only_a_licence_links_are_found_in_any_buckets(tmp_path, partitions):
    licence = prose("Lawyer", "licence", 500)
    texts = {f"{'AB'[n % 2]}/{n:02}.txt": f"{prose('A', n, 600 + n)} {licence}" for n in range(60)}
    texts["A/copy.txt"] = texts["A/30.txt"].split(maxsplit=25)[-1]
    settings = SMALL_SETTINGS | {"spark.partitions": partitions}
    stylo_spark.run(
        write(tmp_path / "corpus", texts), out := tmp_path / "out", methods="kld-words", settings=settings
    )
    assert rows(out, "SELECT doc_id, duplicate_of FROM documents WHERE duplicate_of IS NOT NULL") == [
        ("A/copy.txt", "A/30.txt")
    ]
    assert rows(out, "SELECT count(*) FROM documents WHERE shared_words BETWEEN 400 AND 600") == [(61,)]
