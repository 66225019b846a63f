"""What the readers say about a text lasts for as long as the text is cached, and no longer."""

import json

import stylo_spark
from stylo_spark.store.pruning import prune
from tests.corpora import SMALL_SETTINGS, library, prose, rows, write
from tests.nights import counted


def test_notices_senders_and_included_parts_over_three_nights(tmp_path):
    reply = f"From: quill@example.org\n\n{prose('Ames', 'mail', 150)}\n" + "> Another's words.\n" * 200
    files = {"Ames/a.eml": reply, "Ames/a.tex": r"\input{b}", "Ames/b.tex": prose("Ames", "part", 200)}
    corpus, out = write(tmp_path / "corpus", library(("Ames", "Brook"), 2, 300) | files), tmp_path / "out"

    def night():
        stylo_spark.run(
            corpus,
            out,
            methods="kld-words",
            force=True,
            settings=SMALL_SETTINGS | {"input.sender_as_author": True},
        )
        return (
            rows(out, "SELECT kind, subject FROM notices"),
            [
                (a, json.loads(b))
                for a, b in rows(out, "SELECT author, metadata FROM documents WHERE metadata > ''")
            ],
            rows(out, "SELECT doc_id, words > 300 FROM documents WHERE doc_id LIKE '%.tex'"),
        )

    said = [("words-left-out", "Ames/a.eml")], [("quill@example.org", {"sender": "quill@example.org"})]
    assert night() == (*said, [("Ames/a.tex", False)])
    write(corpus, {"Ames/b.tex": prose("Ames", "part", 400)})
    assert night() == (*said, [("Ames/a.tex", True)])
    (corpus / "Ames/a.eml").unlink()
    assert night()[:2] == ([], [])
    assert counted(out) == [6, 1, 0]
    prune(str(out), keep=1, grace_days=0)
    assert not [file for file in out.glob("cache/reads/*/*") if b"quill@" in file.read_bytes()]


def test_a_disguised_copy_is_found_and_named_every_night(tmp_path):
    files = library(("Ames", "Brook"), 2, 300) | {"Ames/z.txt": (essay := prose("Ames", "essay", 300))}
    corpus, out = (
        write(tmp_path / "corpus", files | {"q.txt": essay.replace("e", "\u0435")}),
        tmp_path / "out",
    )
    for _ in range(2):
        stylo_spark.run(corpus, out, methods="kld-words", force=True, settings=SMALL_SETTINGS)
        assert rows(out, "SELECT kind, subject FROM notices") == [("look-alikes", "q.txt")]
        assert rows(out, "SELECT duplicate_of FROM documents WHERE doc_id = 'q.txt'") == [("Ames/z.txt",)]


def test_pools_and_kept_columns_follow_the_rows_and_the_settings(tmp_path, caplog):
    texts, out = library(("Ames", "Brook"), 2, 300), tmp_path / "out"
    caplog.set_level("INFO", "stylo_spark")

    def night(pool, **settings):
        about = {"pool": pool, "class": "7B", "date": 1850, "account": "secret"}
        lines = (json.dumps({"author": name[:4], "text": text} | about) for name, text in texts.items())
        corpus = write(tmp_path / "corpus", {"a.jsonl": "\n".join(lines)})
        caplog.clear()
        stylo_spark.run(corpus, out, methods="kld-words", settings=SMALL_SETTINGS | {"input": settings})
        assert "Nothing has changed" not in caplog.text
        return rows(out, "SELECT DISTINCT pool, metadata FROM documents")

    assert night(7) == [("7", None)]
    assert caplog.text.count("left out of the rows: 'account', 'class', 'date'.") == 1
    assert night(88) == [("88", None)]
    assert night(88, pool_column="Class", keep_columns="date,dtae") == [("7B", '{"date": 1850}')]
    ((kind, subject, detail),) = rows(out, "FROM notices")
    assert (kind, subject) == ("missing-column", "dtae") and "'date'" in detail
    assert not [file for file in out.rglob("*") if file.is_file() and b"secret" in file.read_bytes()[: 10**5]]
