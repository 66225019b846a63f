"""The data files that make up a Delta table now, by its log."""

import json
import re
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from stylo_spark.corpus.partitions import partition_path
from stylo_spark.errors import InputError, StyloError
from stylo_spark.store import files
from stylo_spark.store.threads import side_by_side

ADVICE = "pass it as a DataFrame, as in stylo_spark.run(spark.table(NAME), OUT, spark=spark)"
DELTA_LOG = "_delta_log"
# With these, the log and the live Parquet files do not say by themselves what the table holds.
_HIDING_FEATURES = ("deletionVectors", "columnMapping", "catalogManaged", "catalogOwned-preview")
_HIDING_SETTINGS = {
    "delta.enableDeletionVectors": "deletionVectors",
    "delta.columnMapping.mode": "columnMapping",
}
_ABSOLUTE = re.compile(r"(?i)/|[a-z][a-z0-9+.-]*:/")


def delta_files(url: str) -> dict[str, str]:
    """Maps each live file's URL to the path that it would have in a plain partitioned folder.

    A Delta file may have any name and lie anywhere, so that path carries what only the log knows.
    """
    columns, actions = _read_log(url)
    return {
        _resolved(url, action["path"]): partition_path(
            {column: action[f"partition.{column}"] for column in columns}, f"{action['path']}.parquet"
        )
        for action in actions
    }


def _read_log(url: str) -> tuple[list[str], list[dict[str, Any]]]:
    """The partition columns, and each live file's path and values."""
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    name = f"the Delta table {files.printable(url)}"
    # deltalake's own S3 client follows neither a redirect to the bucket's region nor AWS_CA_BUNDLE.
    with TemporaryDirectory(prefix="stylo-spark-") as copy:
        _copy_log(files.join(url, DELTA_LOG), files.join(copy, DELTA_LOG))
        try:
            table = DeltaTable(copy)
            actions = pa.table(table.get_add_actions(flatten=True))
            features, about = table.protocol().reader_features or [], table.metadata()
        except (DeltaError, OSError) as error:
            raise InputError(f"cannot read {name} ({str(error).splitlines()[0]}): {ADVICE}") from None
    for setting, feature in _HIDING_SETTINGS.items():
        if about.configuration.get(setting, "none").lower() not in ("none", "false"):
            features = [*features, feature]
    if hiding := [feature for feature in _HIDING_FEATURES if feature in features]:
        raise InputError(f"{name} uses {hiding[0]}: {ADVICE}")
    columns = about.partition_columns
    return columns, actions.select(["path", *(f"partition.{column}" for column in columns)]).to_pylist()


def _copy_log(log: str, copy: str) -> None:
    """Copies the log from its last checkpoint on."""
    first = 0
    with suppress(FileNotFoundError, ValueError, KeyError):  # It is only a hint.
        first = json.loads(files.read(files.join(log, "_last_checkpoint")))["version"]

    def fetch(entry: files.Entry) -> None:
        try:
            files.write(files.join(copy, entry.path), files.read(entry.url), durable=False)
        except FileNotFoundError:
            raise StyloError(f"{files.printable(log)} changed while it was read; run the job again") from None

    versions = {entry: entry.path.partition(".")[0] for entry in files.walk(log)}
    needed = [
        entry
        for entry, version in versions.items()
        if (version.isdecimal() and int(version) >= first) or entry.path.startswith("_sidecars/")
    ]
    list(side_by_side(fetch, needed))


def _resolved(table: str, path: str) -> str:
    """The log spells a path as a URI, which is relative to the table or absolute."""
    if not _ABSOLUTE.match(path):
        return files.absolute(files.join(table, unquote(path)))
    url = files.absolute(path if path.lower().startswith("file:") else unquote(path))
    if files.is_s3(table) and not files.is_s3(url):
        raise InputError(f"the Delta table {table} names a file outside S3, {files.printable(url)}: {ADVICE}")
    return url
