"""Has deltalake write the next versions of Delta logs, which come and go as bytes.

It works on a copy in a temporary folder, and never reaches OUT. Its own client would not follow a bucket to
its region, trust AWS_CA_BUNDLE or sync a disk, and files.py does all that.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from stylo_spark.errors import StyloError

if TYPE_CHECKING:
    from deltalake import DeltaTable, Schema

LOG, POINTER, CHECKPOINT = "_delta_log", "_last_checkpoint", ".checkpoint.parquet"
# Versions from one checkpoint to the next, as in Delta Lake for Spark. A reader fetches each of them.
CHECKPOINT_EVERY = 10

Log = dict[str, bytes]  # the files of a _delta_log, by name


class TableVersion(NamedTuple):
    """A table as one commit left it."""

    run_id: str
    schema: pa.Schema
    files: dict[str, tuple[int, int]]  # bytes and rows, by path in the table's folder
    # Whether the run wrote this table itself. If so it gets a version, even one as empty as the last.
    written: bool


Plans = Mapping[str, tuple[Log, Sequence[TableVersion]]]  # by table: its log, and what it should show in turn


def additions(plans: Plans) -> dict[str, Log | None]:
    """Gives the files that each log lacks, or None for a log that cannot be read."""
    try:
        return _additions(plans)
    except OSError as error:
        raise StyloError(f"cannot work in {tempfile.gettempdir()}: {error.strerror or error}") from None
    except BaseException as error:
        # deltalake panics in a process that was forked after it had been used. The class has no module.
        if type(error).__name__ != "PanicException":
            raise
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    ended = subprocess.run(
        [sys.executable, "-m", __name__], input=pickle.dumps(plans), stdout=subprocess.PIPE, env=variables
    )
    if ended.returncode:
        raise StyloError("deltalake failed, even in a new process")
    return pickle.loads(ended.stdout)


def run_of(commit: bytes) -> str | None:
    """Gives the run that a version's JSON file names, if it names one."""
    try:
        actions = map(json.loads, commit.splitlines())
        return next(action["commitInfo"]["run_id"] for action in actions if "commitInfo" in action)
    except (ValueError, TypeError, KeyError, StopIteration):
        return None


def _additions(plans: Plans) -> dict[str, Log | None]:
    from deltalake.exceptions import DeltaError

    found = {}
    with tempfile.TemporaryDirectory(prefix="stylo-spark-") as folder:
        for name, (log, versions) in plans.items():
            try:
                found[name] = _extend(Path(folder, name), log, versions)
            except DeltaError as error:
                raise StyloError(
                    f"deltalake cannot add to tables/{name}/{LOG} ({error}); if that lasts, remove the folder"
                ) from None
    return found


def _extend(root: Path, log: Log, versions: Sequence[TableVersion]) -> Log | None:
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    (root / LOG).mkdir(parents=True)
    for name, data in log.items():
        (root / LOG / name).write_bytes(data)
    try:
        table = DeltaTable(root) if log else None
        shown = (table.schema(), _files(table)) if table else None
    except DeltaError:
        return None
    number = table.version() if table else -1
    last = run_of(log.get(_commit_name(number), b""))
    run_ids = [version.run_id for version in versions]
    for version in versions[run_ids.index(last) if last in run_ids else 0 :]:
        wanted = _delta_schema(version), version.files
        if shown != wanted or (version.written and version.run_id != last):
            _commit(root, table or (DeltaTable(root) if shown else None), version)
            number += 1
            _keep_added(root / LOG / _commit_name(number), version)
            table, shown = None, wanted
    checkpointed = max((int(name[:20]) for name in log if name.endswith(CHECKPOINT)), default=0)
    if number - checkpointed >= CHECKPOINT_EVERY:
        DeltaTable(root).create_checkpoint()
    # In the order to store them: a version comes before its checkpoint, and that before the pointer to it.
    found = (file for end in (".json", CHECKPOINT, POINTER) for file in sorted((root / LOG).glob(f"*{end}")))
    return {file.name: data for file in found if (data := file.read_bytes()) != log.get(file.name)}


def _commit_name(number: int) -> str:
    return f"{number:020d}.json"


def _delta_schema(version: TableVersion) -> "Schema":
    from deltalake import Schema

    return Schema.from_arrow(version.schema)


def _files(table: "DeltaTable") -> dict[str, tuple[int, int]]:
    added = pa.table(table.get_add_actions()).to_pylist()
    return {file["path"]: (file["size_bytes"], file["num_records"]) for file in added}


def _commit(root: Path, table: "DeltaTable | None", version: TableVersion) -> None:
    from deltalake import CommitProperties, PostCommitHookProperties
    from deltalake.transaction import AddAction, create_table_with_add_actions

    # The only statistic is the number of rows. A column's least and greatest values would be ids and words,
    # and a log outlives the files that it describes.
    actions: list = [
        AddAction(path, size, {}, int(time.time() * 1000), True, json.dumps({"numRecords": rows}))
        for path, (size, rows) in version.files.items()
    ]
    # Of a writer's own fields, Spark's DESCRIBE HISTORY shows only userMetadata.
    about = CommitProperties({"run_id": version.run_id, "userMetadata": version.run_id})
    hooks = PostCommitHookProperties(create_checkpoint=False, cleanup_expired_logs=False)
    schema = _delta_schema(version)
    if table:
        table.create_write_transaction(
            actions, "overwrite", schema, commit_properties=about, post_commithook_properties=hooks
        )
    else:
        create_table_with_add_actions(
            str(root), schema, actions, commit_properties=about, post_commithook_properties=hooks
        )


def _keep_added(commit: Path, version: TableVersion) -> None:
    """An overwrite removes even the files that it adds again. Delta forbids both in one version."""
    lines = commit.read_bytes().splitlines(keepends=True)
    kept = (line for line in lines if json.loads(line).get("remove", {}).get("path") not in version.files)
    commit.write_bytes(b"".join(kept))


if __name__ == "__main__":
    pickle.dump(_additions(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
