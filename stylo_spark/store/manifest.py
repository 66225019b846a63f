"""The manifest, the one file of an OUT that is ever replaced, and the record that each commit leaves."""

import json
import random
import re
import secrets
import time
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from stylo_spark.errors import InputError, StyloError
from stylo_spark.store import files
from stylo_spark.store.entry import DiskFull
from stylo_spark.store.liveness import Process

FORMAT_VERSION = 6
DELTA_SINCE = 4  # the first format whose tables lie in OUT/tables, with Delta logs
MANIFEST = "stylo-manifest.json"
RECORD = "run.json"
TABLES, OWN_FILES = "tables", "files"
# A run may write a trimmed copy of another command's result. Its id is the run's, this, and that command.
TRIMMED = ".trimmed-"
RUN_ID = re.compile(rf"\d{{8}}T\d{{6}}Z-[0-9a-f]{{8}}({re.escape(TRIMMED)}[a-z-]+)?")
MOST_SWAPS = 60
CHECKSUM = "crc32"  # of the rest of a record. Release 0.1.0 wrote none.


class LostRecord(InputError):
    """A run's record is missing or damaged."""


class Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Manifest(Versioned):
    # Differs in every manifest, so that a delayed conditional PUT can never match a later one.
    revision: str = ""
    # The latest commit, and the folder of each table as of then, relative to OUT.
    run_id: str | None = None
    tables: dict[str, str] = Field(default_factory=dict)
    # By table: the name of each file in its folder, and its rows.
    files: dict[str, dict[str, int]] = Field(default_factory=dict)
    # The current run of each command.
    results: dict[str, str] = Field(default_factory=dict)
    # The command of each run that can still be queried, oldest first.
    history: dict[str, str] = Field(default_factory=dict)
    # The commits that a Delta log may yet lack, oldest first.
    unlogged: list[str] = Field(default_factory=list)
    # By table: a fingerprint of its log's files and of what they were last seen to show.
    logged: dict[str, str] = Field(default_factory=dict)
    # Runs that have begun. Only these may commit, so striking one off makes its files safe to remove.
    running: dict[str, Process] = Field(default_factory=dict)
    # The prune that is removing cache files at this moment.
    pruning: Process | None = None
    # Files that were in cache/ before the first run, and are named as ours are.
    foreign: list[str] = Field(default_factory=list)


class Folder(BaseModel):
    """A table's files. Readers take them from here, so a lost file is an error and not fewer rows."""

    path: str
    parts: list[str]
    format_version: int = 1  # which says what columns it lacks
    rows: list[int] = []  # of each part. Release 0.1.0 did not count them.
    sizes: list[int] = []  # of each part in bytes, from format 4 on

    @property
    def paths(self) -> list[str]:
        """The table's files, relative to OUT."""
        return [f"{self.path}/{part}" for part in self.parts]

    def urls(self, out: str) -> list[str]:
        """Locates the table's files in an OUT."""
        return [files.join(out, path) for path in self.paths]


class Record(Versioned):
    run_id: str
    command: str
    settings: dict[str, Any]
    state: dict[str, Any]
    texts: int
    # What this command gave, the files that it wrote for itself, and the cache files that it needs.
    tables: dict[str, Folder]
    own_files: list[str]
    keeps: list[str]
    cache_files: list[str] = []  # what `keeps` stood for at the commit. Release 0.1.0 did not list them.
    files_of: str | None = None  # the earlier run in whose folder `own_files` lie, if this one inherited them
    stamp: str = ""  # of all these files, as they were listed at the commit
    # Every table as a reader saw it after this commit, and the run of each command behind that.
    view: dict[str, Folder]
    results: dict[str, str]

    @property
    def own_folder(self) -> str:
        """Where `own_files` are, relative to OUT."""
        return run_path(self.files_of or self.run_id, OWN_FILES)

    @property
    def paths(self) -> list[str]:
        """The result's tables and own files, relative to OUT."""
        own = (f"{self.own_folder}/{path}" for path in self.own_files)
        return [*own, *(path for folder in self.tables.values() for path in folder.paths)]

    @property
    def needs(self) -> list[str]:
        """Those, and its files of the cache."""
        return [*self.paths, *(f"cache/{path}" for path in self.cache_files)]


