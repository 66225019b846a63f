"""Reads OUT/tables as anyone's Delta reader would: by deltalake alone, with no code of stylo-spark.

It holds the GIL while it reads, so it would wait for ever on a FaultyProxy in the same process.
"""

import os

import duckdb
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder


def delta_table(out, name, version=None):
    options = {"AWS_ALLOW_HTTP": "true", "AWS_ENDPOINT_URL": os.environ["AWS_ENDPOINT_URL"]}
    on_s3 = str(out).startswith("s3://")
    return DeltaTable(f"{out}/tables/{name}", version, options if on_s3 else None)


def delta_rows(out, name, version=None, columns="*"):
    """In the order and with the types that tests.corpora.tables gives."""
    query = QueryBuilder().register("t", delta_table(out, name, version))
    found = pa.table(query.execute(f"SELECT {columns} FROM t").read_all())
    with duckdb.connect() as connection:
        return connection.execute("SET TimeZone = 'UTC'").from_arrow(found).order("ALL").fetchall()


def delta_tables(out, names):
    return {name: delta_rows(out, name) for name in names}


def versions(out, name):
    """The version of each run, oldest first."""
    return {each["run_id"]: each["version"] for each in reversed(list(delta_table(out, name).history()))}
