"""Named arrays in one Arrow IPC file, for counts and models. A reader fetches only those it names."""

import json
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from stylo_spark.errors import Damaged
from stylo_spark.store import files
from stylo_spark.store.checksums import checksum, reading

Arrays = dict[str, Any]  # NumPy arrays of any shape, or Arrow arrays of strings
CHECKSUMS = b"crc32"  # in the schema's metadata, by column. Release 0.1.0 wrote none.
BATCHED = b"batched"  # there too: the checksums are in each batch's metadata


def save_arrays(url: str, arrays: Mapping[str, Any], durable: bool = True) -> None:
    """Writes named arrays as one Arrow file."""
    fields, columns = [], []
    for name, array in arrays.items():
        values = array if isinstance(array, pa.Array) else _wrap(np.ascontiguousarray(array))
        columns.append(pa.LargeListArray.from_arrays(_wrap(np.array([0, len(values)])), values))
        shape = None if isinstance(array, pa.Array) else {"shape": " ".join(map(str, array.shape))}
        fields.append(pa.field(name, columns[-1].type, metadata=shape))
    batch, sink = pa.RecordBatch.from_arrays(columns, schema=pa.schema(fields)), pa.BufferOutputStream()
    # What need not outlive the run needs no checksum, and had better be quick than small.
    schema, compression = (_signed(batch), "zstd") if durable else (batch.schema, "lz4")
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False, allow_64bit=True)
    with pa.ipc.new_file(sink, schema, options=options) as writer:
        writer.write_batch(batch)
    files.write(url, sink.getvalue(), durable)


def load_arrays(url: str, groups: Collection[str] | None = None) -> Arrays:
    """Reads arrays, read-only: all, or those whose name, or its part before a dot, is among `groups`."""
    with reading(url), files.open_file(url) as file:
        return _arrays(file, url, groups)


def array_groups(url: str) -> set[str]:
    """Lists the groups of arrays in a file, without reading them."""
    with reading(url), files.open_file(url) as file:
        return {name.partition(".")[0] for name in pa.ipc.open_file(file).schema.names}


def parse_arrays(data: bytes, name: str) -> Arrays:
    """Reads arrays from bytes, such as those of a file that ships in the package."""
    return _arrays(pa.BufferReader(data), name, None)


def _arrays(file: Any, url: str, groups: Collection[str] | None) -> Arrays:
    schema = pa.ipc.open_file(file).schema
    names = schema.names
    wanted = [i for i, name in enumerate(names) if groups is None or name.partition(".")[0] in groups]
    options = pa.ipc.IpcReadOptions(included_fields=wanted, use_threads=False)
    batch = pa.ipc.open_file(file, options=options).get_batch(0)
    _compare(url, schema, batch)
    return {field.name: _unwrap(field, batch[field.name].values) for field in batch.schema}


def _wrap(array: np.ndarray) -> pa.Array:
    # pa.array would import pandas, which costs every worker half a second.
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), array.size, [None, pa.py_buffer(array)])


def _unwrap(field: pa.Field, values: pa.Array) -> Any:
    if not field.metadata:
        return values
    return np.from_dlpack(values).reshape([int(size) for size in field.metadata[b"shape"].split()])


def save_table(url: str, table: pa.Table) -> None:
    """Writes a table as an Arrow file, with checksums."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, _signed(table), options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_table(table)
    files.write(url, sink.getvalue())


def load_table(url: str) -> pa.Table:
    """Reads a file from `save_table`, or raises Damaged."""
    with reading(url):
        return _table(url, pa.ipc.open_file(pa.py_buffer(files.read(url))))


def _table(url: str, reader: pa.ipc.RecordBatchFileReader) -> pa.Table:
    table = reader.read_all()
    _compare(url, table.schema, table)
    return table.replace_schema_metadata()


def pack_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.Buffer:
    """A file in which each batch has its own checksums, and so can be read alone."""
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_file(sink, schema.with_metadata({BATCHED: ""}), options=options) as writer:
        for batch in batches:
            writer.write_batch(batch, custom_metadata=_signed(batch).metadata)
    return sink.getvalue()


def load_batches(url: str, numbers: Iterable[int] | None = None) -> Iterator[pa.RecordBatch]:
    """Yields the chosen batches of a file from `pack_batches`, or all of them."""
    with reading(url), files.open_file(url) as file:
        reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
        for number in range(reader.num_record_batches) if numbers is None else numbers:
            yield _batch(url, reader, number)


def _batch(url: str, reader: pa.ipc.RecordBatchFileReader, number: int) -> pa.RecordBatch:
    batch, signed = reader.get_batch_with_custom_metadata(number)
    _compare(url, batch.schema.with_metadata({CHECKSUMS: (signed or {})[CHECKSUMS]}), batch)
    return batch


def verify(url: str, data: bytes) -> None:
    """Raises Damaged unless a file of any of these kinds is whole."""
    with reading(url):
        reader = pa.ipc.open_file(pa.py_buffer(data))
        if BATCHED in (reader.schema.metadata or {}):
            for number in range(reader.num_record_batches):
                _batch(url, reader, number)
        else:
            _table(url, reader)


def _checksums(columns: pa.Table | pa.RecordBatch) -> dict[str, int]:
    found = {}
    for field, column in zip(columns.schema, columns.columns, strict=True):
        values = column
        if isinstance(column, pa.ChunkedArray):  # Combining copies even a single chunk.
            values = (
                column.chunk(0)
                if column.num_chunks == 1 and pa.types.is_nested(field.type)
                else column.combine_chunks()
            )
        values = values.values if pa.types.is_nested(field.type) else values
        shape = b"".join(map(b"".join, (field.metadata or {}).items())).hex()
        found[field.name] = checksum(values, zlib.crc32(f"{shape} {values.type} {field.nullable}".encode()))
    return found


def _signed(columns: pa.Table | pa.RecordBatch) -> pa.Schema:
    return columns.schema.with_metadata({CHECKSUMS: json.dumps(_checksums(columns))})


def _compare(url: str, schema: pa.Schema, columns: pa.Table | pa.RecordBatch) -> None:
    # A broken offset must not lead the checksum outside its buffer.
    columns.validate(full=True)
    if signed := (schema.metadata or {}).get(CHECKSUMS):
        stored = json.loads(signed)
        if list(stored) != schema.names or not _checksums(columns).items() <= stored.items():
            raise Damaged(url)
