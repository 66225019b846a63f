"""spark-submit, a standalone cluster and S3, as an operator would use them."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import threading
import venv
import zipfile
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from types import SimpleNamespace

import psutil
import pyspark
import pytest

from deploy.servers import QUICK_JVM, process_group, spark_home, standalone
from stylo_spark.store import files
from tests.corpora import SMALL, rows, tables
from tests.nights import COMPARED, PATIENCE_SECONDS, ROOT, assert_same
from tests.s3_server import KEY, SECRET

pytestmark = pytest.mark.cluster


def bare_python(folder):
    """This environment's libraries, without the package and the .pth files that could lead to it."""
    venv.create(folder, symlinks=True)
    (libraries,) = folder.glob("lib/python*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(word in entry.name for word in ("stylo", ".pth", "pandas", "pyspark", "py4j")):
            (libraries / entry.name).symlink_to(entry)
    attempt = subprocess.run(
        [folder / "bin/python", "-I", "-c", "import numpy, stylo_spark"], capture_output=True
    )
    assert b"No module named 'stylo_spark'" in attempt.stderr
    return folder / "bin/python"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two workers that have neither the package nor the S3 server's keys."""
    folder = tmp_path_factory.mktemp("standalone")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "PY"))}
    # The driver's variables must displace these.
    environment |= {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL_S3": "http://127.0.0.1:9",
        "AWS_SESSION_TOKEN": "the workers' own",
    }
    variables = {
        "SPARK_HOME": str(spark_home()),
        "SPARK_SUBMIT_OPTS": QUICK_JVM,
        "PYSPARK_PYTHON": str(bare_python(tmp_path_factory.mktemp("bare"))),
        "PYSPARK_DRIVER_PYTHON": sys.executable,
    }
    with standalone(folder, environment) as master:
        yield SimpleNamespace(master=master, folder=folder, variables=variables)


@contextmanager
def submitted(cluster, log, job, *settings, script=ROOT / "jobs/run.py", **variables):
    settings += (
        f"spark.executor.extraJavaOptions={QUICK_JVM}",
        "spark.log.level=ERROR",
        "spark.ui.enabled=false",
    )
    options = [option for setting in settings for option in ("--conf", setting)]
    command = [str(spark_home() / "bin/spark-submit"), "--master", cluster.master, *options]
    with process_group(
        [*command, str(script), *job], os.environ | cluster.variables | variables, log
    ) as process:
        yield process


def processes_in(folder):
    """Those whose working folder is below one of the test's own."""
    found = psutil.process_iter(["cwd", "cmdline"])
    return [each for each in found if each.info["cwd"] and Path(each.info["cwd"]).is_relative_to(folder)]


@pytest.mark.end_to_end
def test_the_cluster_gives_a_local_runs_tables_and_shows_no_credentials(
    first, cluster, s3, s3_proxy, tmp_path
):
    out, log, events = f"{s3.bucket()}/out", tmp_path / "submit.log", tmp_path / "events"
    events.mkdir()
    arguments, listening = [], set()

    def look_around(method, path, headers):
        if method == "PUT" and "/verdicts/" in path:
            for process in processes_in(cluster.folder) + processes_in(tmp_path):
                arguments.append(" ".join(process.info["cmdline"]))
                sockets = process.net_connections()
                listening.update(each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN)

    s3_proxy.script = look_around
    logged = ["spark.eventLog.enabled=true", "spark.eventLog.compress=false", f"spark.eventLog.dir={events}"]
    with submitted(cluster, log, [first.corpus, "--out", out, *SMALL], *logged) as process:
        assert process.wait(PATIENCE_SECONDS) == 0, log.read_text()

    assert_same(out, first.tables)
    assert all(first.tables[name] for name in ("neighbours", "verdicts", "rejects", "markers", "evidence"))
    assert rows(out, "SELECT author FROM verdicts WHERE known_author IS NULL ORDER BY 1") == [
        ("Ames",),
        ("Brook",),
    ]
    assert json.loads(rows(out, "SELECT environment FROM runs")[0][0])["pyspark"] == pyspark.__version__

    output = log.read_text()
    # Spark greets before it takes the log level.
    ours = output.partition("Spark: 2 cores")[2]
    assert "Spark: 2 cores" in output
    assert re.search(r"^\d{4}-\d\d-\d\dT[\d:]{8} count: 2 tasks in [\d.]+ s$", output, re.MULTILINE)
    assert not re.search(r"[\r\x1b]|Traceback|Warning| INFO | ERROR |\tat ", ours), output

    event_log = "".join(file.read_text() for file in events.rglob("*app-*") if file.is_file())
    assert set(re.findall(r'"SparkListenerTaskEnd".*?"Executor ID":"(\d+)"', event_log)) == {"0", "1"}
    assert sum("CoarseGrainedExecutorBackend" in line for line in arguments) >= 2
    assert all((getattr(ip, "ipv4_mapped", None) or ip).is_loopback for ip in map(ip_address, listening))

    logs = [*cluster.folder.glob("*.log"), *cluster.folder.glob("worker-*/*/*/std*")]
    assert any("Launch command" in file.read_text() for file in logs)
    places = {
        "output": output,
        "event log": event_log,
        "arguments": str(arguments),
        "tables": str(tables(out, [*COMPARED, "changes", "runs"])),
        **{str(file): file.read_text() for file in logs},
        **{entry.url: files.read(entry.url).decode("latin-1") for entry in files.walk(out)},
    }
    assert [place for place, text in places.items() if KEY in text or SECRET in text] == []


