"""Keeps the Delta log of each table at OUT/tables/NAME in step with the manifest. See docs/storage.md."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from stylo_spark.errors import InputError, StyloError
from stylo_spark.progress import log
from stylo_spark.store import files
from stylo_spark.store.delta import CHECKPOINT, LOG, POINTER, Log, TableVersion, additions, run_of
from stylo_spark.store.entry import Entry
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.inventory import stamp_of
from stylo_spark.store.manifest import (
    DELTA_SINCE,
    RUN_ID,
    TABLES,
    LostRecord,
    Manifest,
    Record,
    read_manifest,
    read_record,
    update_manifest,
)
from stylo_spark.store.ownership import owner_of
from stylo_spark.store.tables import SCHEMAS, schema_in
from stylo_spark.store.threads import THREADS, side_by_side

# Each further try means that another process has changed a log meanwhile.
MOST_TRIES = 20

_IN_A_LOG = re.compile(rf"([a-z_]+)/{LOG}/(\d{{20}}\.[\w.-]+|{POINTER})")

Listing = dict[str, Entry]  # the files of one log, by name, from the oldest version to the pointer


def update_logs(out: str) -> None:
    """Enters every commit that the manifest lists as `unlogged`, in order. Many may do so at once."""
    for _ in range(MOST_TRIES):
        if not (run_ids := (manifest := read_manifest(out)).unlogged):
            return
        records, listed = list(_records(out, run_ids)), _listings(out)
        behind = [name for name in SCHEMAS if not _is_current(name, records, listed, manifest)]
        logs = _fetch({name: listed[name] for name in behind if name in listed})
        # If the list still stands, these logs have every commit before it and none after it. A version can
        # be created only once, so no table goes back in time.
        if read_manifest(out).unlogged == run_ids and _enter(out, _lacking(records, logs, behind), listed):
            break
    else:
        raise StyloError(f"other writers keep changing the Delta logs in {files.join(out, TABLES)}")

    def strike(manifest: Manifest) -> None:
        # Otherwise the listing may show a later commit.
        if records and manifest.unlogged == run_ids:
            shown = records[-1].view.keys() & listed.keys()
            manifest.logged = {
                name: _stamp(listed[name], _version(name, records[-1])) for name in sorted(shown)
            }
        manifest.unlogged = [run_id for run_id in manifest.unlogged if run_id not in run_ids]

    # Readers have what they need. The next run finds that nothing is lacking, and strikes them off.
    with suppress(StyloError):
        listed = _listings(out)
        update_manifest(out, strike)


def _stamp(listing: Listing, version: TableVersion) -> str:
    return fingerprint(stamp_of(listing), version.schema.names, version.files)


def _is_current(
    name: str, records: Iterable[Record], listed: Mapping[str, Listing], manifest: Manifest
) -> bool:
    """Whether a log need not be read: it is untouched since it showed just what these commits do."""
    versions = (_version(name, record) for record in records if name in record.view)
    return all(
        not version.written and _stamp(listed.get(name, {}), version) == manifest.logged.get(name)
        for version in versions
    )


def log_faults(out: str, record: Record) -> dict[str, str]:
    """Says what is wrong with each log, by its path in OUT, unless it shows the record's commit."""
    if record.format_version < DELTA_SINCE:
        return {}
    logs, faults = _fetch(_listings(out)), {}
    for name, lacking in _lacking([record], logs, SCHEMAS).items():
        if lacking is None:
            faults[name] = "damaged"
        elif any(file.endswith(".json") for file in lacking):
            faults[name] = "not at the latest commit" if name in logs else "missing"
    return {f"{TABLES}/{name}/{LOG}": fault for name, fault in faults.items()}


def expired(entries: Iterable[Entry], kept_runs: Collection[str]) -> Iterator[Entry]:
    """Picks from a listing of OUT/tables the log files that only versions of pruned runs need."""
    for listing in _by_table(entries).values():
        with suppress(FileNotFoundError):  # Another prune is at work.
            start = _first_needed(listing, kept_runs)
            yield from (entry for name, entry in listing.items() if name != POINTER and _number(name) < start)


def refuse_foreign_tables(out: str) -> None:
    """Raises an InputError if someone else's table lies where one of ours is about to."""
    entries = [entry for entry in files.walk(files.join(out, TABLES)) if not owner_of(entry.path)]
    for name in sorted({entry.path.partition("/")[0] for entry in entries} & SCHEMAS.keys()):
        commits = _commits(_by_table(entries).get(name, {}))
        if not (commits and RUN_ID.fullmatch(str(run_of(files.read(commits[-1].url))))):
            raise InputError(
                f"{files.join(out, TABLES, name)} is not from stylo-spark, which keeps a table there: "
                "move it, or use another OUT"
            )


