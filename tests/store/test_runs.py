import json
import os
import platform
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
import pyarrow.parquet as pq
import pytest

from stylo_spark.errors import InputError, StyloError
from stylo_spark.settings import MarkerSettings, Settings
from stylo_spark.store import files
from stylo_spark.store.manifest import MANIFEST, read_manifest
from stylo_spark.store.pruning import prune
from stylo_spark.store.results import committed
from stylo_spark.store.runs import begin_run
from stylo_spark.store.sql import connect
from stylo_spark.store.tables import SCHEMAS
from tests.delta_reader import delta_rows, versions
from tests.s3_proxy import FAULTS
from tests.store.commits import begin, commit, finish, label_of, listing, rows, run_folders, select


def test_a_commit_replaces_the_result_and_earlier_ones_stay(place):
    assert committed(place, "run") is None
    first = commit(place, "first")
    with connect(place) as reader, begin(place) as run:
        assert run.previous == first == committed(place, "run")
        second = finish(run, "second")
        assert reader.sql("SELECT DISTINCT doc_id FROM markers").fetchall() == [("first",)]
    assert (label_of(place), label_of(place, first.run_id)) == ("second", "first")
    assert second == committed(place, "run")
    assert second.state == {"label": "second"}
    assert second.table("markers", ["count"]).to_pydict() == {"count": [0, 1]}
    assert second.table("votes") == SCHEMAS["votes"].empty_table()
    assert files.read(files.join(second.folder, "model.json")) == b"second"
    assert select(place, "SELECT run_id FROM runs") == [(first.run_id,), (second.run_id,)]
    assert select(place, "SELECT count(*) FROM votes") == [(0,)]


def test_runs_records_settings_and_versions(tmp_path):
    out = str(tmp_path)
    commit(out, "a")
    ((settings, environment, ordered),) = select(
        out, "SELECT settings, environment, started_at <= finished_at FROM runs"
    )
    assert Settings(**json.loads(settings)) == Settings()
    assert json.loads(environment)["python"] == platform.python_version()
    assert "pyarrow" in json.loads(environment)
    assert ordered


def test_a_retried_part_is_not_doubled_and_an_unwritten_table_is_empty(tmp_path):
    with begin(str(tmp_path)) as run:
        for _ in range(2):
            run.tables.write("votes", 7, rows("votes", doc_id=["a"]))
        run.tables.write("shares", 0, rows("shares", doc_id=["not given"]))
        result = run.commit(tables=["votes", "verdicts"], texts=0, texts_counted=0)
    assert {name: pq.read_table(url).num_rows for name, url in result.tables.items()} == {
        "runs": 1,
        "votes": 1,
        "verdicts": 0,
    }
    assert select(str(tmp_path), "FROM shares") == []


def test_commands_share_an_out(tmp_path):
    out = str(tmp_path)

    def give(command, value, *own):
        names = ["shared", *own]
        with begin(out, command) as run:
            run.tables.write("documents", 0, rows("documents", doc_id=names, words=[value] * len(names)))
            run.tables.write("metrics", 0, rows("metrics", task=names, value=[value] * len(names)))
            run.tables.write("votes", 0, rows("votes", doc_id=[command]))
            run.commit(tables=["documents", "metrics", "votes"], texts=1, texts_counted=1)

    def seen():
        folders = json.loads((tmp_path / MANIFEST).read_text())["tables"]
        assert folders.keys() == SCHEMAS.keys()
        with connect(out) as connection:
            for name, folder in folders.items():
                assert (
                    pq.read_table(tmp_path / folder).to_pylist()
                    == connection.table(name).to_arrow_table().to_pylist()
                )
        documents = select(out, "SELECT doc_id, words FROM documents ORDER BY 1")
        metrics = select(out, "SELECT task, value FROM metrics ORDER BY 1")
        assert documents[:-1] == metrics[:-1]
        return documents, metrics[-1], select(out, "SELECT doc_id FROM votes")

    give("coauthors", 1, "c")
    give("evaluate", 2, "e")
    assert seen() == ([("c", 1), ("e", 2), ("shared", 2)], ("shared", 2), [("evaluate",)])
    give("run", 3, "r")
    give("evaluate", 4, "e2")
    assert seen() == ([("c", 1), ("e2", 4), ("r", 3), ("shared", 3)], ("shared", 4), [("run",)])
    assert committed(out, "evaluate").table("documents")["doc_id"].to_pylist() == ["shared", "e2"]
    give("run", 5, "r")
    assert select(out, "SELECT doc_id FROM documents ORDER BY 1") == [("c",), ("r",), ("shared",)]