def test_killing_the_executors_changes_nothing(first, cluster, s3, s3_proxy, tmp_path):
    out, log, killed, once = f"{s3.bucket()}/out", tmp_path / "submit.log", [], threading.Lock()

    def kill(method, path, headers):
        """Both, so that the one that is writing dies, and with it the shuffle files of both."""
        if method == "PUT" and "/candidates/" in path and once.acquire(blocking=False):
            for process in processes_in(cluster.folder):
                if "CoarseGrainedExecutorBackend" in str(process.info["cmdline"]):
                    for each in [process, *process.children(recursive=True)]:
                        each.kill()
                    killed.append(process)
            return "lose_reply"

    s3_proxy.script = kill
    with submitted(cluster, log, [first.corpus, "--out", out, "--method", "kld-words"]) as process:
        assert process.wait(PATIENCE_SECONDS) == 0, log.read_text()
    assert len(killed) == 2
    sql = "FROM candidates WHERE method = 'kld-words' ORDER BY ALL"
    assert rows(out, sql) == rows(first.out, sql)


def test_a_cluster_with_no_room_fails_in_bounded_time(first, cluster, tmp_path):
    log, job = tmp_path / "submit.log", [first.corpus, "--out", first.out]
    with submitted(cluster, log, job, "spark.executor.memory=64g", STYLO_SPARK_WAIT_SECONDS="1") as process:
        assert process.wait(PATIENCE_SECONDS) == 1
    assert f"stylo-spark: {cluster.master} has given no executor for 1 s" in log.read_text()
    assert not re.search(r"Traceback|\tat ", log.read_text())
    assert_same(first.out, first.tables)


def test_the_package_works_from_a_zip_as_py_files_sends_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "package.zip", "w") as archive:
        for file in (ROOT / "stylo_spark").rglob("*"):
            if "__pycache__" not in file.parts:
                archive.write(file, file.relative_to(ROOT))
    code = """
import stylo_spark.pipelines.coauthors, stylo_spark.report.templating as templating
from stylo_spark.engines.archive import PACKAGE
from stylo_spark.kernels.tokens import token_hashes
from stylo_spark.markers import lexicon, tagwords
assert PACKAGE.parent.suffix == ".zip" and not PACKAGE.is_dir()
assert len(token_hashes(lexicon.english_function_words())) == 363 and lexicon.tags()
assert tagwords.tagword("better", tagwords.tag_text("He ran fast").tags[-1], "lemma")
assert templating.template_text("report.html")
"""
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": "package.zip"}, cwd=tmp_path, check=True
    )


def submit(cluster, folder, code, *settings):
    """The lines that a script prints behind `> `."""
    (script := folder / "script.py").write_text(code)
    with submitted(
        cluster, log := folder / "submit.log", [], *settings, script=script, PYTHONPATH=str(ROOT)
    ) as process:
        assert process.wait(PATIENCE_SECONDS) == 0, log.read_text()
    return re.findall(r"(?m)^> (.*)", log.read_text())


SICK = """
import os, time
from stylo_spark.engines.choice import start_engine
from stylo_spark.errors import StyloError

def task(item):
    if "worker-0" in os.getcwd():
        raise StyloError("S3 kept failing")
    time.sleep(0.3)
    return item

with start_engine(True, "") as engine:
    while len(set(engine.map("meet", lambda _: (time.sleep(0.3), os.getcwd())[1], [0, 1]))) < 2:
        pass
    print(">", engine.map("map", task, range(4)))
    print(">", engine.shuffle("shuffle", range(4), [lambda n: [(n % 2, task(n))]], lambda _, ns: sum(ns), 2))
"""


def test_one_sick_executor_does_not_end_the_job(cluster, tmp_path):
    assert submit(cluster, tmp_path, SICK) == ["[0, 1, 2, 3]", "[2, 4]"]


LONG_LIVED = """
import subprocess, sys
from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway

if len(sys.argv) == 1:
    context = SparkContext()
    for digest in ("one", "one", "another"):
        subprocess.run([sys.executable, __file__, digest], check=True)
    # The executor that runs this ends, so a new one must fetch all that was sent.
    def end_executor(_):
        import psutil, pyspark
        if not pyspark.TaskContext.get().attemptNumber():
            next(each for each in psutil.Process().parents() if each.name() == "java").kill()
        return __import__("stylo_spark").__name__
    print(">", *context.parallelize([0], 1).map(end_executor).collect())
else:
    from stylo_spark.engines import choice, classic

    # As Livy's Python does, this one joins a context that the JVM has already.
    jvm = (gateway := launch_gateway()).jvm
    running = jvm.JavaSparkContext(jvm.org.apache.spark.SparkContext.getOrCreate())
    context = SparkContext(gateway=gateway, jsc=running, conf=SparkConf(_jconf=running.getConf()))
    classic.code_digest = lambda: sys.argv[1]
    try:
        with choice.start_engine(context, "") as engine:
            print(">", engine.map("map", abs, [-1]))
    except Exception as error:
        print(">", str(error)[-40:])
"""


def test_a_context_that_outlives_python_takes_more_jobs_and_new_executors(cluster, tmp_path):
    first, second, other, unrelated = submit(cluster, tmp_path, LONG_LIVED, "spark.cores.max=1")
    assert (first, second, unrelated) == ("[1]", "[1]", "stylo_spark") and other.endswith("restart Spark")