def _by_table(entries: Iterable[Entry]) -> dict[str, Listing]:
    listings: dict[str, Listing] = defaultdict(dict)
    for entry in sorted(entries):
        if (found := _IN_A_LOG.fullmatch(entry.path)) and found[1] in SCHEMAS:
            listings[found[1]][found[2]] = entry
    return dict(listings)


def _listings(out: str) -> dict[str, Listing]:
    return _by_table(files.walk(files.join(out, TABLES)))


def _number(name: str) -> int:
    return int(name.partition(".")[0])


def _commits(listing: Listing) -> list[Entry]:
    return [entry for name, entry in listing.items() if name[20:] == ".json"]


def _pointed_at(pointer: bytes | None) -> int | None:
    """The version at which a reader starts: 0 without a pointer, and None if that is damaged."""
    try:
        return 0 if pointer is None else int(json.loads(pointer)["version"])
    except (ValueError, TypeError, KeyError):
        return None


def _first_needed(listing: Listing, kept_runs: Collection[str]) -> int:
    """A log can start only at a checkpoint. This is the last one up to the unbroken row of kept versions."""
    pointed = _pointed_at(files.read(listing[POINTER].url)) if POINTER in listing else None
    if not pointed or not (commits := _commits(listing)):
        return 0
    oldest = commits.pop()
    while commits and run_of(files.read(commits[-1].url)) in kept_runs:
        oldest = commits.pop()
    limit = min(pointed, _number(oldest.path.rpartition("/")[2]))
    return max(
        (_number(name) for name in listing if name.endswith(CHECKPOINT) and _number(name) <= limit), default=0
    )


def _fetch(listed: Mapping[str, Listing]) -> dict[str, Log | None]:
    """What a reader of each table's latest version would fetch, or None if a reader could not."""

    def fetch(listing: Listing) -> Log | None:
        with suppress(FileNotFoundError):
            found = {POINTER: files.read(listing[POINTER].url)} if POINTER in listing else {}
            start = _pointed_at(found.get(POINTER))
            if start == 0 or (start and any(name.startswith(f"{start:020d}.checkpoint") for name in listing)):
                names = (name for name in listing if name != POINTER and _number(name) >= start)
                return found | {name: files.read(listing[name].url) for name in names}
        return None

    return dict(zip(listed, side_by_side(fetch, listed.values()), strict=True))


def _records(out: str, run_ids: Iterable[str]) -> Iterator[Record]:
    for run_id in run_ids:
        try:
            yield read_record(out, run_id)
        except LostRecord as error:
            log.warning(f"{error}, so the Delta tables get no version for that run")


def _version(name: str, record: Record) -> TableVersion:
    folder = record.view[name]
    below = folder.path.removeprefix(f"{TABLES}/{name}/")
    parts = zip(folder.parts, folder.sizes, folder.rows, strict=True)
    held = {f"{below}/{part}": (size, rows) for part, size, rows in parts if rows}
    schema = schema_in(name, record.format_version)
    return TableVersion(record.run_id, schema, held, written=name in record.tables and below == record.run_id)


def _lacking(
    records: Sequence[Record], logs: Mapping[str, Log | None], names: Iterable[str]
) -> dict[str, Log | None]:
    """The files that would bring each log through these commits, or None where it cannot be read."""
    versions = {name: [_version(name, each) for each in records if name in each.view] for name in names}
    plans = {name: (logs.get(name, {}), wanted) for name, wanted in versions.items() if wanted}
    whole = {name: (found, wanted) for name, (found, wanted) in plans.items() if found is not None}
    return dict.fromkeys(plans) | additions(whole)


def _enter(out: str, lacking: Mapping[str, Log | None], listed: Mapping[str, Listing]) -> bool:
    """Tells whether every log now has what it lacked. If not, they must be read again."""
    damaged = [name for name, found in lacking.items() if found is None]
    # A log that changed while it was read only seems damaged.
    now = _listings(out) if damaged else {}
    for name in damaged:
        if now.get(name) == listed[name]:
            log.warning(f"The Delta log of `{name}` is damaged, so it starts again without its history")
            files.remove(entry.url for entry in listed[name].values())
    # Not `map`, with which one table's failure would hold back the others.
    with ThreadPoolExecutor(THREADS) as pool:
        stores = [pool.submit(_store, out, name, found) for name, found in lacking.items() if found]
    stored = [store.result() for store in stores]
    return all(stored) and not damaged


def _store(out: str, table: str, new: Log) -> bool:
    for name, data in new.items():
        if files.create(url := files.join(out, TABLES, table, LOG, name), data):
            continue
        if name.endswith(".json"):
            return False
        # The pointer may lag. It must never go back, since prune removes what comes before it.
        before = files.read_for_swap(url) if name == POINTER else None
        if before and (_pointed_at(before[0]) or 0) < (_pointed_at(data) or 0):
            files.swap(url, data, before[1])
    return True