def race(out, commands):
    all_begun = threading.Barrier(len(commands))

    def racer(number):
        try:
            with begin(out, commands[number]) as run:
                all_begun.wait(60)
                return finish(run, str(number))
        except StyloError as error:
            return error

    with ThreadPoolExecutor(len(commands)) as pool:
        return list(pool.map(racer, range(len(commands))))


def test_of_racing_runs_one_commits(place):
    for round_ in (1, 2):
        outcomes = race(place, ["run"] * 3)
        (winner,) = [outcome for outcome in outcomes if not isinstance(outcome, StyloError)]
        assert all(f"another run ({winner.run_id})" in str(lost) for lost in outcomes if lost is not winner)
        assert label_of(place) == winner.state["label"]
        assert len(run_folders(place)) == len(select(place, "SELECT run_id FROM runs")) == round_


def test_different_commands_may_run_at_once(place):
    outcomes = race(place, ["run", "evaluate", "coauthors"])
    assert outcomes == [committed(place, command) for command in ("run", "evaluate", "coauthors")]
    # Whether evaluate's document is shown depends on whether it finished after `run`.
    assert select(place, "SELECT doc_id FROM documents WHERE doc_id != '1'") == [("0",), ("2",)]
    assert len(select(place, "SELECT run_id FROM runs")) == 3
    assert list(versions(place, "runs")) == list(read_manifest(place).history)


def test_a_failed_run_leaves_only_its_counts(place):
    first = commit(place, "first")
    with pytest.raises(KeyboardInterrupt), begin(place) as run:
        run.tables.write("markers", 0, rows("markers", doc_id=["second"]))
        files.write(files.join(run.cache, "counts"), b"x")
        raise KeyboardInterrupt
    assert (label_of(place), run_folders(place)) == ("first", {first.run_id})
    assert (listing(first.cache), read_manifest(place).running) == ({"counts"}, {})


