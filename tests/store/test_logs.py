"""The Delta tables, as deltalake reads them."""

import errno
import json
import os
import shutil
from contextlib import ExitStack, contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from stylo_spark.errors import InputError, StyloError
from stylo_spark.store import delta, files, logs, runs
from stylo_spark.store.damage import check
from stylo_spark.store.entry import DiskFull
from stylo_spark.store.manifest import MANIFEST, read_manifest
from stylo_spark.store.pruning import prune
from stylo_spark.store.tables import ADDED_IN, SCHEMAS, TEXT
from tests.corpora import tables
from tests.delta_reader import delta_rows, delta_table, delta_tables, versions
from tests.store.commits import begin, commit, listing, rows


def give(out, command="run", **given):
    """Commits tables that have only these doc_ids."""
    with begin(out, command) as run:
        for name, ids in given.items():
            run.tables.write(name, 0, rows(name, doc_id=ids))
        return run.commit(tables=given, texts=1, texts_counted=1).run_id


def ids(out, name, version=None):
    return [doc_id for (doc_id,) in delta_rows(out, name, version, "doc_id")]


def faults(out):
    return {fault.file.split("/")[1]: fault.fault for fault in check(out)[1]}


@contextmanager
def dying_before(table):
    """The commit inside gets as far as the logs of the tables before this one in the alphabet."""
    create = files.create

    def create_or_fail(url, data):
        if url.split("/")[-3] >= table:
            raise DiskFull("cannot write: No space left on device")
        return create(url, data)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "create", create_or_fail)
        yield


def die_before(table, out, **given):
    with dying_before(table), pytest.raises(StyloError, match=r"is committed, but.*No space"):
        give(out, **given)
    return read_manifest(out).run_id


@pytest.fixture
def out(tmp_path):
    return str(tmp_path / "out")


def test_the_tables_follow_the_commits_with_no_second_copy(place):
    first, second = (commit(place, label).run_id for label in "ab")
    names = ["documents", "markers", "styles"]
    assert delta_tables(place, names) == tables(place, names)
    assert delta_rows(place, "runs", columns="run_id") == sorted([(first,), (second,)])
    assert versions(place, "markers") == {first: 0, second: 1}
    assert (ids(place, "markers", 0), ids(place, "markers")) == (["a", "a"], ["b", "b"])
    assert sum("markers" in path and path.endswith(".parquet") for path in listing(place)) == 4
    assert read_manifest(place).unlogged == []


def test_a_table_shows_what_all_the_commands_give_and_empties_when_none_does(out):
    first = give(out, documents=["r"], changes=["r"], clusters=["r"])
    give(out, "hands", documents=["h"], hands=["h"])
    give(out, "evaluate", changes=["hidden by run's"])
    assert (ids(out, "documents"), ids(out, "hands"), ids(out, "changes")) == (["h", "r"], ["h"], ["r"])
    quiet = [give(out, documents=["r"], changes=[]) for _ in range(2)]
    assert (ids(out, "clusters"), ids(out, "hands")) == ([], ["h"])
    # No night's changes are there twice, and a night without any has its version.
    assert list(versions(out, "changes")) == [first, *quiet]


def test_a_run_that_dies_before_the_logs_is_seen_by_check_and_made_good_in_order(place):
    first = give(place, changes=["1"], verdicts=["1"])
    second = die_before("documents", place, changes=["2"], verdicts=["2"])
    assert (ids(place, "changes"), ids(place, "verdicts")) == (["2"], ["1"])
    assert faults(place) == dict.fromkeys(["runs", "verdicts"], "not at the latest commit")
    third = die_before("a", place, changes=["3"], verdicts=["3"])
    retry = give(place, changes=[], verdicts=["3"])
    for name in ("changes", "verdicts"):
        assert versions(place, name) == {first: 0, second: 1, third: 2, retry: 3}
    assert [ids(place, "changes", version) for version in range(4)] == [["1"], ["2"], ["3"], []]
    assert faults(place) == {}


def test_even_a_run_that_is_refused_makes_the_logs_good(out):
    die_before("runs", out, verdicts=["1"])
    assert faults(out)["verdicts"] == "missing"
    with pytest.raises(InputError), begin(out):
        raise InputError
    assert (ids(out, "verdicts"), faults(out)) == (["1"], {})


def test_prune_keeps_what_a_lagging_log_shows_until_it_has_caught_up(out):
    oldest, _ = (give(out, verdicts=[label]) for label in "01")
    die_before("a", out, verdicts=["2"])
    with dying_before("a"):
        assert list(prune(out, keep=1, grace_days=0).runs) == [oldest]
    assert ids(out, "verdicts") == ["1"]
    assert len(prune(out, keep=1, grace_days=0).runs) == 1
    assert (ids(out, "verdicts"), faults(out)) == (["2"], {})


