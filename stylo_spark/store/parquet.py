"""Tables as folders of plain Parquet files."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stylo_spark.errors import Damaged
from stylo_spark.store import files
from stylo_spark.store.checksums import reading
from stylo_spark.store.manifest import table_path
from stylo_spark.store.tables import ADDED_IN, REAL, SCHEMAS, TEXT
from stylo_spark.store.threads import side_by_side

PART = re.compile(r"part-(\d+)\.parquet")
# In a file's metadata: the checksum of all its bytes, as they were with UNSEALED in its place.
SEAL, UNSEALED = b"stylo-spark", b"crc32=00000000"


@dataclass(frozen=True)
class TableWriter:
    """Writes OUT/tables/TABLE/BATCH/part-N.parquet, on the driver or an executor."""

    out: str
    batch: str

    def folder_of(self, name: str) -> str:
        """Locates the files that this writes of a table."""
        return files.join(self.out, table_path(name, self.batch))

    def write(self, name: str, part: int, rows: pa.Table | Mapping[str, Any]) -> int:
        """Writes or replaces a part, and gives its size. Columns that the schema lacks are dropped."""
        if part < 0:
            raise ValueError(f"parts are numbered from 0, not {part}")
        sink, table = pa.BufferOutputStream(), _conform(name, rows)
        # Without the Arrow schema in the file, dictionary columns read back as plain strings.
        options = {"store_schema": False, "compression": "zstd", "write_page_checksum": True}
        repeating = [field.name for field in table.schema if field.type != REAL]
        with pq.ParquetWriter(sink, table.schema, use_dictionary=repeating, **options) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata({SEAL: UNSEALED})
        data = bytearray(sink.getvalue())
        at = data.rindex(UNSEALED)
        data[at : at + len(UNSEALED)] = _seal(data, at)
        files.write(files.join(self.folder_of(name), f"part-{part:05d}.parquet"), memoryview(data))
        return len(data)


def _seal(data: bytes | bytearray, at: int) -> bytes:
    view = memoryview(data)
    return b"crc32=%08x" % zlib.crc32(view[at + len(UNSEALED) :], zlib.crc32(UNSEALED, zlib.crc32(view[:at])))


def _conform(name: str, rows: pa.Table | Mapping[str, Any]) -> pa.Table:
    schema = SCHEMAS[name]
    given = rows.keys() if isinstance(rows, Mapping) else rows.schema.names
    if not given:
        return schema.empty_table()
    if missing := [column for column in schema.names if column not in given]:
        raise ValueError(f"rows for {name} lack {', '.join(missing)}")
    return pa.table({field.name: _column(rows[field.name], field.type) for field in schema})


def _column(values: Any, kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array(values, None if hasattr(values, "dtype") else kind)
    if kind == TEXT and pa.types.is_dictionary(values.type):
        chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
        # Parquet has no null in a dictionary.
        if chunks and not any(chunk.dictionary.null_count for chunk in chunks):
            encoded = pa.chunked_array(chunks).cast(pa.dictionary(pa.int32(), TEXT))
            # The writer expands the strings as soon as it meets a second dictionary.
            return encoded.combine_chunks() if len(chunks) > 1 else encoded
    return values.cast(kind)


def count_rows(urls: Sequence[str]) -> list[int]:
    """Counts each file's rows, from its footer."""

    def count(url: str) -> int:
        with reading(url), files.open_file(url) as file:
            return int(pq.read_metadata(file).num_rows)

    return list(side_by_side(count, urls))


def read_parts(name: str, urls: Sequence[str], columns: Sequence[str] | None = None) -> pa.Table:
    """Reads some files of a table, with all its columns or the chosen ones."""
    schema = pa.schema([SCHEMAS[name].field(column) for column in columns or SCHEMAS[name].names])

    def read(url: str) -> pa.Table:
        with reading(url), files.open_file(url) as file:
            return _read(name, file, schema)

    return pa.concat_tables(side_by_side(read, urls)) if urls else schema.empty_table()


def verify_part(url: str, data: bytes) -> None:
    """Raises Damaged unless it is whole. Older files have no seal, and must be decoded."""
    # The folder is the table's own up to format 3, and then a run's within it.
    name = next(folder for folder in reversed(url.split("/")) if folder in SCHEMAS)
    with reading(url):
        if not (seal := (pq.read_metadata(pa.BufferReader(data)).metadata or {}).get(SEAL)):
            _read(name, pa.BufferReader(data), SCHEMAS[name]).validate(full=True)
        elif seal != _seal(data, data.rindex(seal)):
            raise Damaged(url)


def _read(name: str, file: Any, schema: pa.Schema) -> pa.Table:
    parquet = pq.ParquetFile(file, page_checksum_verification=True)
    rows = parquet.read(schema.names, use_threads=False)
    added = {column: pa.nulls(parquet.metadata.num_rows) for table, column in ADDED_IN if table == name}
    return pa.table({c: rows[c] if c in rows.column_names else added[c] for c in schema.names}).cast(schema)
