"""The start of every pipeline: read and count the texts, label them, and find the copies among them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.corpus import Source, assign_labels
from stylo_spark.dedup.works import Works, first_with_same, join_works, labelled_works, repeats
from stylo_spark.errors import InputError
from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.markers.counting import Cuts
from stylo_spark.markers.languages import are_english
from stylo_spark.progress import log, plural
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.ingest.columns import account_for_columns
from stylo_spark.stages.ingest.count import count, counts_shelf
from stylo_spark.stages.ingest.inputs import Inputs
from stylo_spark.stages.ingest.overlaps import SharedPassages, find_overlaps
from stylo_spark.stages.ingest.reading import Wanted
from stylo_spark.stages.job import Job
from stylo_spark.store.cache import key_bytes
from stylo_spark.store.tables import DATAFRAME, SCHEMAS


@dataclass(frozen=True)
class Corpus:
    """Unless it says otherwise, an array has a row for each text, in the catalog's order."""

    catalog: Catalog
    texts: pa.Table  # as they were read, counted whole and labelled; `pool` is NULL for a text in none
    sources: Mapping[bytes, Source]
    rejects: pa.Table
    notices: pa.Table
    works: Works
    twin: Rows  # the text that stands for all those with the same words
    # These two are among the texts that stand for themselves.
    copies: np.ndarray  # (n, 2)
    passages: SharedPassages
    keys: np.ndarray  # of the counts that the catalog points to
    counted: np.ndarray  # whether this run had to count it
    # (n, 3), in order: such a text, and the first and end word of a range that it loses
    cuts: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), int))

    @property
    def digests(self) -> np.ndarray:
        """A hash of each text's words: the same however it was saved or named."""
        return self.texts["digest"].to_numpy()

    def is_english(self, numbers: Rows) -> bool:
        """Tells whether at least half of these texts are English."""
        return are_english(self.texts["language"].take(numbers))

    def cuts_of(self, text: int) -> Cuts:
        """Gives the ranges of words that are left out of a text."""
        first, end = self.cuts[:, 0].searchsorted([self.twin[text], self.twin[text] + 1])
        return tuple(map(tuple, self.cuts[first:end, 1:].tolist()))

    def wanted(self, numbers: Rows, **notes: pa.Array) -> Wanted:
        """Lists these texts for `read_again`."""
        keys = {name: self.texts[name].take(numbers) for name in ("source_key", "key")}
        return Wanted(self.sources, pa.table(keys | notes))


def ingest(job: Job, inputs: Inputs) -> Corpus:
    """Reads, counts and labels the texts, and joins the copies among them into works."""
    texts, rejects, sources, columns = count(job, inputs.sources)
    if inputs.exported:
        texts, rejects = _from_dataframe(texts, inputs.exported), _from_dataframe(rejects, inputs.exported)
    if not len(texts):
        raise InputError(_nothing_usable(inputs.corpus, rejects))
    labelled = assign_labels(texts, inputs.labels, job.settings.input.sender_as_author)
    texts, rejects = labelled.documents, pa.concat_tables([rejects, labelled.rejects])
    catalog = Catalog.of(texts, job.cache.url(counts_shelf(job.lexicon).folder))
    log.info(
        f"Found {plural(len(texts), 'text')} by {plural(len(catalog.authors), 'author')} "
        f"(labels from {labelled.origin}); "
        f"{texts['author'].null_count:,} questioned, {len(rejects):,} rejected"
    )
    missing = account_for_columns({*columns, *inputs.columns}, inputs.labels, job.settings.input)

    # Exact copies need no search: the first of them with an author stands for all.
    numbers, has_author, digests = catalog.everything, catalog.author != NOBODY, texts["digest"].to_numpy()
    preferred, twin = np.argsort(~has_author, kind="stable"), numbers.astype(np.int64)
    if job.settings.leaks.copies:
        twin[preferred] = preferred[first_with_same(digests[preferred])]
    copies, passages = find_overlaps(job, catalog, numbers[twin == numbers])
    catalog, works = with_works(catalog, texts, twin, copies)
    if copied := int((works.original != NOBODY).sum()):
        log.info(f"{plural(copied, 'text')} copied from another")
    keys, counted = key_bytes(texts["key"]), texts["new"].to_numpy()
    notices = pa.concat_tables([missing, labelled.notices, *_readers_notices(texts)])
    return Corpus(catalog, texts, sources, rejects, notices, works, twin, copies, passages, keys, counted)


def _readers_notices(texts: pa.Table) -> Iterator[pa.Table]:
    for kind, column in (("words-left-out", "notice"), ("look-alikes", "folded")):
        noted = texts.select(["doc_id", column]).drop_null()
        yield pa.table([pa.repeat(kind, len(noted)), *noted.columns], schema=SCHEMAS["notices"])


def with_works(
    catalog: Catalog, texts: pa.Table, twin: Rows, near_copies: np.ndarray
) -> tuple[Catalog, Works]:
    """Groups the texts into works by their labels and copies, and gives each work a fold."""
    numbers, words, author = catalog.everything, catalog.words, catalog.author
    copies = np.vstack([near_copies, np.column_stack([numbers, twin])[twin != numbers]])
    works = join_works(labelled_works(texts["work"], author), copies, words, author != NOBODY)
    repeat = repeats(twin, near_copies, words, author)
    catalog = replace(catalog, work=works.work.astype(np.int32), repeat=repeat)
    return catalog.with_folds(texts["digest"].to_numpy()), works


def _from_dataframe(rows: pa.Table, folder: str) -> pa.Table:
    """The files that held a DataFrame's rows are about to go, and their names are random."""
    for name in {"source", "file"}.intersection(rows.column_names):
        named = pc.if_else(pc.starts_with(rows[name], f"{folder}/"), DATAFRAME, rows[name])
        rows = rows.set_column(rows.column_names.index(name), name, named)
    return rows


def _nothing_usable(corpus: str, rejects: pa.Table) -> str:
    if not len(rejects):
        return f"no usable text in {corpus}: it holds no rows"
    source, reason, detail, _ = rejects.sort_by("source").slice(0, 1).to_pylist()[0].values()
    rejected = plural(len(rejects), "input")
    return f"no usable text in {corpus}: {rejected} rejected, such as {source} ({reason}: {detail})"
