"""Removes old runs, what dead runs left, and cache and log files that nothing needs. See docs/storage.md."""

import time
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import groupby, islice

from stylo_spark.errors import InputError, StyloError
from stylo_spark.progress import log
from stylo_spark.store import files, liveness, local
from stylo_spark.store.entry import DiskFull, Entry
from stylo_spark.store.liveness import HEARTBEAT, Process
from stylo_spark.store.logs import expired, update_logs
from stylo_spark.store.manifest import (
    OWN_FILES,
    RECORD,
    RUN_ID,
    TABLES,
    TRIMMED,
    LostRecord,
    Manifest,
    Record,
    read_manifest,
    read_record,
    run_path,
    update_manifest,
)
from stylo_spark.store.ownership import (
    is_cache_file,
    is_half_written,
    is_leftover,
    is_run_file,
    owner_of,
)

BATCH_FILES, SPARE_FILES = 1000, 4
DAY_SECONDS = 86_400


@dataclass
class Pruned:
    """The files that were removed, or in a dry run would be."""

    runs: dict[str, list[Entry]] = field(default_factory=dict)
    cache: list[Entry] = field(default_factory=list)
    logs: list[Entry] = field(default_factory=list)
    # Half-written files, and the scratch files of tasks that outlived their run.
    leftovers: list[Entry] = field(default_factory=list)
    # Why the cache was left alone, wholly or in part.
    cache_in_use: str | None = None


def prune(out: str, keep: int, grace_days: float, dry_run: bool = False) -> Pruned:
    """Keeps each command's last `keep` runs, and cache files that no commit listed for `grace_days`."""
    if keep < 1:
        raise InputError("--keep must be at least 1: the current results always stay")
    out = files.absolute(out)
    if not (manifest := read_manifest(out)).revision:
        raise InputError(f"{out} holds no results: give the --out of an earlier run")
    try:
        if manifest.unlogged and not dry_run:
            try:
                update_logs(out)
            except StyloError as error:  # The disk may be full, which is all the more reason to go on.
                log.warning(f"{error}, so the Delta tables stay behind, and the runs that they show are kept")
        return _Prune(out, keep, grace_days, dry_run).run()
    except PermissionError as error:
        raise InputError(f"cannot prune {error.filename}: {error.strerror}") from None