def killed_run(out, step):
    """Commits in a child that dies at its nth write: locally, with the file written but not yet named."""
    if not (child := os.fork()):
        try:
            from stylo_spark.store import s3

            writes = iter(range(1, 1000))

            def deadly(function):
                def call(*arguments, **options):
                    if next(writes) == step:
                        os.kill(os.getpid(), signal.SIGKILL)
                    return function(*arguments, **options)

                return call

            os.replace, os.link, s3.write, s3.swap = map(deadly, (os.replace, os.link, s3.write, s3.swap))
            commit(out, "killed")
            os._exit(next(writes) - 1)
        finally:
            os._exit(255)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def test_kill_9_leaves_the_previous_result_and_no_lock(place):
    commit(place, "first")
    # The child is forked after deltalake has been used, which that library cannot bear by itself.
    writes = killed_run(place, None)
    assert 20 < writes < 255
    commit(place, "whole")
    # After the swap come three Delta logs, and the manifest's note that they are written.
    swap = writes - 4
    # Signing the manifest, the tables, the merged tables, the record, and the swap itself.
    for step in (1, 2, 4, swap // 2, swap - 1, swap):
        assert killed_run(place, step) == -signal.SIGKILL
        assert label_of(place) == "whole"
    assert killed_run(place, swap + 1) == -signal.SIGKILL
    killed, last = read_manifest(place).run_id, commit(place, "next")
    assert (label_of(place), len(select(place, "SELECT run_id FROM runs"))) == ("next", 5)
    assert delta_rows(place, "documents", versions(place, "documents")[killed], "doc_id") == [("killed",)]
    prune(place, keep=2, grace_days=7)
    assert run_folders(place) == {killed, last.run_id}


def test_a_kill_in_the_very_first_write_leaves_a_usable_out(tmp_path):
    assert killed_run(str(tmp_path), 1) == -signal.SIGKILL
    commit(str(tmp_path), "first")
    assert label_of(str(tmp_path)) == "first"


def on_manifest_puts(proxy, faults):
    faults = iter(faults)
    proxy.script = lambda method, path, _: (
        next(faults, None) if method == "PUT" and MANIFEST in path else None
    )


@pytest.mark.parametrize("faults", [["lose_reply"], ["conflict"] * 3, ["lose_reply"] + ["throttle"] * 30])
def test_a_commit_whose_reply_is_lost_or_refused_counts_once(s3, s3_proxy, faults):
    out = s3.bucket()
    with begin(out) as run:
        on_manifest_puts(s3_proxy, faults)
        finish(run, "first")
    assert s3_proxy.injected[faults[0]]
    assert (label_of(out), select(out, "SELECT run_id FROM runs")) == ("first", [(run.run_id,)])


def test_a_lost_reply_is_recognised_after_a_later_commit(tmp_path, monkeypatch):
    out, swap = str(tmp_path), files.swap

    def swap_then_be_overtaken(*arguments):
        assert swap(*arguments)
        monkeypatch.undo()
        commit(out, "second")
        return False

    with begin(out) as run:
        monkeypatch.setattr(files, "swap", swap_then_be_overtaken)
        finish(run, "first")
    assert (label_of(out, run.run_id), label_of(out)) == ("first", "second")


def test_an_interrupt_just_after_the_swap_removes_nothing(tmp_path, monkeypatch):
    swap = files.swap

    def interrupted(*arguments):
        swap(*arguments)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), begin(str(tmp_path)) as run:
        monkeypatch.setattr(files, "swap", interrupted)
        finish(run, "first")
    assert label_of(str(tmp_path)) == "first"


def test_a_commit_that_s3_never_takes_fails_and_keeps_the_old_result(s3, s3_proxy):
    out = s3.bucket()
    commit(out, "first")
    with pytest.raises(StyloError, match="SlowDown"), begin(out) as run:
        on_manifest_puts(s3_proxy, ["throttle"] * 1000)
        finish(run, "second")
    assert label_of(out) == "first"


def test_commits_and_queries_through_a_faulty_network(s3, s3_proxy):
    out = s3.bucket()
    s3_proxy.rate = 0.2
    for label in "ab":
        commit(out, label)
        assert label_of(out) == label
    assert len(select(out, "SELECT run_id FROM runs")) == 2
    with begin(out) as run:
        for part in range(8):
            run.tables.write(
                "markers", part, rows("markers", count=range(50_000 * part, 50_000 * (part + 1)))
            )
        run.commit(tables=["markers"], texts=1, texts_counted=1)
    s3_proxy.faults = ["cut"]
    assert select(out, "SELECT count(DISTINCT count), sum(count) FROM markers") == [
        (400_000, sum(range(400_000)))
    ]
    assert set(s3_proxy.injected) == set(FAULTS)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b'{"format_version": 99, "tables": 1}', "format version 99"), (b"[1]", "damaged"), (b"{", "damaged")],
)
def test_a_manifest_that_we_cannot_read_is_refused_and_left(tmp_path, content, message):
    (tmp_path / MANIFEST).write_bytes(content)
    for use in (lambda out: commit(out, "a"), connect, lambda out: prune(out, 1, 0)):
        with pytest.raises(InputError, match=message):
            use(str(tmp_path))
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {MANIFEST: content}


def test_an_out_that_is_a_file_is_refused(place):
    files.write(place, b"mine")
    with pytest.raises(InputError, match="is a file"), begin(place):
        pytest.fail("the run began")
    assert files.read(place) == b"mine"


@pytest.mark.parametrize(("file", "out"), [("a", "a/b/c"), ("cache", "."), ("runs", "."), ("tables", ".")])
def test_a_file_in_the_way_is_refused(tmp_path, file, out):
    (tmp_path / file).write_text("mine")
    with pytest.raises(InputError, match="a file"), begin(str(tmp_path / out)):
        pytest.fail("the run began")
    assert (tmp_path / file).read_text() == "mine"


