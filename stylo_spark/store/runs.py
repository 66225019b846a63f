"""Runs write new files, and become visible by one atomic swap of the manifest. See docs/storage.md."""

import json
import platform
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib import metadata
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from stylo_spark import __version__
from stylo_spark.errors import Damaged, InputError, StyloError
from stylo_spark.progress import log
from stylo_spark.store import files, liveness, local
from stylo_spark.store.cache import kept_files
from stylo_spark.store.inventory import Inventory
from stylo_spark.store.liveness import HEARTBEAT, Process, heartbeat
from stylo_spark.store.logs import refuse_foreign_tables, update_logs
from stylo_spark.store.manifest import (
    DELTA_SINCE,
    FORMAT_VERSION,
    OWN_FILES,
    TABLES,
    TRIMMED,
    Folder,
    LostRecord,
    Manifest,
    Record,
    absolute_out,
    read_manifest,
    read_record,
    run_path,
    table_path,
    update_manifest,
    write_record,
)
from stylo_spark.store.ownership import SCRATCH, is_cache_file, is_leftover, is_run_file, owner_of
from stylo_spark.store.parquet import PART, TableWriter, count_rows
from stylo_spark.store.results import Result
from stylo_spark.store.tables import DATAFRAME, SCHEMAS
from stylo_spark.store.trimming import Trimmer
from stylo_spark.store.view import PRECEDENCE, runs_so_far, write_single, write_view

if TYPE_CHECKING:
    from stylo_spark.settings import Settings

LIBRARIES = ("boto3", "duckdb", "nltk", "numba", "numpy", "pyarrow", "pyspark", "scikit-learn", "scipy")


