"""What a command has committed, as its caller and its next run see it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from stylo_spark.errors import InputError, did_you_mean
from stylo_spark.store import files
from stylo_spark.store.manifest import Record, absolute_out, read_manifest, read_record
from stylo_spark.store.parquet import read_parts
from stylo_spark.store.tables import SCHEMAS


@dataclass(frozen=True)
class Result:
    """What one command committed. Its tables are its own, not merged with other commands'."""

    out: str
    run_id: str
    command: str
    settings: dict[str, Any] = field(repr=False)
    state: dict[str, Any] = field(repr=False)
    texts: int
    keeps: list[str] = field(repr=False)
    # The URL of each table's folder, and of the files in it in the order of their numbers.
    tables: dict[str, str] = field(repr=False)
    parts: dict[str, list[str]] = field(repr=False)
    folder: str = field(repr=False)  # where the run's own files are
    report: str | None = None  # the page, if the command wrote one

    @property
    def cache(self) -> str:
        """Where the OUT's cache is."""
        return files.join(self.out, "cache")

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        """Reads a whole table, or some of its columns. One that the command did not give is empty."""
        if name not in SCHEMAS:
            raise InputError(f"there is no table {name!r}{did_you_mean(name, SCHEMAS)}")
        return read_parts(name, self.parts.get(name, []), columns)

    @classmethod
    def of(cls, out: str, record: Record) -> "Result":
        """Describes the run that a record belongs to."""
        own = record.tables | {name: record.view[name] for name in record.view.keys() & {"runs"}}
        tables = {name: files.join(out, folder.path) for name, folder in own.items()}
        parts = {name: folder.urls(out) for name, folder in own.items()}
        about = record.model_dump(include={"run_id", "command", "settings", "state", "texts", "keeps"})
        return cls(out, **about, tables=tables, parts=parts, folder=files.join(out, record.own_folder))


def committed(out: str, command: str) -> Result | None:
    """Gives a command's latest result in an OUT, if it has one."""
    run_id = read_manifest(out := absolute_out(out)).results.get(command)
    return Result.of(out, read_record(out, run_id)) if run_id else None