@pytest.mark.parametrize("step", ["read_manifest", "_fetch", "additions"])
def test_a_slow_writer_never_takes_a_table_back(out, monkeypatch, step):
    first, real, later = give(out, verdicts=["1"]), getattr(logs, step), []

    def overtaken(*arguments):
        monkeypatch.undo()
        found = real(*arguments)
        later.append(give(out, verdicts=["3"]))
        return found

    monkeypatch.setattr(logs, step, overtaken)
    slow = give(out, verdicts=["2"])
    assert (ids(out, "verdicts"), versions(out, "verdicts")) == (["3"], {first: 0, slow: 1, later[0]: 2})


def test_a_table_is_emptied_though_the_commit_before_is_logged_meanwhile(out, monkeypatch):
    """The log as it was fetched is empty already, and so seems to need no version."""
    give(out)
    die_before("votes", out, votes=["1"])
    earlier, fetch = read_manifest(out), logs._fetch

    def overtaken(listed):
        found = fetch(listed)
        monkeypatch.undo()
        with monkeypatch.context() as patch:
            patch.setattr(logs, "read_manifest", lambda _: earlier)
            logs.update_logs(out)
        return found

    with ExitStack() as stack:
        with dying_before("a"):
            run = stack.enter_context(begin(out))
        monkeypatch.setattr(logs, "_fetch", overtaken)
        run.commit(tables=[], texts=1, texts_counted=1)
    assert (ids(out, "votes", 1), ids(out, "votes"), faults(out)) == (["1"], [], {})


def test_a_version_whose_reply_is_lost_is_there_once(s3, s3_proxy, monkeypatch):
    def lose(method, path, _):
        return "lose_reply" * (
            method == "PUT" and "/_delta_log/" in path and s3_proxy.requests[method, path] == 1
        )

    s3_proxy.script, out = lose, s3.bucket()
    run_id = give(out, verdicts=["1"])
    assert s3_proxy.injected["lose_reply"] == len(SCHEMAS)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint)
    assert (versions(out, "verdicts"), ids(out, "verdicts")) == ({run_id: 0}, ["1"])


def test_only_boto3_reaches_s3(s3, s3_proxy):
    """So the logs are written wherever the rows can be, whatever the region, certificate or credentials."""
    agents = set()
    s3_proxy.script = lambda _, __, headers: agents.add(headers["User-Agent"].partition("/")[0])
    give(out := s3.bucket(), verdicts=["1"])
    assert (faults(out), agents) == ({}, {"Boto3"})


def test_a_later_release_adds_a_column_and_a_table(out, monkeypatch):
    give(out, "hands", hands=["old"])
    give(out, verdicts=["old"])
    later = runs.FORMAT_VERSION + 1
    for module in ("manifest", "runs", "view"):
        monkeypatch.setattr(f"stylo_spark.store.{module}.FORMAT_VERSION", later)
    monkeypatch.setitem(SCHEMAS, "novel", SCHEMAS["hands"])
    for name in ("hands", "verdicts"):
        monkeypatch.setitem(SCHEMAS, name, SCHEMAS[name].insert(1, pa.field("added", TEXT)))
        monkeypatch.setitem(ADDED_IN, (name, "added"), later)
    assert faults(out) == {}
    give(out, verdicts=["new"], novel=["new"])
    names = ["hands", "verdicts", "novel"]
    assert delta_tables(out, names) == tables(out, names)
    assert delta_rows(out, "hands", columns="doc_id, added") == [("old", None)]
    assert len(delta_rows(out, "verdicts", 1)[0]) == len(SCHEMAS["verdicts"]) - 1
    # The rows of `hands` stayed in their file. A version that also removed it would lose them in Spark.
    latest = files.read(f"{out}/tables/hands/_delta_log/{1:020d}.json")
    assert {key for line in latest.splitlines() for key in json.loads(line)} == {
        "commitInfo",
        "add",
        "metaData",
    }