class Run:
    def __init__(self, out: str, command: str, inputs: dict[str, Any], settings: dict[str, Any]) -> None:
        self.out = out
        self.command = command
        self._corpus = inputs["corpus"]
        self._inputs = inputs | {"corpus": self._corpus or DATAFRAME}
        self._settings = settings
        self._started = datetime.now(UTC)
        self._result: Result | None = None
        self.run_id = f"{self._started:%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
        self.previous: Result | None = None
        self._previous_id: str | None = None
        self._previous_record: Record | None = None
        self._inherited: dict[str, Folder] = {}
        self._blanks: dict[str, Folder] = {}  # files without rows that the view need not write again
        self._published_on: dict[str, str] | None = None  # the results that the view was written for
        self._root = files.join(out, run_path(self.run_id))
        self.folder = files.join(self._root, OWN_FILES)
        self.scratch = files.join(self._root, SCRATCH)  # emptied at the commit
        self.heartbeat = files.join(self._root, HEARTBEAT)
        self.cache = files.join(out, "cache")
        self.tables = TableWriter(out, self.run_id)

    def files_in_doubt(self) -> list[str]:
        """Every file that the previous result needs, unless all are listed as they were at its commit."""
        before = self._previous_record
        assert before
        listed = Inventory(self.out, before.files_of or before.run_id)
        untouched = listed.stamp(before.needs) == before.stamp
        return [] if untouched else [files.join(self.out, path) for path in before.needs]

    def inherit(self, tables: Iterable[str]) -> None:
        """Makes these tables of the previous result, and its own files, this run's too. Nothing is copied."""
        assert self._previous_record
        self._inherited = {name: self._previous_record.tables[name] for name in tables}

    def commit(
        self,
        *,
        tables: Iterable[str],
        texts: int,
        texts_counted: int,
        state: Mapping[str, Any] | None = None,
        keeps: Iterable[str] = (),
    ) -> Result:
        """Replaces this command's result. Fails if another run of the command has done so meanwhile."""
        if self._result:
            raise RuntimeError(f"run {self.run_id} has committed already")
        files.remove([entry.url for entry in files.walk(self.scratch)])
        giver = self._previous_record if self._inherited else None
        files_of = (giver.files_of or giver.run_id) if giver else None
        listed = Inventory(self.out, files_of or self.run_id)
        written = [path for path in listed.below(run_path(self.run_id)) if not is_leftover(path)]
        own_files = [path.partition("/")[2] for path in written if path.startswith(f"{OWN_FILES}/")]
        record = Record(
            format_version=FORMAT_VERSION,
            run_id=self.run_id,
            command=self.command,
            settings=self._settings,
            # As it will read back: tuples are lists, and keys are strings.
            state=json.loads(json.dumps(dict(state or {}))),
            texts=texts,
            tables={name: self._folder_of(name, listed) for name in dict.fromkeys(tables)},
            own_files=giver.own_files if giver else own_files,
            files_of=files_of,
            keeps=(kept := sorted(set(keeps))),
            cache_files=kept_files(listed.below("cache"), kept),
            view={},
            results={},
        )
        if lost := listed.lacking(record.needs):
            raise StyloError(f"{files.join(self.out, lost[0])} vanished during the run; run it again")
        record.stamp = listed.stamp(record.needs)
        for name, folder in giver.view.items() if giver else ():
            if (
                folder.rows == [0]
                and folder.format_version == FORMAT_VERSION
                and not listed.lacking(folder.paths)
            ):
                self._blanks[name] = folder
        row = {
            "run_id": self.run_id,
            "started_at": self._started,
            "finished_at": datetime.now(UTC),
            "version": __version__,
            "settings": json.dumps(self._settings),
            "texts": texts,
            "texts_counted": texts_counted,
            "command": self.command,
            **self._inputs,
            "environment": json.dumps(_environment()),
        }
        update_manifest(self.out, lambda manifest: self._publish(manifest, record, row))
        self._result = Result.of(self.out, record)
        try:
            update_logs(self.out)
        except (StyloError, PermissionError) as error:
            raise StyloError(
                f"run {self.run_id} is committed, but the Delta tables may not show it until the next run "
                f"or prune: {error}"
            ) from None
        return self._result

    def _folder_of(self, name: str, listed: Inventory) -> Folder:
        if name in self._inherited:
            return self._inherited[name]
        written = listed.below(table_path(name, self.run_id))
        found = sorted(filter(None, map(PART.fullmatch, written)), key=lambda part: int(part[1]))
        if not (parts := [part[0] for part in found]):
            blank = write_single(self.out, self.run_id, name, SCHEMAS[name].empty_table())
            listed.add(*blank.paths)
            return blank
        return Folder(
            path=table_path(name, self.run_id),
            parts=parts,
            rows=count_rows([files.join(self.tables.folder_of(name), part) for part in parts]),
            sizes=[written[part].size for part in parts],
            format_version=FORMAT_VERSION,
        )

    def _publish(self, manifest: Manifest, record: Record, row: dict[str, Any]) -> None:
        """Writes all that the manifest will name, and then names it."""
        if self._has_committed(manifest):
            return
        if self.run_id not in manifest.running:
            raise StyloError(
                f"run {self.run_id} was not committed: prune took it for dead and removed its files, "
                f"or {self.out} was emptied; run it again"
            )
        current = manifest.results.get(self.command)
        if current != self._previous_id and TRIMMED not in str(current):
            raise StyloError(
                f"another run ({current}) committed to {self.out} while this one was working; "
                "its result stands and this one's was discarded"
            )
        # Unless another command committed since the last try, what that try wrote still holds.
        if self._published_on != manifest.results:
            runs = runs_so_far(self.out, manifest)
            self._write_view(
                manifest, record, pa.concat_tables([runs, pa.Table.from_pylist([row], runs.schema)])
            )
            self._published_on = dict(manifest.results)
        for command, run_id in record.results.items():
            if run_id not in (self.run_id, manifest.results.get(command)):
                manifest.history[run_id] = command
        manifest.format_version = FORMAT_VERSION
        manifest.run_id, manifest.results = self.run_id, record.results
        manifest.tables = {name: folder.path for name, folder in record.view.items()}
        manifest.files = {
            name: dict(zip(folder.parts, folder.rows, strict=True)) for name, folder in record.view.items()
        }
        manifest.unlogged.append(self.run_id)
        manifest.history[self.run_id] = self.command
        del manifest.running[self.run_id]

    def _has_committed(self, manifest: Manifest) -> bool:
        if self.run_id in manifest.running:
            return False
        # A prune may have taken it out of the history already.
        return self.run_id in (*manifest.history, *runs_so_far(self.out, manifest)["run_id"].to_pylist())

    def _write_view(self, manifest: Manifest, record: Record, runs: pa.Table) -> None:
        trimmer = Trimmer(self.out, record, self._previous_record, self._corpus)
        given, results = {self.command: record.tables}, manifest.results | {self.command: self.run_id}
        for command in results.keys() - {self.command}:
            try:
                other = read_record(self.out, results[command])
                other = trimmer.trimmed(other) if self.command == PRECEDENCE[0] else other
            except (Damaged, LostRecord) as error:
                log.warning(f"{error}. The result of `{command}` is not shown; restore it, or run that again")
            else:
                given[command], results[command] = other.tables, other.run_id
        record.view, record.results = write_view(self.out, self.run_id, given, runs, self._blanks), results
        write_record(self.out, record)

    def _enrol(self) -> None:
        """Signs the manifest before any other file is written, so that prune knows whose those are."""
        process = Process.this()

        def sign(manifest: Manifest) -> None:
            if not manifest.revision:
                self._check_layout()
                found = (entry.path for entry in files.walk(self.cache, housekeeping=True))
                manifest.foreign = list(filter(is_cache_file, found))
            if not manifest.run_id or manifest.format_version < DELTA_SINCE:
                refuse_foreign_tables(self.out)
            manifest.running[self.run_id] = process

        try:
            manifest = update_manifest(self.out, sign)
            # Finds out now, not at the commit, whether runs/ can be written.
            files.write(self.heartbeat, b"")
        except PermissionError as error:
            raise InputError(f"cannot write to {self.out}: {error.strerror}") from None
        if files.is_s3(self.out):
            self._prove_conditions()
        if manifest.unlogged:
            # Now, since this run may yet be refused. If it fails, the commit tries again and says why.
            with suppress(StyloError, PermissionError):
                update_logs(self.out)
        self._find_previous(manifest)
        self._wait_for_prune(manifest)

    def _find_previous(self, manifest: Manifest) -> None:
        self._previous_id = manifest.results.get(self.command)
        try:
            if self._previous_id:
                self._previous_record = read_record(self.out, self._previous_id)
                self.previous = Result.of(self.out, self._previous_record)
        except LostRecord as error:
            log.warning(f"{error}. This run starts afresh, and cannot tell what has changed or been lost")

    def _prove_conditions(self) -> None:
        """Some servers accept a conditional PUT and ignore the condition. One commit could undo another."""
        if any(files.swap(self.heartbeat, b" ", untrue) for untrue in (None, f'"{"0" * 32}"')):
            raise InputError(
                f"the server of {self.out} ignores the condition of a PUT, so commits would not be safe: "
                "upgrade it, or keep OUT elsewhere"
            )

    def _check_layout(self) -> None:
        if not files.is_s3(self.out):
            for folder in (files.join(self.out, "runs"), files.join(self.out, TABLES), self.cache):
                if files.stat(folder):
                    raise InputError(f"{folder} is a file, where OUT needs a folder: use another OUT")

    def _wait_for_prune(self, manifest: Manifest) -> None:
        """A prune stops at the end of its batch when it sees a run. Until then, cache files may vanish."""
        limit = time.monotonic() + liveness.CLAIM_SECONDS
        announced = False
        while manifest.pruning and manifest.pruning.holds_claim() and time.monotonic() < limit:
            if not announced:
                log.info(f"Waiting for a prune of {self.out} to stop")
                announced = True
            time.sleep(0.5)
            manifest = read_manifest(self.out)

    def _abandon(self) -> None:
        def strike(manifest: Manifest) -> None:
            manifest.running.pop(self.run_id, None)

        # Once struck off, not even a swap that is still on its way can commit this run.
        manifest = update_manifest(self.out, strike)
        if not self._has_committed(manifest):
            found = files.walk(self._root, housekeeping=True)
            in_tables = files.walk(files.join(self.out, TABLES), housekeeping=True)
            # Those of its trimmed copies too.
            parts = [entry for entry in in_tables if (owner_of(entry.path) or "").startswith(self.run_id)]
            files.remove([entry.url for entry in found if is_run_file(entry.path, None)])
            files.remove([entry.url for entry in parts])
            if not files.is_s3(self.out):
                for folder in {self._root, *(entry.url.rpartition("/")[0] for entry in parts)}:
                    local.remove_empty_folders(folder)


