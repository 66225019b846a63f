"""Which files below an OUT are ours to remove."""

import re
from collections.abc import Collection

from stylo_spark.store.catalog import DIALECTS
from stylo_spark.store.liveness import HEARTBEAT
from stylo_spark.store.local import HALF_WRITTEN
from stylo_spark.store.manifest import RECORD
from stylo_spark.store.parquet import PART

OWN_FILES = "files"

_IN_A_RUN = re.compile(
    rf"{re.escape(RECORD)}|{HEARTBEAT}|catalog/({'|'.join(DIALECTS)})\.sql|(merged/|kept/)?[a-z_]+/{PART.pattern}"
)
# Commands name a cache file by a digest or a run's id, then perhaps numbers and extensions.
_IN_THE_CACHE = re.compile(r"(?:.*[/_.-])?(?:[0-9a-f]{12,}|\d{8}T\d{6}Z-[0-9a-f]{8})(?:[_.-][\w.-]*)?")


def is_half_written(path: str) -> bool:
    """Tells whether a path is that of a temporary file from `files.write`."""
    return bool(HALF_WRITTEN.fullmatch(path.rpartition("/")[2]))


def is_run_file(path: str, own_files: Collection[str] | None) -> bool:
    """Tells whether a run wrote this path in its folder. If it never committed, `own_files` is None."""
    folder, _, below = path.partition("/")
    if folder == OWN_FILES and below:
        return own_files is None or below in own_files or is_half_written(path)
    return bool(_IN_A_RUN.fullmatch(path)) or is_half_written(path)


def is_cache_file(path: str) -> bool:
    """Tells by its name whether a file is the cache's, for one that no commit lists."""
    return bool(_IN_THE_CACHE.fullmatch(path)) or is_half_written(path)
