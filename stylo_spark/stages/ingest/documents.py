"""Writes the tables that account for every input: `documents`, `rejects` and `notices`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.kernels.compiled import NOBODY
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.job import Job
from stylo_spark.stages.rows import looked_up
from stylo_spark.store.tables import SCHEMAS, table_of

CORPUS_TABLES = ("documents", "rejects", "notices")
DOCUMENTS_A_FILE = 250_000


class Notice(NamedTuple):
    kind: str
    subject: str
    detail: str


def write_corpus(
    job: Job, corpus: Corpus, notices: Sequence[Notice] = (), *, name_works: bool = True
) -> None:
    """Writes the three tables. With `name_works`, an unlabelled work goes by its longest text's doc_id."""
    texts, catalog, chief, tables = corpus.texts, corpus.catalog, corpus.works.chief, job.run.tables
    columns = {
        "work": pc.coalesce(texts["work"], texts["doc_id"]).take(chief) if name_works else texts["work"],
        "words": catalog.words,
        "duplicate_of": looked_up(catalog.ids, corpus.works.original),
        "shared_words": texts["words"].to_numpy() - catalog.words,
    }
    as_read = "doc_id", "author", "sha256", "source", "encoding", "metadata", "language", "pool"
    documents = pa.table({name: texts[name] for name in as_read} | columns)
    for part, start in enumerate(range(0, len(texts), DOCUMENTS_A_FILE)):
        tables.write("documents", part, documents.slice(start, DOCUMENTS_A_FILE))
    tables.write("rejects", 0, corpus.rejects.sort_by([("source", "ascending"), ("detail", "ascending")]))
    more = table_of([*_copies_by_others(corpus), *sorted(notices)], SCHEMAS["notices"])
    tables.write("notices", 0, pa.concat_tables([corpus.notices, more]))


def _copies_by_others(corpus: Corpus) -> list[Notice]:
    catalog, original = corpus.catalog, corpus.works.original
    author, other, ids, names = catalog.author, catalog.author[original], catalog.ids, catalog.authors
    copies = np.flatnonzero((original != NOBODY) & (author != NOBODY) & (other != NOBODY) & (author != other))
    notices = []
    for text in copies:
        source = f"{ids[original[text]]}, labelled {names[other[text]]}"
        detail = f"labelled {names[author[text]]}, but it is a copy of {source}"
        notices.append(Notice("copy-under-another-author", ids[text].as_py(), detail))
    return notices
