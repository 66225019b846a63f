import errno
import json
import os
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.errors import StyloError
from stylo_spark.store import files, liveness, pruning, runs
from stylo_spark.store.liveness import Process
from stylo_spark.store.manifest import read_manifest, read_record, update_manifest
from stylo_spark.store.pruning import prune
from tests.store.commits import begin, commit, finish, label_of, listing, rows, run_folders, select

A, B, C = (f"counts/{digit * 16}.arrow" for digit in "abc")


def test_old_runs_go_with_the_cache_files_that_only_they_needed(place):
    commit(place, "1", cached=[A, B])
    second = commit(place, "2", cached=[C, f"{C}.index"], keeps=[B, C])
    third = commit(place, "3", keeps=[C])
    before = listing(place)
    planned = prune(place, keep=2, grace_days=7, dry_run=True)
    assert listing(place) == before
    assert prune(place, keep=2, grace_days=7) == planned
    assert run_folders(place) == {second.run_id, third.run_id}
    assert listing(third.cache) == {B, C, f"{C}.index"}
    assert (label_of(place, second.run_id), label_of(place)) == ("2", "3")
    commit(place, "4")
    assert len(select(place, "SELECT run_id FROM runs")) == 4


def test_each_command_keeps_its_result_and_kept_runs_keep_what_they_show(tmp_path):
    out = str(tmp_path)
    commit(out, "unseen")
    seen = commit(out, "seen")
    evaluation = commit(out, "evaluated", "evaluate")
    latest = commit(out, "latest")
    prune(out, keep=1, grace_days=0)
    assert run_folders(out) == {seen.run_id, evaluation.run_id, latest.run_id}
    assert select(out, "SELECT DISTINCT doc_id FROM markers", evaluation.run_id) == [("seen",)]
    assert select(out, "SELECT doc_id FROM documents") == [("latest",)]


def test_files_that_are_not_ours_stay(place):
    mine = {"notes.txt", "manifest.json", "runs/mine/run.json", f"cache/{'f' * 40}.bin", "cache/notes.txt"}
    for path in mine:
        files.write(files.join(place, path), b"mine")
    old = commit(place, "1", cached=[A], keeps=["counts/"])
    later = {"cache/counts/notes.txt", "cache/later.parquet", f"tables/markers/{old.run_id}/mine.parquet"}
    later |= {
        f"runs/{old.run_id}/{path}" for path in ("notes.txt", "markers/mine.parquet", "files/notes.txt")
    }
    for path in later:
        files.write(files.join(place, path), b"mine")
    new = commit(place, "2")
    for _ in range(2):
        prune(place, keep=1, grace_days=0)
    left = {path for path in listing(place) if new.run_id not in path and "/_delta_log/" not in path}
    assert left == mine | later | {"stylo-manifest.json", f"runs/{old.run_id}/run.json"}
    assert {files.read(files.join(place, path)) for path in mine | later} == {b"mine"}


def test_what_a_late_task_writes_does_not_outlive_a_prune(place, monkeypatch):
    """Spark may leave a speculative or cut-off task running, during the commit and after it."""
    old, remove = commit(place, "1"), files.remove
    with begin(place) as run:

        def remove_and_be_overtaken(urls):
            monkeypatch.undo()
            remove(urls)
            files.write(files.join(run.scratch, "during.bin"), b"a whole text")

        monkeypatch.setattr(files, "remove", remove_and_be_overtaken)
        new = finish(run, "2")
    with begin(place, "hands") as live:
        for folder in (old.folder, new.folder, live.folder):
            files.write(files.join(folder, "scratch/rows/after.parquet"), b"a whole text")
        prune(place, keep=1, grace_days=0)
        assert {path.split("/")[1] for path in listing(place) if "scratch" in path} == {live.run_id}
    assert (label_of(place), run_folders(place)) == ("2", {new.run_id})
    assert read_record(place, new.run_id).own_files == ["model.json"]


def test_links_are_not_followed(tmp_path):
    out, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    commit(str(out), "1", cached=[A])
    files.write(str(elsewhere / B), b"mine")
    (out / "cache" / "link").symlink_to(elsewhere)
    prune(str(out), keep=1, grace_days=0)
    assert listing(str(elsewhere)) == {B}


def test_a_crashed_runs_counts_last_for_the_grace_period(tmp_path):
    out = str(tmp_path)
    with pytest.raises(RuntimeError), begin(out) as run:
        files.write(files.join(run.cache, A), b"counts")
        raise RuntimeError
    prune(out, keep=1, grace_days=7)
    assert listing(run.cache) == {A}
    prune(out, keep=1, grace_days=0)
    assert listing(run.cache) == set()


def test_an_index_never_outlasts_its_shard(tmp_path, monkeypatch):
    out, index, remove = str(tmp_path), A.replace(".", ".index."), files.remove
    cache = commit(out, "1", cached=[A, index], keeps=[]).cache
    os.utime(files.join(cache, A), (0, 0))
    prune(out, keep=1, grace_days=7)
    assert listing(cache) == {A, index}

    def remove_and_stop(urls):
        remove(urls)
        raise KeyboardInterrupt

    monkeypatch.setattr(files, "remove", remove_and_stop)
    with pytest.raises(KeyboardInterrupt):
        prune(out, keep=1, grace_days=0)
    assert (listing(cache), read_manifest(out).pruning) == ({A}, None)


