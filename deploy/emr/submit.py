"""One night on EMR: python -m deploy.emr.submit CORPUS OUT --staging s3://BUCKET/PREFIX --subnet ID

Starts a cluster that runs the job, prunes OUT and shuts down. Exits with 0 only if both steps succeeded.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import boto3
from boto3.exceptions import S3UploadFailedError
from botocore.exceptions import BotoCoreError, ClientError, WaiterError

from deploy.check_request import check_request
from deploy.emr.sizes import default_driver, instance, spark_sizes, yarn_sizes
from deploy.requirements import ROOT, requirements
from stylo_spark.configuration import read_settings
from stylo_spark.errors import InputError
from stylo_spark.stages.references import NONE
from stylo_spark.store.files import is_s3

CODE = "/opt/stylo-spark"  # as in the bootstrap script
PYTHON = f"{CODE}/venv/bin/python"


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m deploy.emr.submit", description=__doc__.split("\n\n")[1])
    parser.add_argument("corpus", type=s3_url)
    parser.add_argument("out", type=s3_url)
    parser.add_argument("--staging", type=s3_url, required=True, help="where the code and EMR's logs go")
    parser.add_argument("--subnet", required=True, help="one from which the nodes can reach PyPI")
    parser.add_argument("--labels", type=s3_url)
    parser.add_argument("--summary", type=s3_url, help="where the job writes how it ended")
    parser.add_argument("--config", type=Path, default=ROOT / "conf/nightly.toml")
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--instance-type", type=instance, default="m6i.xlarge", help="TYPE or TYPE:CORES:GIB")
    parser.add_argument("--driver-instance-type", type=instance, help="default: that family's 2xlarge")
    parser.add_argument("--release", default="emr-7.8.0")
    parser.add_argument("--service-role", default="EMR_DefaultRole_V2")
    parser.add_argument("--instance-profile", default="EMR_EC2_DefaultRole", help="the nodes' access to S3")
    parser.add_argument("--dry-run", action="store_true", help="check and print the request; contact nobody")
    given = parser.parse_args(arguments)
    if given.workers < 1:
        parser.error("--workers takes 1 or more")
    try:
        check_settings(given.config)
    except InputError as error:
        parser.error(str(error))
    return given


def check_settings(config: Path) -> None:
    """The job would find these faults too, but only once a cluster had been paid for."""
    settings = read_settings(str(config))
    paths = {
        f"markers.{key}": getattr(settings.markers, key)
        for key in ("function_words", "background", "exclude")
    }
    for key, path in (paths | {"models.reference": settings.models.reference}).items():
        if path and path != NONE and not is_s3(path):
            raise InputError(f"the nodes cannot read {path}: give {key} as an s3:// URL")


def s3_url(url: str) -> str:
    if not url.startswith("s3://"):
        raise argparse.ArgumentTypeError(f"{url} is not an s3:// URL")
    return url.rstrip("/")


def request(given: argparse.Namespace, code: str, region: str | None) -> dict[str, Any]:
    worker = given.instance_type
    driver = given.driver_instance_type or default_driver(worker)
    settings = {
        "spark.pyspark.python": PYTHON,
        "spark.pyspark.driver.python": PYTHON,
        **spark_sizes(driver, worker, given.workers),
        "spark.log.level": "ERROR",
    }
    run = ["spark-submit", "--deploy-mode", "client"]
    run += [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
    run += [f"{CODE}/run.py", given.corpus, "--out", given.out, "--config", f"{CODE}/settings.toml"]
    run += ["--labels", given.labels] if given.labels else []
    run += ["--summary", given.summary] if given.summary else []
    # boto3 does not ask a node for its region. The driver passes this on to the executors.
    in_region = ["env", f"AWS_REGION={region}"] if region else []
    steps = {"run": run, "prune": [PYTHON, "-m", "stylo_spark", "prune", given.out]}
    return {
        "Name": "stylo-spark",
        "ReleaseLabel": given.release,
        "Applications": [{"Name": "Spark"}],
        "Configurations": [{"Classification": "yarn-site", "Properties": yarn_sizes(worker)}],
        "LogUri": f"{given.staging}/logs/",
        "ServiceRole": given.service_role,
        # The policy of the default service role reaches only what has this tag.
        "Tags": [{"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"}],
        "JobFlowRole": given.instance_profile,
        "EbsRootVolumeSize": 30,
        "Instances": {
            "Ec2SubnetId": given.subnet,
            "KeepJobFlowAliveWhenNoSteps": False,
            "InstanceGroups": [
                {"InstanceRole": role, "InstanceType": kind.name, "InstanceCount": count}
                for role, kind, count in (("MASTER", driver, 1), ("CORE", worker, given.workers))
            ],
        },
        "BootstrapActions": [
            {"Name": "install", "ScriptBootstrapAction": {"Path": f"{code}/bootstrap", "Args": [code]}}
        ],
        "Steps": [
            {
                "Name": name,
                "ActionOnFailure": "TERMINATE_CLUSTER",
                "HadoopJarStep": {"Jar": "command-runner.jar", "Args": [*in_region, *command]},
            }
            for name, command in steps.items()
        ],
    }


def upload(s3: Any, code: str, config: Path) -> None:
    bucket, _, prefix = code.removeprefix("s3://").partition("/")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        wheel = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", temporary]
        subprocess.run([*wheel, str(ROOT)], check=True)
        (folder / "requirements.txt").write_text(requirements())
        shutil.copy(config, folder / "settings.toml")
        for file in (*folder.iterdir(), ROOT / "jobs/run.py", ROOT / "deploy/emr/bootstrap"):
            s3.upload_file(str(file), bucket, f"{prefix}/{file.name}")


def main(arguments: Sequence[str] | None = None) -> None:
    given = parse(arguments)
    # By itself, boto3 reads only AWS_DEFAULT_REGION and the profile.
    aws = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
    code = f"{given.staging}/code/{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
    parameters = request(given, code, aws.region_name)
    check_request("emr", "RunJobFlow", parameters)
    if given.dry_run:
        print(json.dumps(parameters, indent=2))
        return
    emr = aws.client("emr")
    upload(aws.client("s3"), code, given.config)
    cluster = emr.run_job_flow(**parameters)["JobFlowId"]
    print(f"Started {cluster}; its logs go to {given.staging}/logs/{cluster}/", file=sys.stderr)
    try:
        emr.get_waiter("cluster_terminated").wait(
            ClusterId=cluster, WaiterConfig={"Delay": 60, "MaxAttempts": 24 * 60}
        )
    except WaiterError as error:
        print(f"submit: {error}", file=sys.stderr)
    status = emr.describe_cluster(ClusterId=cluster)["Cluster"]["Status"]
    states = {step["Status"]["State"] for step in emr.list_steps(ClusterId=cluster)["Steps"]}
    if states != {"COMPLETED"}:
        sys.exit(f"submit: {cluster} is {status['State']}: {status['StateChangeReason'].get('Message')}")


if __name__ == "__main__":
    try:
        main()
    except (BotoCoreError, ClientError, S3UploadFailedError, subprocess.CalledProcessError) as failure:
        sys.exit(f"submit: {failure}")
