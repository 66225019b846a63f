"""Spark clusters and an S3 server on this machine, by default on loopback, for as long as a `with` lasts."""

import json
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from stylo_spark.engines.session import QUICK_JVM
from stylo_spark.errors import InputError, StyloError

HOST = "127.0.0.1"
START_SECONDS = 180


class Host(NamedTuple):
    address: str
    enter: Sequence[str] = ()  # put before a command, it runs that command there


def spark_home() -> Path:
    """The Spark inside the pyspark that this Python imports."""
    spec = find_spec("pyspark")
    assert spec and spec.origin
    return Path(spec.origin).parent


@contextmanager
def standalone(
    folder: Path, environment: Mapping[str, str], workers: int = 2, hosts: Sequence[Host] = ()
) -> Iterator[str]:
    """Yields the master's URL. Each worker has one core; their logs and their executors' are in `folder`.

    They run on loopback, or else on `hosts`: the master's and then each worker's.
    """
    hosts = hosts or [Host(HOST)] * (1 + workers)
    port, *pages = free_ports(workers + 2)
    url, spark_class = f"spark://{hosts[0].address}:{port}", str(spark_home() / "bin/spark-class")
    variables = {
        **environment,
        "SPARK_HOME": str(spark_home()),
        "SPARK_LOCAL_DIRS": str(folder / "scratch"),
        "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JVM} -Dspark.master.rest.enabled=false",
    }
    roles = {"master": ["master.Master", "--port", str(port)]}
    for number in range(workers):
        work = ["--cores", "1", "--memory", "2g", "--work-dir", str(folder / f"worker-{number}")]
        roles[f"worker-{number}"] = ["worker.Worker", *work, url]
    with ExitStack() as running:
        for (name, (role, *options)), page, host in zip(roles.items(), pages, hosts, strict=True):
            log = folder / f"{name}.log"
            command = [*host.enter, spark_class, f"org.apache.spark.deploy.{role}", "--host", host.address]
            command += ["--webui-port", str(page), *options]
            process = running.enter_context(
                process_group(command, variables | {"SPARK_LOCAL_IP": host.address}, log)
            )
            # A worker that finds no master waits ten seconds to ask again. An application waits for workers.
            if name == "master":
                _await(lambda: _is_listening(port, hosts[0].address), process, log)
        yield url


@contextmanager
def connect_server(folder: Path) -> Iterator[str]:
    """Yields the URL of a Spark Connect server on all this machine's cores. It needs Spark 4."""
    (port,), log = free_ports(1), folder / "connect.log"
    settings = {
        "connect.grpc.binding.address": HOST,
        "connect.grpc.binding.port": port,
        "ui.enabled": "false",
    }
    command = [str(spark_home() / "bin/spark-submit"), "--master", "local[*]", "--driver-memory", "4g"]
    command += [f"--conf=spark.{key}={value}" for key, value in settings.items()]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    with process_group(
        command, {**os.environ, "SPARK_HOME": str(spark_home()), "SPARK_LOCAL_IP": HOST}, log
    ) as process:
        _await(lambda: _is_listening(port), process, log)
        yield f"sc://{HOST}:{port}"


@contextmanager
def seaweedfs(
    folder: Path, bucket: str, key: str = "", secret: str = "", address: str = HOST
) -> Iterator[dict[str, str]]:
    """Yields the AWS variables that reach a new server, which has one empty bucket.

    The key `reader-key`, with the same secret, may read but not write.
    """
    weed = shutil.which("weed")
    if not weed:
        raise InputError("SeaweedFS's `weed` is not on PATH; conda-forge has it as seaweedfs")
    key, secret = key or secrets.token_hex(10), secret or secrets.token_hex(20)
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": secret}], "actions": actions}
        for name, actions in ((key, ["Admin"]), ("reader-key", ["Read", "List"]))
    ]
    folder.mkdir(mode=0o700)
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    flags = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports, log = free_ports(len(flags)), folder / "weed.log"
    command = [
        weed, "server", f"-dir={folder}", f"-ip={address}", f"-ip.bind={address}",
        "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256",
        "-volume.max=5000", "-s3", "-s3.port.iceberg=0", f"-s3.config={folder / 's3.json'}",
        *(f"-{flag}={port}" for flag, port in zip(flags, ports, strict=True)),
    ]  # fmt: skip
    if shutil.which("setpriv"):  # So that the server does not outlive a caller that is killed.
        command = ["setpriv", "--pdeathsig", "KILL", *command]
    endpoint = f"http://{address}:{ports[0]}"
    client = boto3.Session(key, secret, region_name="us-east-1").client(
        "s3", endpoint_url=endpoint, config=Config(retries={"total_max_attempts": 1})
    )

    def takes_writes() -> bool:
        with suppress(BotoCoreError, ClientError):
            with suppress(ClientError):
                client.create_bucket(Bucket=bucket)
            client.put_object(Bucket=bucket, Key="ready", Body=b"ready")
            return True
        return False

    try:
        # Its data is about to be thrown away, and a graceful stop takes it half a minute.
        # Each bucket has volumes of its own, and one is enough.
        with process_group(
            command, os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}, log, patience=0
        ) as process:
            _await(takes_writes, process, log)
            yield {
                "AWS_ENDPOINT_URL": endpoint,
                "AWS_ACCESS_KEY_ID": key,
                "AWS_SECRET_ACCESS_KEY": secret,
                "AWS_DEFAULT_REGION": "us-east-1",
            }
    finally:
        for port in ports:
            for left in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                left.unlink(missing_ok=True)


@contextmanager
def process_group(
    command: Sequence[str], environment: Mapping[str, str], log: Path | None = None, patience: float = 10
) -> Iterator["subprocess.Popen[bytes]"]:
    """Ends the process and its children when the block does. Ctrl-C reaches only us."""
    with ExitStack() as opened:
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
        output = opened.enter_context(log.open("wb")) if log else None
        process = subprocess.Popen(
            command,
            env=environment,
            cwd=log.parent if log else None,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(patience)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _await(ready: Callable[[], bool], process: "subprocess.Popen[bytes]", log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not ready():
        if process.poll() is not None or time.monotonic() > deadline:
            raise StyloError(f"{log.stem} did not start:\n{log.read_text(errors='replace')[-2000:]}")
        time.sleep(0.2)


def _is_listening(port: int, address: str = HOST) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


def free_ports(count: int) -> list[int]:
    """Below the range that the kernel hands to clients, one of which could take a port before its server."""
    candidates = random.SystemRandom().sample(range(12_000, 20_000), 50 * count)
    return [port for port in candidates if _is_free(port)][:count]


def _is_free(port: int) -> bool:
    with socket.socket() as probe, suppress(OSError):
        probe.bind((HOST, port))
        return True
    return False
