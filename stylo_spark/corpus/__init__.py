"""From the files that people have to texts with authors. docs/input.md gives the rules."""

from stylo_spark.corpus.assign import Labelled, assign_labels
from stylo_spark.corpus.authors import author_key, named_authors, pool_key
from stylo_spark.corpus.documents import as_counted
from stylo_spark.corpus.labels import Labels, read_labels
from stylo_spark.corpus.reading import read_plain_text, read_source, read_sources, read_texts
from stylo_spark.corpus.records import Reject, Source, Text
from stylo_spark.corpus.sources import find_sources

# Part of every cache key: raise it whenever the same file would give another text.
READER_VERSION = 6

__all__ = [
    "READER_VERSION",
    "Labelled",
    "Labels",
    "Reject",
    "Source",
    "Text",
    "as_counted",
    "assign_labels",
    "author_key",
    "find_sources",
    "named_authors",
    "pool_key",
    "read_labels",
    "read_plain_text",
    "read_source",
    "read_sources",
    "read_texts",
]