@pytest.mark.parametrize("out", ["s3://bucket/a//b", os.fsdecode(b"caf\xe9")])
def test_an_out_that_parquet_readers_cannot_name_is_refused(out):
    with pytest.raises(InputError, match="another name"), begin(out):
        pytest.fail("the run began")


def test_an_s3_out_may_have_an_odd_name(s3):
    out = s3.bucket() + "/it's é+%20#?[a]=1"
    commit(out, "first")
    assert label_of(out) == "first"


def test_a_reader_can_query_but_not_run(s3, monkeypatch):
    out = s3.bucket()
    commit(out, "first")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader-key")
    assert label_of(out) == "first"
    with pytest.raises(InputError, match="cannot write to"), begin(out):
        pytest.fail("the run began")


def test_credentials_in_settings_are_never_stored(tmp_path):
    settings = Settings(markers=MarkerSettings(background="s3://key:hush@bucket/a"))
    with (
        pytest.raises(InputError, match="credentials"),
        begin_run(str(tmp_path), "run", corpus=".", settings=settings),
    ):
        pytest.fail("the run began")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["it's; a ${b} count=1", "[a]*?\\", "Brontë %20#"])
def test_an_out_may_have_any_name_and_be_moved(tmp_path, name):
    commit(str(tmp_path / name), "first")
    assert label_of(str(tmp_path / name)) == "first"
    assert select(str(tmp_path / name), "SELECT count FROM markers") == [(0,), (1,)]
    (tmp_path / name).rename(tmp_path / "moved")
    assert label_of(str(tmp_path / "moved")) == "first"


def test_a_lost_part_is_an_error_not_fewer_rows(tmp_path):
    result = commit(str(tmp_path), "first")
    Path(result.parts["markers"][1]).unlink()
    with pytest.raises(StyloError, match=r"markers.* is (missing|damaged)"):
        result.table("markers")


@pytest.mark.parametrize("ignored", ["If-Match", "If-None-Match"])
def test_a_server_that_ignores_conditions_is_refused(s3, s3_proxy, ignored):
    commit(out := f"{s3.bucket()}/out", "first")
    s3_proxy.script = lambda method, path, headers: (
        "ignore_condition" * (ignored in headers and path.endswith("/heartbeat"))
    )
    with pytest.raises(InputError, match="ignores the condition"):
        commit(out, "second")
    assert label_of(out) == "first"


def test_a_server_may_want_bare_etags_and_md5(s3, s3_proxy):
    def strict(method, path, headers):
        if method == "PUT" and '"' in headers.get("If-Match", ""):
            return "conflict"
        return "unsupported" * (path.endswith("?delete") and "Content-MD5" not in headers)

    s3_proxy.script, out = strict, f"{s3.bucket()}/out"
    for label in ("first", "second"):
        commit(out, label)
    assert len(prune(out, 1, 0).runs) == 1
    assert (label_of(out), len(run_folders(out))) == ("second", 1)
    assert any(path.endswith("?delete") for _, path in s3_proxy.requests)


def test_the_manifest_lists_each_tables_files_and_rows(place):
    commit(place, "first")
    listed = json.loads(files.read(files.join(place, "stylo-manifest.json")))["files"]
    assert listed["markers"] == {"part-00000.parquet": 1, "part-00001.parquet": 1}
    assert listed["verdicts"] == {"part-00000.parquet": 0} and listed.keys() == SCHEMAS.keys()


def test_one_slow_answer_for_credentials_is_waited_out(s3, monkeypatch):
    answer, unanswered = boto3.Session.get_credentials, [None]
    monkeypatch.setattr(
        boto3.Session, "get_credentials", lambda self: unanswered.pop() if unanswered else answer(self)
    )
    monkeypatch.setenv("AWS_REGION", "us-east-1")  # any change of the variables makes a new client
    commit(out := f"{s3.bucket()}/out", "first")
    assert (label_of(out), unanswered) == ("first", [])