def test_logs_are_pruned_to_a_checkpoint_and_never_hold_a_value(place, monkeypatch):
    monkeypatch.setattr(delta, "CHECKPOINT_EVERY", 2)
    run_ids = [give(place, verdicts=[f"secret {night}"]) for night in range(5)]
    for entry in files.walk(f"{place}/tables/verdicts/_delta_log"):
        data = files.read(entry.url)
        assert "secret" not in str(
            pq.read_table(pa.BufferReader(data)).to_pylist() if data[:4] == b"PAR1" else data
        )
    planned = prune(place, keep=2, grace_days=0, dry_run=True)
    assert prune(place, keep=2, grace_days=0) == planned
    assert versions(place, "verdicts") == {run_id: n for n, run_id in enumerate(run_ids) if n >= 2}
    assert ids(place, "verdicts", 3) == ["secret 3"]
    prune(place, keep=1, grace_days=0)
    assert listing(f"{place}/tables/verdicts") == {
        f"{run_ids[4]}/part-00000.parquet",
        *(
            f"_delta_log/{name}"
            for name in (f"{4:020d}.json", f"{4:020d}.checkpoint.parquet", "_last_checkpoint")
        ),
    }
    assert versions(place, "verdicts") | {give(place, verdicts=["next"]): 5} == versions(place, "verdicts")
    assert (ids(place, "verdicts"), ids(place, "hands"), faults(place)) == (["next"], [], {})


def test_damaged_logs_are_found_and_the_next_commit_mends_them(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(delta, "CHECKPOINT_EVERY", 2)
    out, names = str(tmp_path), ["verdicts", "votes", "changes", "clusters", "evidence", "markers"]
    for label in "0123":
        give(out, **dict.fromkeys(names, (label,)))
    log = {name: tmp_path / "tables" / name / "_delta_log" for name in names}
    (log["verdicts"] / f"{3:020d}.json").write_text('{"add')
    (log["votes"] / f"{2:020d}.checkpoint.parquet").unlink()
    (log["changes"] / "_last_checkpoint").write_text("{")
    shutil.rmtree(log["clusters"])
    (log["evidence"] / f"{3:020d}.json").unlink()
    write_deltalake(
        log["markers"].parent, pa.table(rows("markers", doc_id=["x"]), SCHEMAS["markers"]), mode="append"
    )
    assert faults(out) == dict.fromkeys(names[:3], "damaged") | {"clusters": "missing"} | dict.fromkeys(
        names[4:], "not at the latest commit"
    )
    give(out, "hands")
    assert [ids(out, name) for name in names] == [["3"]] * len(names)
    assert (faults(out), caplog.text.count("starts again")) == ({}, 3)


def test_a_log_that_is_pruned_while_it_is_read_keeps_its_history(out, monkeypatch):
    monkeypatch.setattr(delta, "CHECKPOINT_EVERY", 2)
    give(out, verdicts=["0"])
    fetch = logs._fetch

    def fetch_late(listed):
        monkeypatch.setattr(logs, "_fetch", fetch)
        give(out, verdicts=["2"])
        prune(out, keep=1, grace_days=0)
        die_before("a", out, verdicts=["3"])
        return fetch(listed)

    monkeypatch.setattr(logs, "_fetch", fetch_late)
    give(out, verdicts=["1"])
    assert (ids(out, "verdicts"), delta_table(out, "verdicts").version()) == (["3"], 3)


@pytest.mark.parametrize("write", [write_deltalake, pq.write_to_dataset])
def test_someone_elses_table_is_never_taken_over(tmp_path, write):
    table, theirs = pa.table({"x": [1]}), tmp_path / "tables/documents"
    write(theirs, table) if write is write_deltalake else write(table, theirs)
    before = listing(str(tmp_path))
    with pytest.raises(InputError, match="documents is not from stylo-spark"), begin(str(tmp_path)):
        pytest.fail("the run began")
    assert listing(str(tmp_path)) == before
    theirs.rename(tmp_path / "tables/theirs")
    before = listing(str(tmp_path / "tables/theirs"))
    give(str(tmp_path))
    prune(str(tmp_path), keep=1, grace_days=0)
    assert listing(str(tmp_path / "tables/theirs")) == before


def test_the_tables_follow_a_manifest_that_was_restored_or_lost(tmp_path):
    give(out := str(tmp_path), "hands", hands=["1"])
    backup = (tmp_path / MANIFEST).read_bytes()
    give(out, "hands", hands=["2"])
    (tmp_path / MANIFEST).write_bytes(backup)
    give(out)
    assert ids(out, "hands") == ["1"]
    (tmp_path / MANIFEST).unlink()
    give(out)
    assert ids(out, "hands") == []


def test_a_disk_may_lack_hard_links_and_the_tables_may_be_moved(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    give(str(tmp_path / "a\nb"), verdicts=["1"])
    assert ids((tmp_path / "a\nb").rename(tmp_path / "moved"), "verdicts") == ["1"]