class _Prune:
    def __init__(self, out: str, keep: int, grace_days: float, dry_run: bool) -> None:
        self.out, self.keep, self.grace_days, self.dry_run = out, keep, grace_days, dry_run
        self.young_since = time.time() - grace_days * DAY_SECONDS
        self.record = cache(partial(read_record, out))
        self.pruned = Pruned()
        # What the removed runs needed from the cache.
        self.released: set[str] = set()

    def run(self) -> Pruned:
        # Listed before the manifest is read. A run signs the manifest before it writes, so a folder
        # that is in this listing and not in that manifest belongs to no run that could yet commit.
        folders: dict[str, dict[str, Entry]] = defaultdict(dict)
        for entry in files.walk(files.join(self.out, "runs"), housekeeping=True):
            run_id, _, path = entry.path.partition("/")
            if RUN_ID.fullmatch(run_id) and path:
                folders[run_id][path] = entry
        in_tables = list(files.walk(files.join(self.out, TABLES), housekeeping=True))
        parts: dict[str, list[Entry]] = defaultdict(list)
        for entry in in_tables:
            if owner := owner_of(entry.path):
                parts[owner].append(entry)
        cached = list(files.walk(files.join(self.out, "cache"), housekeeping=True))

        if self.dry_run:
            manifest = read_manifest(self.out)
            self._retire(manifest)
        else:
            manifest = self._update(self._retire)
        # A kept run shows the tables that other commands had given by then, so those stay too.
        needed = {
            *manifest.history,
            *(used for kept in self._kept(manifest) for used in kept.results.values()),
        }
        inherited = {files.join(self.out, path) for path in self._named_by(needed, manifest)}
        for run_id in sorted(folders.keys() | parts.keys()):
            if run_id.partition(TRIMMED)[0] in manifest.running:
                continue
            if run_id in needed:
                self.pruned.leftovers += self._leftovers(run_id, folders[run_id], parts[run_id])
            else:
                self._remove_run(run_id, folders[run_id], parts[run_id], inherited)
        self._sweep_cache(manifest, cached)
        if not files.is_s3(self.out):
            # Left by a kill during a write of the manifest, the report or a log.
            stale = time.time() - liveness.SILENCE_SECONDS
            found = [entry for entry in in_tables if is_half_written(entry.path) and not owner_of(entry.path)]
            found += local.half_written(self.out)
            self.pruned.leftovers += [entry for entry in found if entry.modified < stale]
        self.pruned.logs = list(expired(in_tables, manifest.history))
        self._remove(self.pruned.leftovers + self.pruned.logs)
        return self.pruned

    def _named_by(self, needed: Iterable[str], manifest: Manifest) -> Iterator[str]:
        """The files of the runs that stay. Those of a quiet night lie among an earlier run's."""
        for run_id in needed:
            with suppress(LostRecord):
                yield from self.record(run_id).paths
        for kept in self._kept(manifest):
            yield from (path for folder in kept.view.values() for path in folder.paths)

    def _leftovers(self, run_id: str, found: dict[str, Entry], parts: list[Entry]) -> list[Entry]:
        """What tasks wrote too late for a run that stays. It may hold whole texts."""
        late = {path: entry for path, entry in found.items() if is_leftover(path)}
        if late:
            # Up to format 3, a record could list such a file, and `check` would then miss it.
            with suppress(LostRecord):
                for path in self.record(run_id).own_files:
                    late.pop(f"{OWN_FILES}/{path}", None)
        return [*late.values(), *(entry for entry in parts if is_half_written(entry.path))]

    def _kept(self, manifest: Manifest) -> Iterator[Record]:
        for run_id in manifest.history:
            try:
                yield self.record(run_id)
            except LostRecord:
                # There is no telling what a current result needs. An older one cannot be read anyway.
                if run_id in manifest.results.values():
                    raise

    def _update(self, change: Callable[[Manifest], None]) -> Manifest:
        """On a full disk, a few of the files that are to go make room for the new manifest."""
        spare: Iterator[Entry] | None = None
        while True:
            try:
                return update_manifest(self.out, change)
            except DiskFull:
                spare = spare or self._spare()
                if not (few := list(islice(spare, SPARE_FILES))):
                    raise
                self._remove(few)

    def _spare(self) -> Iterator[Entry]:
        """What may go before the manifest says so. A run that is only silent may yet commit its tables."""
        silent = {
            name for name, process in read_manifest(self.out).running.items() if not process.has_ended()
        }
        planned = prune(self.out, self.keep, self.grace_days, dry_run=True)
        for run_id, entries in planned.runs.items():
            if run_id.partition(TRIMMED)[0] not in silent:
                yield from (entry for entry in entries if not entry.path.endswith(RECORD))
        yield from planned.leftovers + planned.logs + planned.cache

    def _remove(self, entries: Iterable[Entry]) -> None:
        if not self.dry_run:
            files.remove(entry.url for entry in entries)

    def _retire(self, manifest: Manifest) -> None:
        newer: Counter[str] = Counter()
        shown = _shown_by_logs(manifest)
        for run_id, command in reversed(list(manifest.history.items())):
            newer[command] += 1
            if newer[command] > self.keep and run_id not in shown:
                del manifest.history[run_id]
        for run_id, process in list(manifest.running.items()):
            beat = files.stat(files.join(self.out, run_path(run_id, HEARTBEAT)))
            silence = time.time() - max(process.since, beat.modified if beat else 0)
            if process.has_ended() or silence > liveness.SILENCE_SECONDS:
                del manifest.running[run_id]
        if manifest.pruning and not manifest.pruning.holds_claim():
            manifest.pruning = None

    def _remove_run(
        self, run_id: str, found: dict[str, Entry], parts: list[Entry], inherited: set[str]
    ) -> None:
        own_files = None
        if RECORD in found:
            with suppress(LostRecord):
                own_files = set(self.record(run_id).own_files)
                self.released.update(self.record(run_id).keeps)
        parts = [entry for entry in parts if entry.url not in inherited]
        ours = {
            path: entry
            for path, entry in found.items()
            if is_run_file(path, own_files) and entry.url not in inherited
        }
        # The record tells our files from those that someone put among them, so it outlasts both.
        if any(path.startswith(f"{OWN_FILES}/") for path in found.keys() - ours.keys()):
            ours.pop(RECORD, None)
        if not (ours or parts):
            return
        self.pruned.runs[run_id] = [*parts, *ours.values()]
        self._remove(parts)
        self._remove(entry for path, entry in ours.items() if path != RECORD)
        self._remove(entry for path, entry in ours.items() if path == RECORD)
        if not (self.dry_run or files.is_s3(self.out)):
            folders = {entry.url.rpartition("/")[0] for entry in parts}
            for folder in (*folders, files.join(self.out, run_path(run_id))):
                local.remove_empty_folders(folder)

    def _sweep_cache(self, manifest: Manifest, cached: list[Entry]) -> None:
        is_kept = _starts_with_any(path for kept in self._kept(manifest) for path in kept.keeps)
        is_released, foreign = _starts_with_any(self.released), set(manifest.foreign)

        # NAME.arrow and NAME.index.arrow are one piece of work, as old as the later of them.
        young = {_stem(entry.path) for entry in cached if entry.modified > self.young_since}

        def is_garbage(entry: Entry) -> bool:
            if is_half_written(entry.path):
                return True
            if is_kept(entry.path) or entry.path in foreign:
                return False
            if not (is_cache_file(entry.path) or entry.path in self.released):
                return False
            # A file that no commit listed is a crashed run's work, which the next run will want.
            return is_released(entry.path) or _stem(entry.path) not in young

        garbage = sorted(filter(is_garbage, cached), key=_extensions, reverse=True)
        if garbage:
            self.pruned.cache_in_use = _other_user(manifest, manifest)
        if self.pruned.cache_in_use or not garbage:
            return
        if self.dry_run:
            self.pruned.cache = garbage
        else:
            self._remove_from_cache(manifest, garbage)

    def _remove_from_cache(self, planned: Manifest, garbage: list[Entry]) -> None:
        """Each batch goes under a claim in the manifest, which a starting run waits out before it looks."""
        mine: list[Process] = []

        def release(manifest: Manifest) -> None:
            if manifest.pruning in mine:
                manifest.pruning = None

        def claim(manifest: Manifest) -> None:
            release(manifest)
            self.pruned.cache_in_use = _other_user(manifest, planned)
            if not self.pruned.cache_in_use:
                manifest.pruning = mine[-1]

        try:
            for batch in _batches(garbage):
                mine.append(Process.this())
                self._update(claim)
                if self.pruned.cache_in_use:
                    return
                self._remove(batch)
                self.pruned.cache += batch
        finally:
            self._update(release)


