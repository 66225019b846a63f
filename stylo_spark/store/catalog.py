"""The SQL that points an Athena, Trino or Hive catalog at a commit's tables."""

import re
from collections.abc import Mapping

import pyarrow as pa

from stylo_spark.store.tables import FLAG, INT, REAL, SCHEMAS, TEXT, TIME

DIALECTS = ("athena", "hive", "trino")

_TYPES = {INT: "BIGINT", REAL: "DOUBLE", FLAG: "BOOLEAN", TIME: "TIMESTAMP"}


def catalog_sql(dialect: str, folders: Mapping[str, str]) -> str:
    """Statements for the session's current database. `folders` holds each table's absolute URL."""
    statements = []
    for name, url in folders.items():
        location = url if url.startswith("s3://") else f"file://{url}"
        if dialect == "hive":
            location = re.sub("^s3:", "s3a:", location)
        statements += (_trino if dialect == "trino" else _hive)(name, location + "/")
    return "".join(f"{statement};\n" for statement in statements)


def _hive(name: str, location: str) -> list[str]:
    """Athena's DDL is Hive's. Moving the table, unlike dropping it, leaves no moment without one."""
    columns = ", ".join(
        f"`{field.name}` {sql_type(field.type, 'STRING', 'ARRAY<{}>')}" for field in SCHEMAS[name]
    )
    # Hive's clients split at ; and expand ${...} even between quotes.
    quoted = "'" + re.sub(r"""[\x00-\x1f'"`\\;$]""", lambda odd: f"\\u{ord(odd[0]):04x}", location) + "'"
    return [
        f"CREATE EXTERNAL TABLE IF NOT EXISTS `{name}` ({columns})\nSTORED AS PARQUET LOCATION {quoted}",
        f"ALTER TABLE `{name}` SET LOCATION {quoted}",
    ]


def _trino(name: str, location: str) -> list[str]:
    """Trino cannot move an external table. Dropping one leaves its files."""
    columns = ", ".join(f'"{field.name}" {sql_type(field.type)}' for field in SCHEMAS[name])
    quoted = "'" + location.replace("'", "''") + "'"
    return [
        f'DROP TABLE IF EXISTS "{name}"',
        f"CREATE TABLE \"{name}\" ({columns})\nWITH (format = 'PARQUET', external_location = {quoted})",
    ]


def sql_type(kind: pa.DataType, text: str = "VARCHAR", array: str = "ARRAY({})") -> str:
    """Spells an Arrow type in SQL, given a dialect's words for text and arrays."""
    if pa.types.is_list(kind):
        return array.format(sql_type(kind.value_type, text, array))
    return text if kind == TEXT else _TYPES[kind]
