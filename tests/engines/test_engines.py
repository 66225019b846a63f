"""What every engine promises, and that all give the same tables."""

import os
import time
from contextlib import closing
from functools import partial

import numpy as np
import pytest

import stylo_spark
from stylo_spark.engines.choice import start_engine
from stylo_spark.engines.classic import RddEngine
from stylo_spark.engines.spark import BATCH_SETTING
from stylo_spark.errors import InputError, StyloError
from stylo_spark.store import files
from tests.corpora import SMALL_SETTINGS, rows, tables, write
from tests.methods.paragraphs.writers import in_turns
from tests.methods.paragraphs.writers import write as paragraphs
from tests.nights import first_night, run

SESSIONS = {"classic": "spark", "connect": "remote"}
ON_SPARK = ["classic", pytest.param("connect", marks=pytest.mark.cluster)]


@pytest.fixture(params=ON_SPARK)
def session(request):
    return request.getfixturevalue(SESSIONS[request.param])


@pytest.fixture(params=["local", "one machine", *ON_SPARK])
def engine(request, tmp_path):
    if request.param == "one machine":
        with closing(RddEngine(request.getfixturevalue("spark").sparkContext, str(tmp_path), None)) as own:
            yield own
        return
    session = request.getfixturevalue(SESSIONS[request.param]) if request.param in SESSIONS else None
    with start_engine(session, str(tmp_path)) as started:
        yield started


def test_map_keeps_the_order_and_items_may_hold_broadcasts(engine):
    large = engine.broadcast(np.arange(100_000))
    items = [(large, engine.broadcast(number)) for number in (5, 3, 4)]
    assert engine.map("read", lambda item: item[0].value[item[1].value :].sum(), items) == [
        sum(range(number, 100_000)) for number in (5, 3, 4)
    ]
    assert engine.map("nothing", abs, []) == []


def test_large_results_come_back_whole(engine):
    found = engine.map("large", partial(np.full, 100_000), [1, 2])
    assert [each.tolist() for each in found] == [[1] * 100_000, [2] * 100_000]


def test_a_broadcast_is_released_when_the_driver_lets_go_of_it(engine, monkeypatch):
    released, release = [], engine._release
    monkeypatch.setattr(engine, "_release", lambda sent: (released.append(sent), release(sent)))
    kept, dropped = (engine.broadcast(np.full(100_000, n)) for n in (1, 2))
    assert engine.map("read", lambda shared: shared.value.sum(), [kept, dropped]) == [100_000, 200_000]
    sent = dropped._sent
    del dropped
    assert engine.map("read", lambda shared: shared.value.sum(), [kept]) == [100_000]
    assert released == [sent]