def _shown_by_logs(manifest: Manifest) -> list[str]:
    """While the Delta logs lag, a table may show the last commit that they all have, or any since."""
    commits = [run_id for run_id in manifest.history if TRIMMED not in run_id]
    return commits[-len(manifest.unlogged) - 1 :] if manifest.unlogged else []


def _stem(path: str) -> str:
    folder, _, name = path.rpartition("/")
    return f"{folder}/{name.partition('.')[0]}"


def _extensions(entry: Entry) -> int:
    return entry.path.rpartition("/")[2].count(".")


def _batches(garbage: list[Entry]) -> Iterator[list[Entry]]:
    """Every NAME.index.arrow is gone before any NAME.arrow, so a prune that stops leaves no false index."""
    for _, alike in groupby(garbage, _extensions):
        entries = list(alike)
        for start in range(0, len(entries), BATCH_FILES):
            yield entries[start : start + BATCH_FILES]


def _other_user(manifest: Manifest, planned: Manifest) -> str | None:
    if manifest.running:
        return f"run {min(manifest.running)} is under way"
    if manifest.run_id != planned.run_id:
        return f"run {manifest.run_id} has just committed"
    if manifest.pruning and manifest.pruning.holds_claim():
        return "another prune is at work"
    return None


def _starts_with_any(prefixes: Iterable[str]) -> Callable[[str], bool]:
    # Once no prefix starts with another, only the last one that sorts before a path can match it.
    shortest: list[str] = []
    for prefix in sorted(prefixes):
        if not (shortest and prefix.startswith(shortest[-1])):
            shortest.append(prefix)

    def matches(path: str) -> bool:
        position = bisect_right(shortest, path)
        return position > 0 and path.startswith(shortest[position - 1])

    return matches
