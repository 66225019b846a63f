"""Takes texts that have left the corpus out of the results of other commands than `run`.

They would pass for current there, and `prune` could never erase them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.progress import log
from stylo_spark.settings import Input
from stylo_spark.store.manifest import TRIMMED, Folder, Record, write_record
from stylo_spark.store.parquet import read_parts
from stylo_spark.store.tables import DATAFRAME
from stylo_spark.store.view import EVALUATIONS, figures_if_current, write_single

IDENTITY = ["doc_id", "sha256", "source"]


@dataclass(frozen=True)
class Trimmer:
    out: str
    run: Record  # of the `run` that is committing
    previous: Record | None  # of the one before it
    corpus: str | None  # None for a DataFrame

    def trimmed(self, other: Record) -> Record:
        """The record itself if it is up to date, or else that of a copy, which this writes."""
        if not self._is_outdated(other):
            return other
        documents = self._read(other.tables, "documents")
        if other.command in EVALUATIONS:
            tables = self._of_evaluation(other, documents)
        else:
            tables = self._of_attribution(other, documents)
        run_id = f"{self.run.run_id}{TRIMMED}{other.command}"
        folders = {name: write_single(self.out, run_id, name, rows) for name, rows in tables.items()}
        nothing_kept: dict[str, object] = {"state": {}, "own_files": [], "keeps": [], "cache_files": []}
        own = {"run_id": run_id, "tables": folders, "view": folders, "results": {other.command: run_id}}
        record = other.model_copy(update=own | nothing_kept | {"texts": len(tables.get("documents", ()))})
        write_record(self.out, record)
        log.info(f"What has left the corpus is taken out of the result of `{other.command}`")
        return record

    def _is_outdated(self, other: Record) -> bool:
        # Its view counts too, since `prune` keeps whatever a kept run showed.
        if any(
            pc.any(self._gone(other, self._read(tables, "documents", IDENTITY))).as_py()
            for tables in (other.tables, other.view)
        ):
            return True
        if "removed" in self._read(other.view, "changes", ["change"])["change"].unique().to_pylist():
            return True
        rejects = self._read(other.tables, "rejects")
        mended = _lacking(rejects["source"], self._read(self.run.tables, "rejects")["source"])
        return bool(pc.any(pc.and_(mended, self._in_corpus(other, rejects["source"]))).as_py())

    def _of_evaluation(self, other: Record, documents: pa.Table) -> dict[str, pa.Table]:
        """Its labelled texts stay with its figures, to tell later whether those still hold."""
        figures = figures_if_current(self.out, other.command, other.tables, self.run.tables)
        tables = {name: self._read(figures, name) for name in figures}
        labelled = self._unlinked(documents.filter(documents["author"].is_valid()))
        return tables | {"documents": labelled} if figures else {}

    def _of_attribution(self, other: Record, documents: pa.Table) -> dict[str, pa.Table]:
        """For the texts of the corpus that it did not attribute, `run` gives newer rows."""
        tables = {name: self._read(other.tables, name) for name in other.tables}
        gone = documents["doc_id"].filter(self._gone(other, documents))
        for name, rows in tables.items():
            if "doc_id" in rows.column_names:
                tables[name] = rows.filter(_lacking(rows["doc_id"], gone))
            elif "task" in rows.column_names:  # as in "coauthors: DOC_ID"
                tables[name] = rows.filter(
                    _lacking(pc.replace_substring_regex(rows["task"], "^.*?: ", ""), gone)
                )
        left, rejects, notices = tables["documents"], tables["rejects"], tables["notices"]
        unattributed = _lacking(left["doc_id"], tables["texts"]["doc_id"])
        own = left.filter(pc.invert(pc.and_(unattributed, self._in_corpus(other, left["source"]))))
        questioned = pa.chunked_array([*own["doc_id"].chunks, *_questioned(left).chunks], pa.string())
        return tables | {
            "documents": self._unlinked(own),
            "rejects": rejects.filter(pc.invert(self._in_corpus(other, rejects["source"]))),
            "notices": notices.filter(pc.invert(_lacking(notices["subject"], questioned))),
        }

    def _gone(self, other: Record, documents: pa.Table) -> pa.ChunkedArray:
        """Whether each has been edited, or removed. One that only goes by another id has not."""
        name, words, place = (_lacking(documents[column], self._now[column]) for column in IDENTITY)
        ours = self._in_corpus(other, documents["source"])
        if self.corpus is None and self.previous:
            # One DataFrame cannot be told from another, except by what it held.
            before = self._read(self.previous.tables, "documents", IDENTITY)
            held = pc.invert(_lacking(documents["sha256"], before["sha256"]))
            ours = pc.and_(held, pc.equal(documents["source"], DATAFRAME))
        return pc.and_(ours, pc.or_(words, pc.and_(name, place)))

    def _in_corpus(self, other: Record, sources: pa.ChunkedArray) -> pa.ChunkedArray:
        """Whether `run` has just looked at each source, and in the way that the other command did."""
        if self.corpus is None or _reading(other) != _reading(self.run):
            return pa.chunked_array([pa.repeat(False, len(sources))])
        within = (pc.starts_with(sources, self.corpus + joint) for joint in ("/", ", "))
        return pc.or_(pc.equal(sources, self.corpus), pc.or_(*within))

    def _unlinked(self, documents: pa.Table) -> pa.Table:
        """`duplicate_of` may name a text that has gone."""
        original = pc.if_else(
            _lacking(documents["duplicate_of"], self._now["doc_id"]), None, documents["duplicate_of"]
        )
        return documents.set_column(documents.column_names.index("duplicate_of"), "duplicate_of", original)

    @cached_property
    def _now(self) -> pa.Table:
        return self._read(self.run.tables, "documents", IDENTITY)

    def _read(self, tables: Mapping[str, Folder], name: str, columns: list[str] | None = None) -> pa.Table:
        return read_parts(name, tables[name].urls(self.out) if name in tables else [], columns)


def _reading(record: Record) -> dict[str, object]:
    """The settings that decide which texts a source gives."""
    return Input(**record.settings["input"]).model_dump(exclude={"pool_column", "keep_columns"})


def _questioned(documents: pa.Table) -> pa.ChunkedArray:
    return documents["doc_id"].filter(documents["author"].is_null())


def _lacking(values: pa.ChunkedArray, among: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.invert(pc.is_in(values, among.combine_chunks()))