@contextmanager
def begin_run(
    out: str,
    command: str,
    *,
    corpus: str | None,
    settings: "Settings",
    labels: str | None = None,
    questioned: Sequence[str] = (),
) -> Iterator[Run]:
    """Starts a run. If it ends without a commit it removes its own files, but not those in the cache.

    `corpus` is None for a DataFrame.
    """
    out, values = absolute_out(out), settings.model_dump(mode="json")
    for text in _strings(values):
        files.refuse_credentials(text)
    # An S3 prefix has nothing to read, and a policy may well forbid asking: the write that follows decides.
    with suppress(PermissionError):
        if files.stat(out) and not (files.is_s3(out) and read_manifest(out).revision):
            raise InputError(f"{out} is a file: OUT must be a folder")
    paths = [
        files.printable(files.absolute(path)) if path else None for path in (corpus, labels, *questioned)
    ]
    run = Run(out, command, {"corpus": paths[0], "labels": paths[1], "questioned": paths[2:]}, values)
    try:
        run._enrol()
        with heartbeat(run.heartbeat):
            yield run
    finally:
        if not run._result:
            # The failure that brought us here is the one to report. What is left, prune removes.
            with suppress(StyloError, OSError):
                run._abandon()


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _environment() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        # spark-submit supplies pyspark without installing it.
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
