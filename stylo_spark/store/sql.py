"""SQL over the committed tables, with DuckDB."""

import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb
import pyarrow as pa

from stylo_spark.errors import InputError, StyloError
from stylo_spark.store import files
from stylo_spark.store.manifest import Record, absolute_out, read_manifest, read_record
from stylo_spark.store.tables import FLAG, INT, REAL, SCHEMAS, TEXT, TIME, schema_in

BATCH_ROWS = 10_000

_SQL_TYPES = {TEXT: "VARCHAR", INT: "BIGINT", REAL: "DOUBLE", FLAG: "BOOLEAN", TIME: "TIMESTAMPTZ"}
# DuckDB would take these characters in a path for a pattern.
_NOT_LITERAL = re.compile(r"[*?\[\\]")
# Types that Arrow or Python would show as raw bytes or tuples, or cannot hold in full.
_SHOWN_AS_TEXT = re.compile(
    r"INTERVAL|BIT|BIGNUM|VARINT|UHUGEINT|UUID|DATE|TIME( WITH TIME ZONE|_NS|STAMP_NS)?|VARIANT"
)
# DuckDB passes on an error of files.py as text, within a traceback.
_FILE_FAILURE = re.compile(r"\b(?:StyloError|InputError|Changed|PermissionError|FileNotFoundError): (.+)")


def connect(out: str, run_id: str | None = None) -> duckdb.DuckDBPyConnection:
    """A view for every table, as of the latest commit or the given one. Later commits do not affect it."""
    out = absolute_out(out)
    record = shown_record(out, run_id)
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": os.path.join(tempfile.gettempdir(), f"stylo-spark-{secrets.token_hex(8)}"),
        }
    )
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    elsewhere = {}
    for name, schema in SCHEMAS.items():
        urls = record.view[name].urls(out) if name in record.view else []
        if not urls:
            connection.register(name, schema.empty_table())
        elif (
            files.is_s3(out) or _NOT_LITERAL.search(out) or not _view_on_disk(connection, name, urls, record)
        ):
            elsewhere[name] = urls
    if elsewhere:
        from stylo_spark.store.datasets import TableFiles

        connection.register_filesystem(tables := TableFiles())
        # One request for each column of a row group, and not one for each page.
        connection.execute("SET prefetch_all_parquet_files = true")
        for name, urls in elsewhere.items():
            stored = schema_in(name, record.view[name].format_version)
            with tables.adding(name, urls, stored, record.view[name].sizes) as paths:
                _create_view(connection, name, paths, record)
    return connection


def _create_view(connection: duckdb.DuckDBPyConnection, name: str, paths: list[str], record: Record) -> None:
    listed = ", ".join("'" + path.replace("'", "''") + "'" for path in paths)
    stored = schema_in(name, record.view[name].format_version).names
    columns = ", ".join(
        f'"{field.name}"' if field.name in stored else f'NULL::{_sql_type(field.type)} AS "{field.name}"'
        for field in SCHEMAS[name]
    )
    source = f"read_parquet([{listed}], hive_partitioning = false)"
    connection.execute(f'CREATE VIEW "{name}" AS SELECT {columns} FROM {source}')


def _sql_type(kind: pa.DataType) -> str:
    return f"{_sql_type(kind.value_type)}[]" if pa.types.is_list(kind) else _SQL_TYPES[kind]


def _view_on_disk(connection: duckdb.DuckDBPyConnection, name: str, paths: list[str], record: Record) -> bool:
    """Whether DuckDB could open the table by itself, which is the faster way."""
    with suppress(duckdb.Error):
        _create_view(connection, name, paths, record)
        return True
    return False


def shown_record(out: str, run_id: str | None) -> Record:
    """Reads the record of the latest commit, or of the given one."""
    manifest = read_manifest(out)
    if not manifest.run_id:
        raise InputError(f"{out} holds no results: give the --out of a run that has finished")
    if run_id is not None and run_id not in manifest.history:
        latest = ", ".join(list(manifest.history)[-3:])
        raise InputError(f"{out} has no run {run_id!r}, or it was pruned; the latest are {latest}")
    return read_record(out, run_id or manifest.run_id)


@contextmanager
def select(out: str, sql: str, run_id: str | None = None) -> Iterator[pa.RecordBatchReader | None]:
    """The rows of a user's last statement, as a stream; None if it gives none, as COPY does."""
    if files.printable(sql) != sql:
        raise InputError("the SQL is not valid UTF-8")
    with connect(out, run_id) as connection:
        with plain_errors():
            if not connection.extract_statements(sql):
                raise InputError('the SQL is empty: try "SHOW TABLES"')
            relation = connection.sql(sql)
            rows = None if relation is None else _stream(relation)
        yield rows and pa.RecordBatchReader.from_batches(rows.schema, _batches(rows))


def _batches(rows: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    with plain_errors():
        yield from rows


def _stream(relation: duckdb.DuckDBPyRelation) -> pa.RecordBatchReader:
    as_text = [bool(_SHOWN_AS_TEXT.fullmatch(str(kind))) for kind in relation.types]
    if any(as_text):
        names = ['"' + name.replace('"', '""') + '"' for name in relation.columns]
        casts = ["::VARCHAR" if wanted else "" for wanted in as_text]
        columns = (f"#{n + 1}{casts[n]} AS {name}" for n, name in enumerate(names))
        relation = relation.project(", ".join(columns))
    return relation.to_arrow_reader(BATCH_ROWS)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns DuckDB's errors into one line: a StyloError if the store or memory failed, else an InputError."""
    try:
        yield
    # An error in the middle of a stream arrives through Arrow, with only its text.
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        if failure := _FILE_FAILURE.search(str(error)):
            raise StyloError(failure[1]) from None
        # DuckDB's message and its suggestions, without the copy of the query.
        text = re.split(r"\n\s*LINE \d+:", str(error))[0]
        message = "".join(filter(str.isprintable, " ".join(text.split())))
        ours = re.search(r"/part-\d+\.parquet|Out of Memory Error", message)
        raise (StyloError if ours else InputError)(message) from None