Stored = TypeVar("Stored", bound=Versioned)


def absolute_out(out: str) -> str:
    """Refuses the names that Parquet readers cannot open."""
    out = files.absolute(out)
    if files.printable(out) != out:
        raise InputError(f"{files.printable(out)} is not UTF-8: give OUT another name")
    if files.is_s3(out) and {"", ".", ".."} & set(out.split("/")[3:]):
        raise InputError(f"{out} has //, /./ or /../ in it: give OUT another name")
    return out


def _parse(kind: type[Stored], data: bytes, url: str) -> Stored:
    try:
        content = json.loads(data)
        version = content["format_version"]
        if version > FORMAT_VERSION:
            raise InputError(
                f"{url} has format version {version}, and this stylo-spark reads up to {FORMAT_VERSION}: "
                "upgrade it, or use another OUT"
            )
        if content.pop(CHECKSUM, None) not in (None, _checksum(content)):
            raise ValueError(CHECKSUM)
        return kind.model_validate(content)
    except (ValueError, TypeError, KeyError, ValidationError):
        if kind is Record:
            raise LostRecord(f"{url} is damaged") from None
        raise InputError(
            f"{url} is damaged or not from stylo-spark: restore it, or use another OUT"
        ) from None


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content).encode())


def _encode(stored: Versioned) -> bytes:
    # json, unlike pydantic, carries NaN and file names that are not UTF-8.
    content = stored.model_dump()
    signed = {CHECKSUM: _checksum(content)} if isinstance(stored, Record) else {}
    return json.dumps(content | signed, indent=1).encode() + b"\n"


def _load(out: str) -> tuple[Manifest, str | None]:
    url = files.join(out, MANIFEST)
    try:
        found = files.read_for_swap(url)
    except PermissionError as error:
        raise InputError(f"cannot read {url}: {error.strerror}") from None
    return (_parse(Manifest, found[0], url), found[1]) if found else (Manifest(), None)


def read_manifest(out: str) -> Manifest:
    """Reads the manifest. An OUT that no run has touched gives an empty one, whose revision is ""."""
    return _load(out)[0]


def update_manifest(out: str, change: Callable[[Manifest], None]) -> Manifest:
    """Applies `change` to the latest manifest and swaps the outcome in, until no other writer intervenes.

    A swap can succeed unbeknown to us, so `change` must leave a manifest that already has it as it is.
    """
    failure = StyloError(f"cannot update {files.join(out, MANIFEST)}: other writers keep replacing it")
    failures = 0
    for attempt in range(MOST_SWAPS):
        before, version = _load(out)
        manifest = before.model_copy(deep=True)
        change(manifest)
        if manifest == before:
            return manifest
        if failures == 2:
            break
        manifest.revision = secrets.token_hex(8)
        try:
            if files.swap(files.join(out, MANIFEST), _encode(manifest), version):
                return manifest
        except PermissionError as error:
            raise InputError(f"cannot write to {out}: {error.strerror}") from None
        except (InputError, DiskFull):
            raise
        except StyloError as error:
            # Perhaps only the replies were lost, which the next read will show.
            failure, failures = error, failures + 1
        time.sleep(random.uniform(0, min(1, 0.01 * 2**attempt)))
    raise failure


def run_path(run_id: str, *parts: str) -> str:
    """Gives a path in a run's folder, relative to OUT."""
    return "/".join(["runs", run_id, *parts])


def table_path(name: str, batch: str) -> str:
    """Gives the folder of some files of a table, relative to OUT. `batch` starts with their run's id."""
    return f"{TABLES}/{name}/{batch}"


def read_record(out: str, run_id: str) -> Record:
    """Reads the record of a committed run."""
    url = files.join(out, run_path(run_id, RECORD))
    try:
        return _parse(Record, files.read(url), url)
    except OSError as error:
        kind = LostRecord if isinstance(error, FileNotFoundError) else InputError
        raise kind(f"cannot read {url}, which the manifest names: {error.strerror}") from None


def write_record(out: str, record: Record) -> None:
    """Writes a run's record into its folder."""
    files.write(files.join(out, run_path(record.run_id, RECORD)), _encode(record))
