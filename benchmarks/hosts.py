"""Runs the job on three hosts that share only S3, cuts a worker off, and checks the tables.

python -m benchmarks.hosts      from the project's root, as root on Linux; it needs SeaweedFS's `weed`
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks import namespaces
from benchmarks.harness import ROOT, figure, finish
from deploy.servers import QUICK_JVM, Host, process_group, seaweedfs, spark_home, standalone
from tests.corpora import SMALL, tables
from tests.nights import COMPARED, PATIENCE_SECONDS, first_night, put, run, until

CORPUS, OUT = "s3://hosts/corpus", "s3://hosts/out"
HOSTS = ("driver", "steady", "lost")
CUT_AFTER = " vocabulary: "  # in the log: the workers have counted and shuffled, and most stages are to come
SETTINGS = {
    "speculation": "true",
    "speculation.quantile": "0.5",
    "speculation.task.duration.threshold": "10s",  # for stages of one task
    # Spark would wait two minutes for each sign of life.
    "network.timeout": "30s",
    "executor.heartbeatInterval": "5s",
    "network.timeoutInterval": "5s",
    "shuffle.io.maxRetries": "0",
    "scheduler.minRegisteredResourcesRatio": "1",
    "cores.max": "2",
    "executor.extraJavaOptions": QUICK_JVM,
    "eventLog.enabled": "true",
    "eventLog.compress": "false",
    "eventLog.rolling.enabled": "false",
    "ui.enabled": "false",
    "log.level": "ERROR",
}


def submit(driver: Host, master: str, environment: dict[str, str], disk: Path, log: Path) -> list[Any]:
    """Runs the job, and cuts a worker off on the way. Returns Spark's events."""
    settings = SETTINGS | {"driver.host": driver.address, "eventLog.dir": str(disk)}
    command = [*driver.enter, str(spark_home() / "bin/spark-submit"), "--master", master]
    command += [f"--conf=spark.{key}={value}" for key, value in settings.items()]
    command += [str(ROOT / "jobs/run.py"), CORPUS, "--out", OUT, *SMALL]
    own = {"SPARK_LOCAL_IP": driver.address, "SPARK_LOCAL_DIRS": str(disk), "PYTHONPATH": str(ROOT)}
    with process_group(command, environment | own, log) as job:
        until(lambda: CUT_AFTER in log.read_text() or job.poll() is not None)
        namespaces.cut_off("lost")
        if job.wait(PATIENCE_SECONDS):
            sys.exit(f"The job failed:\n{log.read_text()}")
    lines = subprocess.check_output([*driver.enter, "sh", "-c", 'cat "$0"/app-*', disk]).splitlines()
    return list(map(json.loads, lines))


def compare(work: Path) -> None:
    """Makes the hosts and the servers, runs the job, and prints the figures."""
    (disk := work / "disk").mkdir()
    namespaces.name_hosts(HOSTS, work)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"TMPDIR": str(disk), "JAVA_TOOL_OPTIONS": f"-Djava.io.tmpdir={disk}"}
    environment |= {"SPARK_HOME": str(spark_home()), "PYSPARK_PYTHON": sys.executable}
    with ExitStack() as running:
        s3 = running.enter_context(seaweedfs(work / "s3", "hosts", address=namespaces.SWITCH))
        os.environ.update(s3)
        put(CORPUS, first_night())
        expected = run(CORPUS, work / "local")
        # The workers do not see the package either, so they run what the driver sends.
        hosts = [
            running.enter_context(
                namespaces.host(name, number, [disk, ROOT / "stylo_spark"] if number else [disk])
            )
            for number, name in enumerate(HOSTS)
        ]
        master = running.enter_context(standalone(disk / "spark", environment, hosts=hosts))
        events = submit(hosts[0], master, environment | s3, disk, work / "job.log")
        found = tables(OUT, COMPARED)

    ended = [event for event in events if event["Event"] == "SparkListenerTaskEnd"]
    done = [event["Task Info"] for event in ended if event["Task End Reason"]["Reason"] == "Success"]
    for name, host in zip(HOSTS[1:], hosts[1:], strict=True):
        figure(f"tasks finished on the {name} worker", sum(task["Host"] == host.address for task in done), 1)
    figure("tasks finished by a speculative attempt", sum(task["Speculative"] for task in done), floor=1)
    lost = sum(event["Event"] == "SparkListenerExecutorRemoved" for event in events)
    figure("executors that Spark gave up", lost)
    figure("rows compared", sum(map(len, expected.values())), floor=1)
    figure(
        "tables that differ from the local engine's",
        sum(found[name] != expected[name] for name in COMPARED),
        ceiling=0,
    )


if __name__ == "__main__":
    if reason := namespaces.obstacle():
        print(f"Skipped: {reason}")
        sys.exit()
    namespaces.isolate()
    with tempfile.TemporaryDirectory(prefix="stylo-hosts-") as folder:
        compare(Path(folder))
    finish()
