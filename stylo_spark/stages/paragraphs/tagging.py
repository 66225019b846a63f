"""Tags the texts that are not in the cache yet, and writes the table `texts` from it."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stylo_spark.markers.tag_shards import TAG_INDEX, TagPlace, load_texts, merge_tags, save_tags
from stylo_spark.markers.tagwords import TAGGING_VERSION
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.ingest.count import TOKENIZER
from stylo_spark.stages.ingest.reading import Found, read_again
from stylo_spark.stages.job import Job
from stylo_spark.stages.paragraphs.candidates import Document
from stylo_spark.stages.tasks import batches_of
from stylo_spark.store.cache import KEY, Shelf
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.parquet import TableWriter

TASK_BYTES = 12 * 2**20
WORDS_A_FILE = 5_000_000
SHELF = Shelf(f"tagwords/{fingerprint(TAGGING_VERSION, TOKENIZER)}", TAG_INDEX, merge_tags)


class Tagging(NamedTuple):
    places: dict[bytes, TagPlace]  # by key
    anew: int


def tag(job: Job, corpus: Corpus, documents: Iterable[Document]) -> Tagging:
    """Tags the texts that the cache lacks, and locates the tags of all."""
    number_of = {document.key: document.number for document in documents}
    keys, folder = pa.chunked_array([list(number_of)], KEY), job.cache.url(SHELF.folder)
    missing = np.array(list(number_of.values()))[job.cache.lacks(SHELF, keys)]
    read_again(job, "tag", corpus.wanted(missing), partial(_tag, folder), TASK_BYTES)
    found = job.cache.locate(SHELF, keys).to_pylist()
    places = {row["key"]: TagPlace(f"{folder}/{row['shard']}.arrow", row["row"]) for row in found}
    return Tagging(places, len(missing))


def write_texts(job: Job, documents: Sequence[Document], tagging: Tagging) -> None:
    """Copies these texts from the cache into the table `texts`."""
    located = [(document.doc_id, tagging.places[document.key]) for document in documents]
    tasks = batches_of(located, [document.words for document in documents], WORDS_A_FILE, 1)
    job.engine.map("copy texts", partial(_write_texts, job.run.tables), list(enumerate(tasks)))


def _tag(folder: str, found: Found) -> None:
    save_tags(folder, ((key, text) for key, text, _ in found))


def _write_texts(tables: TableWriter, task: tuple[int, list[tuple[str, TagPlace]]]) -> None:
    ids, places = zip(*task[1], strict=True)
    tables.write("texts", task[0], {"doc_id": ids, "text": load_texts(places)})
