"""Columns that a writer has moved out of its files, into folders named column=value."""

from collections.abc import Mapping
from urllib.parse import quote, unquote

NULL = "__HIVE_DEFAULT_PARTITION__"


def partition_of(path: str) -> dict[str, str | None]:
    """Reads the columns and values in a file's path."""
    pairs = (folder.split("=", 1) for folder in path.split("/")[:-1] if "=" in folder)
    return {unquote(name): None if value == NULL else unquote(value) for name, value in pairs}


def partition_path(values: Mapping[str, object], name: str) -> str:
    """Makes the path from which `partition_of` reads these values."""
    folders = (
        f"{_escaped(column)}={_escaped(NULL if value is None else value)}" for column, value in values.items()
    )
    return "/".join([*folders, _escaped(name)])


def _escaped(value: object) -> str:
    return quote(value if isinstance(value, bytes) else str(value), safe="")
