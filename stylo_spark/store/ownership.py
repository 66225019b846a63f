"""Which files below an OUT are ours to remove."""

import re
from collections.abc import Collection

from stylo_spark.store.liveness import HEARTBEAT
from stylo_spark.store.local import HALF_WRITTEN
from stylo_spark.store.manifest import OWN_FILES, RECORD, RUN_ID
from stylo_spark.store.parquet import PART

SCRATCH = f"{OWN_FILES}/scratch"
# After a run's id, these name the rows that its commit merged from several commands, or kept of one.
MERGED, KEPT = ".merged", ".kept"

# Up to format 3, a run's folder also held its tables and their catalog SQL.
_IN_A_RUN = re.compile(
    rf"{re.escape(RECORD)}|{HEARTBEAT}|catalog/(athena|hive|trino)\.sql|(merged/|kept/)?[a-z_]+/{PART.pattern}"
)
_IN_A_TABLE = re.compile(
    rf"[a-z_]+/({RUN_ID.pattern})(\{MERGED}|\{KEPT})?/({PART.pattern}|{HALF_WRITTEN.pattern})"
)
# Commands name a cache file by a digest or a run's id, then perhaps numbers and extensions.
_IN_THE_CACHE = re.compile(r"(?:.*[/_.-])?(?:[0-9a-f]{12,}|\d{8}T\d{6}Z-[0-9a-f]{8})(?:[_.-][\w.-]*)?")


def is_half_written(path: str) -> bool:
    """Tells whether a path is that of a temporary file from `files.write`."""
    return bool(HALF_WRITTEN.fullmatch(path.rpartition("/")[2]))


def is_leftover(path: str) -> bool:
    """Tells whether a path in a run's folder is of no use once the run has ended.

    A task that Spark has given up on can still write such a file after the commit.
    """
    return path.startswith(f"{SCRATCH}/") or is_half_written(path)


def owner_of(path: str) -> str | None:
    """Gives the run that a path below OUT/tables belongs to, if it is a file of rows."""
    found = _IN_A_TABLE.fullmatch(path)
    return found[1] if found else None


def is_run_file(path: str, own_files: Collection[str] | None) -> bool:
    """Tells whether a run wrote this path in its folder. If it never committed, `own_files` is None."""
    folder, _, below = path.partition("/")
    if folder == OWN_FILES and below:
        return own_files is None or below in own_files or is_leftover(path)
    return bool(_IN_A_RUN.fullmatch(path)) or is_half_written(path)


def is_cache_file(path: str) -> bool:
    """Tells by its name whether a file is the cache's, for one that no commit lists."""
    return bool(_IN_THE_CACHE.fullmatch(path)) or is_half_written(path)
