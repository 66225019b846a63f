"""The files in a plain folder that a Spark job wrote and never committed, or has since replaced."""

import json
import posixpath
import re
from collections.abc import Sequence
from urllib.parse import unquote

from stylo_spark.errors import StyloError
from stylo_spark.store import files
from stylo_spark.store.threads import side_by_side

STREAM_LOG = "_spark_metadata"
_MARKER = re.compile(r"(.*/|)_(started|committed)_(\w+)")
_WRITTEN = re.compile(r"(.*/|)part-\d+-tid-(\d+)-[^/]*")


def without_uncommitted(entries: Sequence[files.Entry]) -> list[files.Entry]:
    """Follows the markers that Databricks leaves in each folder, for the transaction in each file's name.

    A file whose transaction has no marker stays, because VACUUM removes the markers of old commits.
    """
    markers = {entry: found for entry in entries if (found := _MARKER.fullmatch(entry.path))}
    if not markers:
        return list(entries)
    commits = [entry for entry, found in markers.items() if found[2] == "committed"]
    added: set[str] = set()
    removed: set[str] = set()
    for entry, (new, old) in zip(commits, side_by_side(_read_commit, commits), strict=True):
        added.update(markers[entry][1] + name for name in new)
        removed.update(markers[entry][1] + name for name in old)
    marked = {found.group(1, 3) for found in markers.values()}

    def stands(path: str) -> bool:
        written = _WRITTEN.fullmatch(path)
        return path not in removed and (path in added or not written or written.groups() not in marked)

    return [entry for entry in entries if stands(entry.path)]


def _read_commit(marker: files.Entry) -> tuple[list[str], list[str]]:
    try:
        commit = json.loads(files.read(marker.url))
        return commit["added"], commit["removed"]
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        raise _unreadable(marker) from None


def streamed_names(folder: str) -> set[str]:
    """Lists the names of the files that a Structured Streaming query has committed to a folder."""
    names: set[str] = set()
    log = files.walk(files.join(folder, STREAM_LOG))
    batches = {
        int(number): entry for entry in log if (number := entry.path.removesuffix(".compact")).isdecimal()
    }
    for _, entry in sorted(batches.items(), reverse=True):
        try:
            _version, *lines = files.read(entry.url).splitlines()
            names.update(posixpath.basename(unquote(json.loads(line)["path"])) for line in lines)
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            raise _unreadable(entry) from None
        if entry.path.endswith(".compact"):  # It holds all the batches before it.
            break
    return names


def _unreadable(entry: files.Entry) -> StyloError:
    name = files.printable(entry.url)
    return StyloError(f"cannot tell which files {name} commits: it is being written, or is damaged")
