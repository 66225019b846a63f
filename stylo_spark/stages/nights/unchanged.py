"""On a night when nothing has changed, the previous run's answers are checked and copied."""

import hashlib

from stylo_spark.edition import edition
from stylo_spark.errors import Damaged
from stylo_spark.progress import log
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.ingest.inputs import Inputs
from stylo_spark.stages.job import Job
from stylo_spark.store import files
from stylo_spark.store.damage import verified
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.manifest import read_record

NAMES_AT_ONCE = 10_000

Copy = tuple[str, str | None]  # a file to test, and where it goes if anywhere


def basis_of(job: Job, inputs: Inputs, corpus: Corpus) -> str | None:
    """A fingerprint of all that the answers depend on, apart from the kept models."""
    if inputs.background:
        return None  # It has not been read yet.
    catalog, digest = corpus.catalog, hashlib.blake2b(digest_size=16)
    arrays = corpus.keys, corpus.digests, catalog.author, catalog.work, catalog.repeat, corpus.works.original
    for values in arrays:
        digest.update(values.tobytes())
    for names in (catalog.ids, catalog.authors, corpus.texts["work"], corpus.texts["pool"]):
        for start in range(0, len(names), NAMES_AT_ONCE):
            digest.update(repr(names[start : start + NAMES_AT_ONCE].to_pylist()).encode())
    others = job.named and job.named.version, job.lexicon, job.lexicon.excluded
    return fingerprint(edition(), job.settings.model_dump_json(), others, digest.hexdigest())


def copy_answers(job: Job, basis: str | None, tables: tuple[str, ...]) -> bool:
    """Copies the last answers if they still hold, and tells whether it did. It raises on a damaged cache."""
    previous, run = job.run.previous, job.run
    if not previous or not basis or previous.state.get("basis") != basis:
        return False
    record = read_record(run.out, previous.run_id)
    copies: list[Copy] = [
        (files.join(previous.folder, path), files.join(run.folder, path)) for path in record.own_files
    ]
    for name in tables:
        folder = run.tables.folder_of(name)
        copies += [(url, files.join(folder, url.rpartition("/")[2])) for url in previous.parts[name]]
    tested = [*copies, *((files.join(previous.cache, path), None) for path in record.cache_files)]
    count = min(len(tested), 2 * job.engine.partitions)
    tasks = [tested[first::count] for first in range(count)]
    if faults := [fault for fault in job.engine.map("copy the answers", _copy, tasks) if fault]:
        files.remove([to for _, to in copies if to])
        for fault in faults:
            if fault.url.startswith(f"{previous.cache}/") and files.stat(fault.url):
                raise fault
        log.warning(f"{faults[0]}, so the answers are worked out again")
        return False
    model = str(previous.state.get("model"))
    job.cache.keeps.update(path for path in previous.keeps if path.startswith(model))
    log.info("Nothing has changed since the previous run, so its answers stand")
    return True


def _copy(task: list[Copy]) -> Damaged | None:
    try:
        for url, to in task:
            data = verified(url)
            if to:
                files.write(to, data)
    except Damaged as error:
        return error
    return None
