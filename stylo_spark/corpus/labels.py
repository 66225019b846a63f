"""A labels file, as CSV or xlsx, to a table."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa

from stylo_spark.corpus import sheets
from stylo_spark.corpus.decoding import decoded_lines, for_names, gunzip, stream_encoding
from stylo_spark.corpus.failures import explain
from stylo_spark.corpus.kinds import is_gzip
from stylo_spark.corpus.named import read_small_file
from stylo_spark.corpus.records import Unreadable
from stylo_spark.errors import InputError
from stylo_spark.settings import Input
from stylo_spark.store.files import printable

SCHEMA = pa.schema(
    {
        "line": pa.int64(),
        "path": pa.string(),
        "author": pa.string(),
        "work": pa.string(),
        "pool": pa.string(),
        "authors": pa.list_(pa.string()),
        "metadata": pa.string(),
    }
)
OTHER_PATH_COLUMNS = ("file", "filename", "filepath", "doc_id", "id")
_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class Labels:
    url: str
    rows: pa.Table  # SCHEMA; `authors` is NULL unless that column names someone.
    columns: list[str]  # as the file has them


def read_labels(url: str, settings: Input) -> Labels:
    """Reads a table of labels, and finds its columns by their names."""
    data = read_small_file(url)
    paths = (settings.path_column, *OTHER_PATH_COLUMNS)
    path_keys = set(map(sheets.column_key, paths))
    author_keys = {sheets.column_key(settings.author_column), "authors"}

    def is_header(cells: list[str]) -> bool:
        keys = set(map(sheets.column_key, cells))
        return bool(keys & path_keys and keys & author_keys)

    try:
        if data.startswith(b"\xd0\xcf\x11\xe0") or url.lower().endswith((".ods", ".numbers", ".parquet")):
            raise Unreadable(
                "unsupported", "labels are read from CSV, or xlsx with no password; save it as one"
            )
        if data.startswith(b"PK\x03\x04"):
            from stylo_spark.corpus.workbooks import read_workbook

            _, header, rows = next(read_workbook(data, is_header, settings.max_text_bytes))
        else:
            stream = gunzip(io.BytesIO(data)) if is_gzip(url) else io.BytesIO(data)
            lines = decoded_lines(
                stream, stream_encoding(stream, for_names(settings)), settings.max_text_bytes
            )
            header, rows = sheets.read_csv(lines, is_header, settings.max_text_bytes)
        records = _records(header, rows, paths, settings)
        batches = iter(lambda: list(islice(records, _BATCH_ROWS)), [])
        table = pa.Table.from_batches((pa.RecordBatch.from_pylist(b, SCHEMA) for b in batches), SCHEMA)
    except Exception as error:
        raise InputError(f"labels {printable(url)}: {explain(error)}") from None
    if not len(table):
        raise InputError(f"labels {printable(url)}: there are no rows below the header")
    return Labels(printable(url), table.combine_chunks(), [name.strip() for name in header])


def _records(
    header: list[str], rows: Iterator[sheets.Row], paths: tuple[str, ...], settings: Input
) -> Iterator[dict[str, Any]]:
    found = (sheets.find_column(header, name) for name in paths)
    if (path := next((index for index in found if index is not None), None)) is None:
        raise sheets.missing_column(settings.path_column, "path_column", header)
    names = settings.author_column, "authors", settings.work_column, settings.pool_column
    author, authors, work, pool = (sheets.find_column(header, name) for name in names)
    if author is None and authors is None:
        raise sheets.missing_column(settings.author_column, "author_column", header)
    others = {
        i: name.strip()
        for i, name in enumerate(header)
        if name.strip() and i not in (path, author, authors, work, pool)
    }
    # Spelled as the setting has it, a column replaces the rows' own.
    others |= {
        i: name for name in settings.keep_columns if (i := sheets.find_column(header, name)) is not None
    }

    def cell(cells: list[str], index: int | None) -> str | None:
        return None if index is None or (value := cells[index].strip()) in sheets.BLANKS else value

    for line, cells in rows:
        if isinstance(cells, Unreadable):
            raise Unreadable(cells.reason, f"line {line}: {cells}")
        metadata = {name: value for index, name in others.items() if (value := cells[index].strip())}
        yield {
            "line": line,
            "path": cells[path].strip(),
            "author": None if author == authors else cell(cells, author),
            "work": cell(cells, work),
            "pool": cell(cells, pool),
            "authors": list(filter(None, map(str.strip, (cell(cells, authors) or "").split(";")))) or None,
            "metadata": json.dumps(metadata, ensure_ascii=False) if metadata else None,
        }
