"""One method's answer for one text, as rows of the tables that `coauthors` and `hands` share."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from stylo_spark.markers.paragraphs import Spans
from stylo_spark.methods.paragraphs.attribution import Attribution
from stylo_spark.methods.paragraphs.rows import Array
from stylo_spark.store.parquet import TableWriter
from stylo_spark.store.tables import SCHEMAS

PARAGRAPH_TABLES = ("paragraphs", "paragraph_probabilities", "shares", "windows", "metrics")


class TextRows:
    """Gathers the rows of some texts, to write them as one part of each table."""

    def __init__(self) -> None:
        self._rows: dict[str, list[pa.Table]] = {}

    def append(self, name: str, length: int, **columns: object) -> None:
        """Adds `length` rows to a table. A string, or None, stands for a whole column."""
        schema = SCHEMAS[name]
        given = (columns[column] for column in schema.names)
        filled = [[each] * length if isinstance(each, str | None) else each for each in given]
        self._rows.setdefault(name, []).append(pa.table(filled, schema=schema))

    def write(self, tables: TableWriter, part: int) -> None:
        """Writes what has been gathered."""
        for name, parts in self._rows.items():
            tables.write(name, part, pa.concat_tables(parts))

    def add_attribution(
        self, method: str, doc_id: str, authors: Sequence[str], spans: Spans, words: Array, found: Attribution
    ) -> None:
        """Adds a text's rows of every table but `windows`."""
        probabilities, names = found.probabilities, pa.array([*authors, None][: len(found.shares)])
        add = partial(self.append, method=method, doc_id=doc_id)
        places = {"paragraph": np.arange(len(spans)), "start_char": spans[:, 0], "end_char": spans[:, 1]}
        best = {"author": names.take(probabilities.argmax(axis=1)), "probability": probabilities.max(axis=1)}
        add("paragraphs", len(spans), **places, words=words, **best)
        paragraph, author = np.divmod(np.arange(probabilities.size), len(names))
        each = {"paragraph": paragraph, "author": names.take(author), "probability": probabilities.ravel()}
        add("paragraph_probabilities", probabilities.size, **each)
        add("shares", len(names), author=names, share=found.shares, low=found.low, high=found.high)
        figures = {"metric": list(found.metrics), "value": list(found.metrics.values())}
        count = len(found.metrics)
        add("metrics", count, task=f"coauthors: {doc_id}", author=None, **figures, n=[len(spans)] * count)

    def add_windows(
        self, method: str, doc_id: str, authors: Sequence[str], spans: Spans, words: Array, found: Attribution
    ) -> None:
        """Adds a text's rows of `windows`. `spans` and `words` are of its paragraphs, or of its words."""
        if not found.windows:
            return
        firsts = found.windows.firsts
        stretch, author = np.divmod(np.arange(len(firsts) * len(authors)), len(authors))
        self.append(
            "windows",
            len(stretch),
            method=method,
            doc_id=doc_id,
            stretch=stretch,
            start_char=spans[firsts, 0][stretch],
            end_char=spans[np.append(firsts[1:], len(spans)) - 1, 1][stretch],
            words=np.add.reduceat(words, firsts)[stretch],
            author=pa.array(authors).take(author),
            score=found.windows.leads().ravel(),
        )
