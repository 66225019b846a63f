"""A night with nothing new reads none of the answers, and shares their files with the run that wrote them."""

import shutil
from collections import Counter

import pytest

import stylo_spark
from stylo_spark.errors import StyloError
from stylo_spark.pipelines import run as pipeline
from stylo_spark.store import files
from stylo_spark.store.damage import check
from stylo_spark.store.manifest import read_record
from stylo_spark.store.pruning import prune
from tests.corpora import SMALL_SETTINGS, library, prose, rows, tables, write
from tests.nights import COMPARED, put
from tests.pipelines.test_damage import flip


def night(corpus, out):
    return stylo_spark.run(corpus, out, methods=["whitened", "kld-words"], settings=SMALL_SETTINGS)


@pytest.fixture
def corpus(tmp_path):
    return write(tmp_path / "corpus", library(words=500))


def test_what_a_quiet_night_asks_of_s3(s3, s3_proxy, reports):
    corpus, out = (f"{bucket}/{name}" for bucket in [s3.bucket()] for name in ("corpus", "out"))
    put(corpus, library(words=500))
    first = night(corpus, out)
    s3_proxy.forget()
    assert night(corpus, out).report == first.report
    asked = Counter(s3_proxy.requests)
    assert asked.total() <= 80
    unread = ("/corpus/", "/models/", "/files/authors", "/files/lists", "/tables/verdicts/", "/tables/texts/")
    assert [path for _, path in asked if any(name in path for name in unread)] == []
    written = {path.split("/")[4] for method, path in asked if method == "PUT" and "/tables/" in path}
    assert written == {"runs", "changes"}
    assert ("PUT", first.report[4:]) not in asked
    assert check(out)[1] == []


def test_prune_keeps_inherited_files_for_as_long_as_they_are_needed(corpus, tmp_path):
    first = night(corpus, out := tmp_path / "out")
    expected = tables(out, COMPARED)
    for _ in range(2):
        latest = night(corpus, out)
        assert (latest.folder, latest.parts["verdicts"]) == (first.folder, first.parts["verdicts"])
        prune(str(out), 1, 0)
        assert (check(str(out))[1], tables(out, COMPARED)) == ([], expected)
    assert not list(out.glob(f"tables/changes/{first.run_id}/*"))
    assert not prune(str(out), 1, 0).runs

    night(write(corpus, {"Ames/new.txt": prose("Ames", "new")}), out)
    prune(str(out), 1, 0)
    assert (list(out.rglob(f"{first.run_id}*")), check(str(out))[1]) == ([], [])


def test_a_new_reject_reaches_the_tables_and_the_report(corpus, tmp_path, reports):
    first = night(corpus, out := tmp_path / "out")
    second = night(write(corpus, {"Ames/blank.txt": ""}), out)
    assert second.parts["verdicts"] == first.parts["verdicts"]
    assert rows(out, "SELECT reason FROM rejects") == [("empty",)]
    assert b"blank.txt" in files.read(second.report)


def test_damage_that_no_listing_shows_is_left_to_check(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("stylo_spark.store.inventory.stamp_of", lambda listing: repr(sorted(listing)))
    first = night(corpus, out := tmp_path / "out")
    expected = tables(out, COMPARED)
    flip(file := min(out.glob("tables/verdicts/*/part-*")))
    assert night(corpus, out).parts["verdicts"] == first.parts["verdicts"]
    assert [fault.remedy for fault in check(str(out))[1]] == ["remove it, and run `run` again"]
    file.unlink()
    night(corpus, out)
    assert (check(str(out))[1], tables(out, COMPARED)) == ([], expected)


def test_a_lost_log_or_empty_table_is_written_again(corpus, tmp_path):
    night(corpus, out := tmp_path / "out")
    shutil.rmtree(out / "tables/verdicts/_delta_log")
    min(out.glob("tables/hands/*/part-*")).unlink()
    assert len(check(str(out))[1]) == 2
    night(corpus, out)
    assert check(str(out))[1] == []


def test_no_commit_names_a_file_that_has_gone_meanwhile(corpus, tmp_path, monkeypatch):
    first, commit = night(corpus, out := tmp_path / "out"), pipeline.commit_job

    def late(*arguments):
        files.remove([files.join(first.folder, read_record(str(out), first.run_id).own_files[0])])
        return commit(*arguments)

    monkeypatch.setattr(pipeline, "commit_job", late)
    with pytest.raises(StyloError, match="vanished"):
        night(corpus, out)
    assert rows(out, "SELECT run_id FROM runs") == [(first.run_id,)]
