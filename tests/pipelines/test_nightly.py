"""Later runs do only what changed, and end where a fresh run would."""

import json
import random
import re
import shutil

import pytest

from stylo_spark import Attributor
from stylo_spark.cli import main
from stylo_spark.pipelines.run import TABLES
from stylo_spark.store.damage import check
from stylo_spark.store.pruning import prune
from tests.corpora import library, prose, rows, tables, write

KLD = {
    name: f"(FROM {name} WHERE method LIKE 'kld%')"
    for name in ("neighbours", "votes", "candidates", "verifications")
}
AUTHORS = ["Ames", "Brook", "Cole", "Dunn"]


@pytest.fixture
def night(job, tmp_path, capsys):
    """Runs, and returns how many texts were counted and how many pairs were searched afresh."""

    def night(*options, corpus=tmp_path / "corpus"):
        assert job(corpus, tmp_path / "out", *options) == 0
        night.log = capsys.readouterr().err
        ((counted,),) = rows(tmp_path / "out", "SELECT arg_max(texts_counted, finished_at) FROM runs")
        if "Nothing has changed" in night.log:
            return counted, 0
        return counted, int(re.search(r"Searching ([\d,]+) pair", night.log)[1].replace(",", ""))

    return night


def test_only_what_changed_is_counted_and_searched(night, tmp_path):
    corpus = write(tmp_path / "corpus", library())
    assert night() == (20, 7 * 20 * 20)
    first = tables(tmp_path / "out", TABLES)
    assert night() == (0, 0)
    assert "count:" not in night.log and "attribute:" not in night.log
    assert tables(tmp_path / "out", TABLES) == first

    write(corpus, {"questioned/new.txt": prose("Cole", "new")})
    assert night() == (1, 7 * 21)
    assert rows(tmp_path / "out", "SELECT doc_id, change, author FROM changes") == [
        ("questioned/new.txt", "added", "Cole")
    ]
    write(corpus, {"questioned/new.txt": prose("Dunn", "new")})
    assert night()[0] == 1
    assert rows(tmp_path / "out", "SELECT change, previous_author, author FROM changes") == [
        ("changed", "Cole", "Dunn")
    ]

    (corpus / "questioned/new.txt").rename(corpus / "questioned/renamed.txt")
    assert night()[0] == 0
    assert rows(tmp_path / "out", "SELECT change FROM changes ORDER BY doc_id") == [("removed",), ("added",)]
    assert night("--set", "kld.mu=500") == (0, 4 * 21 * 21)
    assert night("--set", "kld.mu=500", "--set", "delta.burrows_words=50") == (0, 21 * 21)

    with pytest.raises(SystemExit, match="0"):
        main(["prune", str(tmp_path / "out"), "--keep", "1"])
    assert night("--set", "kld.mu=500", "--set", "delta.burrows_words=50") == (0, 0)


def test_changes_are_found_in_ranges_of_ids(night, tmp_path, monkeypatch):
    monkeypatch.setattr("stylo_spark.stages.nights.changes.BUCKET_TEXTS", 6)
    corpus = write(tmp_path / "corpus", library() | {"Brook/gone.txt": prose("Brook", "gone")})
    night("--method", "whitened")
    (corpus / "Brook/gone.txt").unlink()
    write(corpus, {f"{author}/new.txt": prose(author, "new") for author in ("Dunn", "Ames")})
    night("--method", "whitened")
    assert rows(tmp_path / "out", "SELECT doc_id, change FROM changes") == [
        ("Ames/new.txt", "added"), ("Brook/gone.txt", "removed"), ("Dunn/new.txt", "added")
    ]  # fmt: skip


def test_answers_are_copied_only_if_nothing_that_they_rest_on_has_changed(night, tmp_path):
    corpus, labels = write(tmp_path / "corpus", library(words=400)), tmp_path / "labels.csv"
    lines = [f"{name},{name.split('/')[0]}," for name in library()]
    (excluded := tmp_path / "exclude.txt").write_text("zebra")

    def copied(*options):
        labels.write_text("\n".join(["path,author,work", *lines]))
        night("--method", "whitened", "--labels", labels, "--set", f"markers.exclude={excluded}", *options)
        return "Nothing has changed" in night.log

    assert not copied()
    write(corpus, {"Ames/empty.txt": "", "Ames/0.txt": (corpus / "Ames/0.txt").read_text()})
    assert copied() and len(rows(tmp_path / "out", "FROM rejects")) == 1
    for lines[0] in ("Ames/0.txt,Brook,", "Ames/0.txt,,", "Ames/0.txt,,Saga", "Ames/0.txt,,Tale"):
        assert not copied()
    excluded.write_text("zebra yak")
    assert not copied() and not copied("--closed") and not copied("--closed", "--refit")

    assert copied("--closed")
    prune(str(tmp_path / "out"), 1, 0)
    assert check(str(tmp_path / "out"))[1] == []
    assert Attributor(tmp_path / "out").attribute(prose("Cole", 9)).best_author == "Cole"
    shutil.rmtree(tmp_path / "out/cache")
    assert not copied("--closed")


def test_unchanged_rows_of_an_edited_file_are_not_counted_again(night, tmp_path):
    lines = [json.dumps({"id": name, "author": name[:4], "text": text}) for name, text in library().items()]
    for kept, counted in ((18, 18), (20, 2)):
        (tmp_path / "rows.jsonl").write_text("\n".join(lines[:kept]))
        assert night("--method", "kld-words", corpus=tmp_path / "rows.jsonl")[0] == counted