def test_a_shuffle_brings_each_buckets_pieces_together(engine):
    def by_remainder(start):
        numbers = np.arange(start, start + 30_000)
        return [(bucket, numbers[numbers % 3 == bucket]) for bucket in (2, 0)]

    def by_half(pieces):
        numbers = np.concatenate(pieces)
        return [(half, numbers[numbers // 30_000 == half]) for half in (0, 1)]

    found = engine.shuffle(
        "two steps", [0, 30_000], [by_remainder, by_half], lambda n, p: (n, sorted(np.concatenate(p))), 3
    )
    halves = [[n for n in range(start, start + 30_000) if n % 3 != 1] for start in (0, 30_000)]
    assert found == list(enumerate(halves))
    assert engine.shuffle("no pieces", [0], [lambda _: ()], max, 2) == []


def test_a_failure_arrives_as_itself_from_any_step(engine):
    def fail(error, item):
        if item:
            raise error
        return [(0, item)]

    with pytest.raises(InputError, match=r"^naïve input$"):
        engine.shuffle("fail", [0, 1], [partial(fail, InputError("naïve input"))], lambda *_: None, 2)
    with pytest.raises(StyloError, match=r"^a task failed on .*Input/output error$"):
        engine.map("fail", partial(fail, OSError(5, "Input/output error")), [1])


@pytest.mark.parametrize("kind", ["local", "classic"])
def test_a_failure_does_not_wait_for_the_other_tasks(kind, request, tmp_path):
    def task(item):
        if not item:
            raise InputError("the first")
        time.sleep(0.5)
        (tmp_path / str(item)).touch()

    session = request.getfixturevalue("spark") if kind == "classic" else None
    with pytest.raises(InputError), start_engine(session, str(tmp_path)) as engine:
        engine.map("fail", task, range(200))
    assert len(list(tmp_path.iterdir())) < 100


def test_a_local_worker_that_dies_is_one_line_and_the_next_job_has_new_ones(tmp_path):
    with pytest.raises(StyloError, match="a worker process died"), start_engine(None, "") as engine:
        engine.map("die", os._exit, [1])
    with start_engine(None, "") as engine:
        assert len(set(engine.map("again", lambda _: os.getpid(), range(6)))) <= engine.cores


def test_workers_have_the_drivers_aws_variables_of_the_moment(session, tmp_path, monkeypatch):
    def read():
        with start_engine(session, str(tmp_path)) as engine:
            return set(engine.map("read", os.getenv, ["AWS_REQUEST_CHECKSUM_CALCULATION"] * 2))

    with monkeypatch.context() as patch:
        patch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
        assert read() == {"when_required"}
    assert read() == {None}


def test_an_executor_that_lacks_a_library_names_it(spark, tmp_path):
    with pytest.raises(InputError, match="has no absent: set PYSPARK"), start_engine(spark, "") as engine:
        engine.map("import", __import__, ["absent"])


@pytest.mark.cluster
def test_what_goes_through_the_store_is_the_arrays_alone(remote, tmp_path):
    with start_engine(remote, str(tmp_path)) as engine:
        engine.broadcast({"name": "not stored", "numbers": np.arange(100_000)})
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [np.arange(100_000).tobytes()]


def test_spark_gives_the_same_tables_and_stays_usable(session, first, s3):
    out = f"{s3.bucket()}/out"
    assert run(first.corpus, out, session) == first.tables
    assert not [entry.path for entry in files.walk(out) if "scratch" in entry.path]
    assert session.range(3).count() == 3


@pytest.mark.end_to_end
def test_a_dataframe_gives_what_files_give(session, first, tmp_path):
    texts = first_night()
    about = [(name, None if "questioned" in name else name.split("/")[0], texts[name], 1) for name in texts]
    frame = session.createDataFrame(about, "`ID` string, Author string, `the.text` string, other int")
    frame = frame.selectExpr("*", "7.0 AS Pool", "map('on', date '1850-03-01') AS sent")
    settings = SMALL_SETTINGS | {"input.text_column": "the.text", "input.keep_columns": ["sent"]}
    result = stylo_spark.run(frame, tmp_path, session, methods="kld-words", settings=settings)
    sql = "FROM neighbours WHERE method = 'kld-words' ORDER BY ALL"
    assert rows(tmp_path, sql) == rows(first.out, sql)
    assert set(result.table("documents")["source"].to_pylist()) == {"DataFrame"}
    kept = '{"sent": {"on": "1850-03-01"}}'
    assert rows(tmp_path, "SELECT DISTINCT pool, metadata FROM documents") == [("7", kept)]
    assert rows(tmp_path, "SELECT source, detail[:17] FROM rejects") == [("DataFrame", "id Cole/empty.txt")]
    assert not list(tmp_path.glob("runs/*/files/**/*.parquet"))
    with pytest.raises(InputError, match="the DataFrame: no column 'text'"):
        stylo_spark.run(frame, tmp_path, session)


@pytest.mark.cluster
def test_coauthors_is_the_same_on_connect(remote, tmp_path):
    texts = {
        f"{name}/{n}.txt": "\n\n".join(paragraphs(name, 30, n)) for name in ("Ann", "Bob") for n in range(2)
    }
    corpus = write(tmp_path / "corpus", texts | {"questioned/joint.txt": in_turns(["Ann", "Bob"], [9, 9])[0]})
    for name, session in (("local", None), ("connect", remote)):
        stylo_spark.coauthors(corpus, tmp_path / name, session, settings={"paragraphs.fits": 4})
    names = ["paragraphs", "shares", "texts", "metrics"]
    assert tables(tmp_path / "connect", names) == tables(tmp_path / "local", names)


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs /proc")
def test_a_folder_that_executors_do_not_share_is_refused(spark, tmp_path, monkeypatch):
    # This path leads every process to its own working folder, as a local disk does every machine.
    monkeypatch.chdir(write(tmp_path, {"corpus/Ames/0.txt": "Some words."}))
    with pytest.raises(InputError, match=r"does not see /proc/self/cwd/corpus/Ames/0.txt .* s3://"):
        stylo_spark.run("/proc/self/cwd/corpus", tmp_path / "out", spark)
    with pytest.raises(InputError, match="does not see /proc/self/cwd/out/"):
        stylo_spark.run(tmp_path / "corpus", "/proc/self/cwd/out", spark)


@pytest.mark.end_to_end
def test_a_dataframe_comes_in_batches_that_fit_the_heap(spark):
    before = spark.conf.get(BATCH_SETTING)
    frame = spark.range(100, numPartitions=1).selectExpr("concat(id, repeat('word ', 200000)) AS text")
    with start_engine(spark, "") as engine:
        (sizes,) = engine.map_rows("read", lambda batches: [len(batch) for batch in batches], frame)
    assert sum(sizes) == 100 and max(sizes) < 80
    assert spark.conf.get(BATCH_SETTING) == before


def test_a_full_disk_in_the_jvm_is_one_line(spark, caplog):
    frame = spark.range(1).selectExpr("string(raise_error('No space left on device')) AS text")
    with pytest.raises(StyloError, match=r"^Spark has no space left"), start_engine(spark, "") as engine:
        engine.map_rows("read", lambda batches: len(list(batches)), frame)
    assert "Spark says" not in caplog.text
