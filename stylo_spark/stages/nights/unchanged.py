"""On a night when nothing has changed, the previous run's answers stand, and stay where they are."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa

from stylo_spark.edition import edition
from stylo_spark.errors import Damaged
from stylo_spark.progress import log
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.ingest.documents import corpus_tables, write_parts
from stylo_spark.stages.ingest.inputs import Inputs
from stylo_spark.stages.job import Job
from stylo_spark.store import files
from stylo_spark.store.damage import verified
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.results import Result

NAMES_AT_ONCE = 10_000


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


def keep_answers(job: Job, corpus: Corpus, basis: str | None, answers: Sequence[str]) -> bool:
    """Takes over the last answers if they still hold, and tells whether it did. Raises on a damaged cache."""
    previous, kept = job.run.previous, list(answers)
    if not previous or not basis or previous.state.get("basis") != basis or not _is_whole(job, previous):
        return False
    # A text may have moved, or a reject come, with no effect on the answers.
    for name, rows in corpus_tables(corpus).items():
        if _has(previous, name, rows):
            kept.append(name)
        else:
            write_parts(job, name, rows)
    job.run.inherit(kept)
    model = str(previous.state.get("model"))
    job.cache.keeps.update(path for path in previous.keeps if path.startswith(model))
    log.info("Nothing has changed since the previous run, so its answers stand")
    return True


def _is_whole(job: Job, previous: Result) -> bool:
    urls = job.run.files_in_doubt()
    count = min(len(urls), 2 * job.engine.partitions)
    tasks = [urls[first::count] for first in range(count)]
    faults = [fault for fault in job.engine.map("test the answers", _first_fault, tasks) if fault]
    for fault in faults:
        if fault.url.startswith(f"{previous.cache}/") and files.stat(fault.url):
            raise fault
    if faults:
        log.warning(f"{faults[0]}, so the answers are worked out again")
    return not faults


def _first_fault(urls: list[str]) -> Damaged | None:
    try:
        for url in urls:
            verified(url)
    except Damaged as error:
        return error
    return None


def _has(previous: Result, name: str, rows: pa.Table) -> bool:
    with suppress(Damaged):
        stored = previous.table(name)
        return stored == rows.select(stored.column_names).cast(stored.schema)
    return False