def test_a_new_text_can_change_what_an_old_one_shares(night, tmp_path):
    texts = library()
    corpus = write(tmp_path / "corpus", texts)
    night("--method", "kld-words")
    write(corpus, {"Cole/quoting.txt": prose("Cole", "q") + " ".join(texts["Ames/0.txt"].split()[:600])})
    assert night("--method", "kld-words")[0] == 2
    assert rows(tmp_path / "out", "SELECT words < 1000 FROM documents WHERE doc_id = 'Ames/0.txt'") == [
        (True,)
    ]
    (corpus / "Cole/quoting.txt").unlink()
    assert night("--method", "kld-words")[0] == 0
    assert rows(tmp_path / "out", "SELECT DISTINCT words FROM documents") == [(1500,)]


def test_random_changes_end_where_a_fresh_run_does(night, job, tmp_path):
    rng, corpus, labels = random.Random(5), tmp_path / "corpus", tmp_path / "labels.csv"
    about = {f"{n}.txt": [AUTHORS[n % 4], ""] for n in range(40)}
    write(corpus, {name: prose(author, name, 500) for name, (author, _) in about.items()})
    options = ["--labels", labels, "--set", "search.top=3", "--set", "models.refit_share=9"]
    for step in range(4):
        added, copied, renamed = (f"{rng.random():.5f}.txt" for _ in range(3))
        edited, deleted, relabelled, joined, original, moved = rng.sample(sorted(about), 6)
        write(
            corpus,
            {
                added: prose("Cole", added, 500),
                edited: prose("Ames", step, 500),
                copied: (corpus / original).read_text(),
            },
        )
        (corpus / deleted).unlink()
        (corpus / moved).rename(corpus / renamed)
        about |= {added: ["Cole", ""], copied: ["", ""], renamed: about.pop(moved)}
        del about[deleted]
        about[relabelled][0], about[joined] = rng.choice([*AUTHORS, ""]), ["Dunn", "Saga"]
        labels.write_text(
            "path,author,work\n" + "".join(f"{name},{','.join(row)}\n" for name, row in about.items())
        )
        _, searched = night(*options)
        assert step == 0 or searched < 7 * len(about) ** 2

    assert job(corpus, tmp_path / "fresh", *options) == 0
    exact = ["documents", "markers", *KLD.values()]
    assert tables(tmp_path / "out", exact) == tables(tmp_path / "fresh", exact)
    # With the kept models, the updated lists are the first three of lists searched afresh.
    updated = rows(tmp_path / "out", "FROM neighbours ORDER BY ALL")
    night(*options, "--set", "search.top=4")
    assert rows(tmp_path / "out", "FROM neighbours WHERE rank <= 3 ORDER BY ALL") == updated
    night(*options, "--refit")
    everything = sorted(set(TABLES) - {"changes"})
    assert tables(tmp_path / "out", everything) == tables(tmp_path / "fresh", everything)


def test_models_are_refitted_once_enough_has_changed(night, tmp_path):
    corpus = write(tmp_path / "corpus", library())
    night("--method", "whitened")
    for n, decision in enumerate(("keeping", "keeping", "refitting")):
        write(corpus, {f"Ames/new-{n}.txt": prose("Ames", f"new {n}")})
        night("--method", "whitened")
        assert f"{decision} them" in night.log


def test_models_are_refitted_when_one_work_takes_in_texts_that_they_were_trained_on(night, tmp_path):
    texts, labels = library(), tmp_path / "labels.csv"
    write(tmp_path / "corpus", texts)
    for work in ("", "Saga"):
        labels.write_text(
            "path,author,work\n"
            + "".join(f"{name},{name[:-6]},{work * name.startswith('Ames')}\n" for name in texts)
        )
        night("--method", "whitened", "--labels", labels)
    assert "have become one work: refitting" in night.log


def test_evaluate_is_shown_only_while_the_labelled_texts_are_its_own(night, job, tmp_path):
    corpus = write(
        tmp_path / "corpus", library() | {"Ames/broken.txt": "", "gone.txt": prose("Cole", "gone")}
    )
    out, method = tmp_path / "out", ("--method", "kld-words")
    figures = "SELECT count(*) > 0 FROM metrics WHERE metric = 'rejections'"
    figures += " UNION SELECT count(*) > 0 FROM false_matches"
    assert job(corpus, out, *method, command="evaluate") == 0
    for name in ("Ames/broken.txt", "gone.txt"):
        (corpus / name).unlink()
    night(*method)
    assert rows(out, "SELECT count(*) FROM documents UNION ALL SELECT count(*) FROM rejects") == [(20,), (0,)]
    assert rows(out, figures) == [(True,)]
    write(corpus, {"Ames/0.txt": prose("Brook", "edited")})
    night(*method)
    assert "no longer shown" in night.log
    assert rows(out, figures) == [(False,)]


def test_neighbours_of_questioned_texts_only(night, tmp_path):
    write(tmp_path / "corpus", library() | {"questioned/q.txt": prose("Ames", "q")})
    assert night("--set", "search.queries=questioned") == (21, 7 * 21)
    assert rows(tmp_path / "out", "SELECT DISTINCT doc_id FROM neighbours") == [("questioned/q.txt",)]