def test_a_live_run_and_the_cache_it_may_reuse_are_left(place):
    commit(place, "1", cached=[A])
    second = commit(place, "2")
    with begin(place) as run:
        run.tables.write("markers", 0, rows("markers", doc_id=["3"]))
        assert prune(place, keep=1, grace_days=0).cache_in_use == f"run {run.run_id} is under way"
        assert (run_folders(place), listing(run.cache)) == ({second.run_id, run.run_id}, {A})
        finish(run, "3", keeps=[A])
    assert label_of(place) == "3"


def test_a_run_taken_for_dead_cannot_commit(place, monkeypatch):
    first = commit(place, "1")
    monkeypatch.setattr(liveness, "SILENCE_SECONDS", -60)
    with pytest.raises(StyloError, match="took it for dead"), begin(place) as run:
        run.tables.write("markers", 5, rows("markers", doc_id=["2"]))
        assert list(prune(place, keep=1, grace_days=0).runs) == [run.run_id]
        finish(run, "2")
    assert (label_of(place), run_folders(place)) == ("1", {first.run_id})


def test_a_long_run_elsewhere_lives_by_its_heartbeat(tmp_path, monkeypatch):
    out = str(tmp_path)
    monkeypatch.setattr(liveness, "BEAT_SECONDS", 0.01)
    monkeypatch.setattr(Process, "this", lambda: Process(machine="elsewhere", pid=1 << 30, since=0))
    with begin(out) as run:
        while not files.read(files.join(out, "runs", run.run_id, "heartbeat")):
            time.sleep(0.01)
        assert not prune(out, keep=1, grace_days=0).runs
        finish(run, "1")


def test_a_run_that_starts_during_a_prune_waits_and_then_loses_nothing(place, monkeypatch):
    commit(place, "1", cached=[A, B, C])
    commit(place, "2")
    waiting, found, remove = threading.Event(), [], files.remove

    def reuse():
        with begin(place) as run:
            found.extend(listing(run.cache))
            finish(run, "3", keeps=found)

    def start_a_run_and_remove(urls):
        urls = list(urls)
        if any("/cache/" in url for url in urls):
            runner.start()
            assert waiting.wait(60)
        remove(urls)

    runner = threading.Thread(target=reuse)
    monkeypatch.setattr(pruning, "BATCH_FILES", 1)
    monkeypatch.setattr(runs.log, "info", lambda _: waiting.set())
    monkeypatch.setattr(files, "remove", start_a_run_and_remove)
    assert len(prune(place, keep=1, grace_days=0).cache) == 1
    runner.join()
    assert len(found) == 2
    assert (listing(files.join(place, "cache")), label_of(place)) == (set(found), "3")


def test_a_run_that_commits_while_prune_plans_keeps_its_cache(tmp_path, monkeypatch):
    out, remove = str(tmp_path), files.remove
    commit(out, "1", cached=[A])
    commit(out, "2")

    def commit_and_remove(urls):
        monkeypatch.undo()
        commit(out, "3", keeps=[A])
        remove(urls)

    monkeypatch.setattr(files, "remove", commit_and_remove)
    assert "has just committed" in prune(out, keep=1, grace_days=0).cache_in_use
    assert (listing(files.join(out, "cache")), label_of(out)) == ({A}, "3")


def test_a_killed_prunes_claim_lapses(tmp_path, capsys):
    out = str(tmp_path)
    lapsed = Process(machine="elsewhere", pid=1, since=time.time() - liveness.CLAIM_SECONDS)
    update_manifest(out, lambda manifest: setattr(manifest, "pruning", lapsed))
    commit(out, "1", cached=[A], keeps=[])
    prune(out, keep=1, grace_days=0)
    assert (listing(files.join(out, "cache")), read_manifest(out).pruning) == (set(), None)
    assert "Waiting" not in capsys.readouterr().err


def test_a_newer_runs_record_stops_prune_before_it_removes_that_run(tmp_path):
    old = commit(str(tmp_path), "1")
    commit(str(tmp_path), "2")
    (tmp_path / "runs" / old.run_id / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(StyloError, match="format version 99"):
        prune(str(tmp_path), keep=1, grace_days=0)
    assert old.table("markers").num_rows == 2


@given(st.lists(st.text("ab/", max_size=4)), st.text("ab/", max_size=5))
def test_prefix_search_equals_the_obvious_one(prefixes, path):
    assert pruning._starts_with_any(prefixes)(path) == path.startswith(tuple(prefixes))


@pytest.mark.parametrize("waste", ["old runs", "a crashed run's counts"])
def test_prune_makes_room_on_a_full_disk(tmp_path, monkeypatch, waste):
    out = str(tmp_path)
    for label in "123" if waste == "old runs" else "3":
        commit(out, label, cached=[A])
    if waste != "old runs":
        files.write(files.join(out, "cache", B), bytes(100_000))

    def used():
        return sum(entry.size for entry in files.walk(out, housekeeping=True))

    room = used()

    def sync(descriptor):
        if used() > room:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", sync)
    with pytest.raises(StyloError, match="No space"):
        commit(out, "4")
    prune(out, keep=1, grace_days=0)
    assert (label_of(out), len(run_folders(out)), listing(f"{out}/cache")) == ("3", 1, {A})
