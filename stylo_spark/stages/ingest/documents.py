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
ROWS_A_FILE = 250_000


class Notice(NamedTuple):
    kind: str
    subject: str
    detail: str


def write_corpus(
    job: Job, corpus: Corpus, notices: Sequence[Notice] = (), *, name_works: bool = True
) -> None:
    """Writes the three tables. With `name_works`, an unlabelled work goes by its longest text's doc_id."""
    for name, rows in corpus_tables(corpus, notices, name_works).items():
        write_parts(job, name, rows)


def write_parts(job: Job, name: str, rows: pa.Table) -> None:
    """Writes one of the three tables."""
    for part, start in enumerate(range(0, len(rows), ROWS_A_FILE)):
        job.run.tables.write(name, part, rows.slice(start, ROWS_A_FILE))


def corpus_tables(
    corpus: Corpus, notices: Sequence[Notice] = (), name_works: bool = True
) -> dict[str, pa.Table]:
    """Gives the rows of the three tables."""
    texts, catalog, chief = corpus.texts, corpus.catalog, corpus.works.chief
    columns = {
        "work": pc.coalesce(texts["work"], texts["doc_id"]).take(chief) if name_works else texts["work"],
        "words": catalog.words,
        "duplicate_of": looked_up(catalog.ids, corpus.works.original),
        "shared_words": texts["words"].to_numpy() - catalog.words,
    }
    as_read = "doc_id", "author", "sha256", "source", "encoding", "metadata", "language", "pool"
    more = table_of([*_copies_by_others(corpus), *sorted(notices)], SCHEMAS["notices"])
    return {
        "documents": pa.table({name: texts[name] for name in as_read} | columns),
        "rejects": corpus.rejects.sort_by([("source", "ascending"), ("detail", "ascending")]),
        "notices": pa.concat_tables([corpus.notices, more]),
    }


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
