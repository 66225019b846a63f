"""Folders that are tables, or parts of one. They still hold the files of deleted and uncommitted rows."""

import os
import re
from collections.abc import Iterator, Sequence

from stylo_spark.corpus.commits import STREAM_LOG, streamed_names, without_uncommitted
from stylo_spark.corpus.delta import ADVICE, DELTA_LOG, delta_files
from stylo_spark.corpus.kinds import is_litter
from stylo_spark.errors import InputError, StyloError
from stylo_spark.progress import log
from stylo_spark.store import files

# By kind: what the path of such a table's own file has, and a pattern whose group is the table's folder.
_SIGNS = {
    "Delta": (DELTA_LOG, re.compile(rf"(.*/|){DELTA_LOG}/")),
    "stream": (STREAM_LOG, re.compile(rf"(.*/|){STREAM_LOG}/")),
    "Iceberg": ("metadata", re.compile(r"(.*/|)metadata/[^/]*\.metadata\.json(\.gz)?$")),
    "Hudi": (".hoodie", re.compile(r"(.*/|)\.hoodie(/|_partition_metadata)")),
}


def live_files(root: str, entries: Sequence[files.Entry]) -> list[files.Entry]:
    """Leaves out litter, and the files that the tables in or around `root` do not count as theirs."""
    kept = [entry for entry in without_uncommitted(entries) if not is_litter(entry.path)]
    real = root if files.is_s3(root) else os.path.realpath(root)
    tables = [(kind, url, "", f"{real}/") for kind, url in _tables_around(real)]
    for folder, kind in sorted(_tables_among(entries)):
        tables.append((kind, files.absolute(files.join(root, folder)), folder, ""))
    for kind, url, folder, part in tables:
        if kind == "Delta":
            live = {file: folder + path for file, path in delta_files(url).items() if file.startswith(part)}
            listed = {entry.url: entry for entry in kept}
            kept = [entry for entry in kept if not entry.path.startswith(folder) and entry.url not in live]
            kept += [
                (listed.get(file) or _look_up(file, url))._replace(path=path) for file, path in live.items()
            ]
        elif kind == "stream":
            names = streamed_names(url)
            kept = [entry for entry in kept if not entry.path.startswith(folder) or _stands(entry, names)]
        else:
            raise InputError(
                f"{files.printable(url)} is a table of {kind}, whose folder also holds old rows: {ADVICE}"
            )
    return kept


def _tables_among(entries: Sequence[files.Entry]) -> set[tuple[str, str]]:
    """Each table's folder, and its kind."""
    return {
        (found[1], kind)
        for kind, (word, sign) in _SIGNS.items()
        for entry in entries
        if word in entry.path and (found := sign.match(entry.path)) and not is_litter(found[1])
    }


def _tables_around(root: str) -> Iterator[tuple[str, str]]:
    """The kind and URL of each table that has `root` as a partition. Hudi marks every partition itself."""
    folder, _, name = root.rpartition("/")
    while ("=" in name or name == "data") and folder not in ("", "s3:/"):
        for kind in ("Delta", "stream") if "=" in name else ("Iceberg",):
            word, sign = _SIGNS[kind]
            try:
                if any(sign.match(f"{word}/{entry.path}") for entry in files.walk(files.join(folder, word))):
                    yield kind, folder
            except PermissionError:
                if "=" in name:
                    log.warning(
                        f"{files.printable(root)} may be a partition of a table, but there is no permission "
                        "to look for its log. All its files are read, even any that the table has dropped"
                    )
                return
        folder, _, name = folder.rpartition("/")


def _look_up(file: str, table: str) -> files.Entry:
    if entry := files.stat(file):
        return entry
    raise StyloError(f"the Delta table {files.printable(table)} has lost {files.printable(file)}")


def _stands(entry: files.Entry, committed: set[str]) -> bool:
    name = entry.path.rpartition("/")[2]
    return name in committed or not name.startswith("part-")
