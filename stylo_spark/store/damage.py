"""Finds stored files that are lost or no longer what was written, and clears the cache of them."""

from collections.abc import Iterable
from typing import NamedTuple

from stylo_spark.errors import Damaged, InputError, StyloError
from stylo_spark.progress import log, plural
from stylo_spark.store import files
from stylo_spark.store.arrays import verify
from stylo_spark.store.cache import kept_files, stem_of
from stylo_spark.store.checksums import reading
from stylo_spark.store.logs import log_faults
from stylo_spark.store.manifest import RECORD, LostRecord, absolute_out, read_manifest, read_record, run_path
from stylo_spark.store.ownership import is_cache_file
from stylo_spark.store.parquet import verify_part
from stylo_spark.store.threads import FEW_THREADS, side_by_side

ANY_JOB = "run any job again"


class Fault(NamedTuple):
    file: str  # relative to OUT
    fault: str
    remedy: str


def check(out: str) -> tuple[int, list[Fault]]:
    """Reads every file that the current results need. Returns their number, and the faults."""
    manifest = read_manifest(out := absolute_out(out))
    if not manifest.run_id:
        raise InputError(f"{out} holds no result to check")
    remedies: dict[str, str] = {}
    lost = []
    for command, run_id in manifest.results.items():
        remedy = f"run `{command.replace('-', ' --')}` again"
        try:
            record = read_record(out, run_id)
        except LostRecord:
            lost.append(Fault(run_path(run_id, RECORD), "missing or damaged", remedy))
            continue
        in_cache = (entry.path for entry in files.walk(files.join(out, "cache")))
        record.cache_files = record.cache_files or kept_files(in_cache, record.keeps)
        remedies |= dict.fromkeys(record.needs, remedy)
        if run_id == manifest.run_id:
            shown = (path for folder in record.view.values() for path in folder.paths)
            remedies = dict.fromkeys(shown, ANY_JOB) | remedies
            lost += [_fault(*found, ANY_JOB) for found in log_faults(out, record).items()]
    faults = [_fault(path, fault, remedies[path]) for path, fault in _faults(out, remedies)]
    return len(remedies) + len(manifest.results), lost + faults


def _fault(path: str, fault: str, remedy: str) -> Fault:
    """A run sees that a file is missing, but finds damage only in what it reads."""
    return Fault(path, fault, f"remove it, and {remedy}" if fault == "damaged" else remedy)


def clear_cache(out: str, known: Damaged) -> bool:
    """Removes every damaged file, with those that belong with it. False if that cannot have helped."""
    cache, foreign = files.join(out, "cache"), set(read_manifest(out).foreign)
    if not known.url.startswith(f"{cache}/"):
        return False
    found = (entry.path for entry in files.walk(cache, housekeeping=True))
    ours = {path for path in found if path.endswith(".arrow") and is_cache_file(path)} - foreign
    shards = {path.replace(".index.arrow", ".arrow") for path in ours}
    damaged = {path for path, _ in _faults(cache, {*ours, *shards, known.url.removeprefix(f"{cache}/")})}
    if not damaged:
        raise StyloError(f"{known.url} is whole, but could not be read: its reader may have lacked memory")
    stems = set(map(stem_of, damaged))
    files.remove([files.join(cache, path) for path in ours if stem_of(path) in stems])
    log.warning(f"{known}. Rebuilding {plural(len(damaged), 'damaged file')} of the cache")
    return True


def verified(url: str) -> bytes:
    """The file's bytes, or else Damaged."""
    with reading(url):
        data = files.read(url)
    (verify_part if url.endswith(".parquet") else verify)(url, data)
    return data


def _faults(folder: str, paths: Iterable[str]) -> list[tuple[str, str]]:
    def fault_of(path: str) -> tuple[str, str] | None:
        try:
            verified(files.join(folder, path))
        except Damaged as error:
            return path, error.fault
        return None

    return list(filter(None, side_by_side(fault_of, sorted(paths), FEW_THREADS)))
