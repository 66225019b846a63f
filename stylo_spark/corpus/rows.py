"""Files with one text a row: Parquet, JSON Lines, CSV and xlsx."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from typing import IO, Any, NamedTuple

import pyarrow as pa

from stylo_spark.corpus import decoding, sheets
from stylo_spark.corpus.documents import author_of, of_plain_text
from stylo_spark.corpus.failures import encrypted, explain, mixed_encodings, too_large
from stylo_spark.corpus.kept import kept_json
from stylo_spark.corpus.kinds import Kind
from stylo_spark.corpus.layout import QUESTIONED
from stylo_spark.corpus.partitions import partition_of
from stylo_spark.corpus.records import Reject, Source, Text, Unreadable, content_id, storable
from stylo_spark.corpus.signatures import is_encrypted_office
from stylo_spark.settings import Input
from stylo_spark.store.files import printable


class Header(NamedTuple):
    """Where a file has each of `wanted_columns`."""

    columns: tuple[str, ...]  # all that its rows have, its partition folders' too
    own: list[str | None]  # the file's name for each, or None
    in_path: dict[int, str | None]  # the values that partition folders give, by their place


# Where the row is (a unit and a number), its encoding, then its wanted cells or what is wrong.
Row = tuple[str, int, str | None, tuple[Header, Sequence[Any]] | Unreadable]

# Not strict: a string may hold a raw tab.
_JSON = json.JSONDecoder(strict=False)


def read_rows(stream: IO[bytes], kind: Kind, source: Source, settings: Input) -> Iterator[Text | Reject]:
    """Yields a Text or a Reject for each row of the source's part of the file."""
    readers = {
        Kind.parquet: _parquet_rows,
        Kind.jsonl: _json_rows,
        Kind.csv: _csv_rows,
        Kind.xlsx: _xlsx_rows,
    }
    file, empty = printable(source.url), True
    for unit, number, encoding, row in readers[kind](stream, source, settings):
        empty = False
        try:
            if isinstance(row, Unreadable):
                raise row
            yield _text(*row, encoding, source, file, settings)
        except Unreadable as error:
            yield error.reject(file, f"{unit} {number}")
    # Spark writes a part with no rows for an empty partition.
    if empty and source.is_whole and not file.rpartition("/")[2].startswith("part-"):
        raise Unreadable("empty", "the file has no rows; export it again or remove it")


def _text(
    header: Header, cells: Sequence[Any], encoding: str | None, source: Source, file: str, settings: Input
) -> Text:
    if header.in_path:
        cells = [header.in_path.get(n, cell) if cell in (None, "") else cell for n, cell in enumerate(cells)]
    doc_id, text, author, work, pool, *kept = cells
    doc_id = _name(doc_id, "id") if header.own[0] or 0 in header.in_path else ""
    names = _name(author, "author"), _name(work, "work"), _name(pool, "pool")
    author, work, pool = (None if name in sheets.BLANKS else name for name in names)
    if doc_id is None:
        raise Unreadable("bad-row", "the row has no id; give it one")
    try:
        if isinstance(text, bytes):  # Hive and older writers store strings as plain bytes.
            text, encoding = decoding.decode(text, settings)
        if not isinstance(text, str | None):
            raise Unreadable("bad-row", f"the text is {type(text).__name__}; make it one string")
        try:
            data = (text := text or "").encode()
        except UnicodeEncodeError:
            # JSON can spell half a surrogate pair, as when a text was cut inside an emoji.
            text = (data := text.encode(errors="replace")).decode()
        if len(data) > settings.max_text_bytes:
            raise too_large(settings.max_text_bytes)
        text = decoding.unix_lines(text)
        doc_id = doc_id or content_id(author or source.author, text)
        prose = of_plain_text(text, encoding, settings)
    except Unreadable as error:
        raise Unreadable(error.reason, f"id {doc_id}: {error}" if doc_id else error.detail) from None
    doc_id, author = QUESTIONED + doc_id if source.questioned else doc_id, author or source.author
    author = author_of(prose, author, settings) or author
    found = prose.as_text(doc_id, author, work, sha256(data).hexdigest(), file, source.questioned)
    found.pool, found.columns = pool, header.columns
    found.kept = kept_json(settings.keep_columns, kept) if kept else None
    return found


def _name(value: Any, column: str) -> str | None:
    if isinstance(value, str):
        return storable(value.strip()) or None
    if value is None or value != value:  # pandas writes NaN for a missing value.
        return None
    if isinstance(value, list) and len(value) <= 1:
        return _name(value[0], column) if value else None
    if isinstance(value, list | dict):
        raise Unreadable("bad-row", f"the {column} holds several values; make it one string or number")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip() or None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def wanted_columns(settings: Input) -> tuple[str, ...]:
    """Names the columns of id, text, author, work and pool, and then those to keep."""
    about = settings.author_column, settings.work_column, settings.pool_column
    return settings.id_column, settings.text_column, *about, *settings.keep_columns


def header_of(names: tuple[str, ...], settings: Input, path: str = "") -> Header:
    """Finds the wanted columns among a file's own and its partition folders. Raises for a needed one."""
    partition, wanted = partition_of(path), wanted_columns(settings)

    def find(among: Sequence[str]) -> list[str | None]:
        return [None if (at := sheets.find_column(among, name)) is None else among[at] for name in wanted]

    own, in_path = find(names), {n: partition[name] for n, name in enumerate(find(list(partition))) if name}
    # Ids can be made, unless the user has named a column for them.
    for number, setting in enumerate(("id_column", "text_column")):
        if not own[number] and number not in in_path and (setting, wanted[number]) != ("id_column", "id"):
            raise sheets.missing_column(wanted[number], setting, names)
    return Header(tuple(storable(name.strip()) for name in (*names, *partition)), own, in_path)


def _parquet_rows(stream: IO[bytes], source: Source, settings: Input) -> Iterator[Row]:
    import pyarrow.parquet as pq

    # With a buffer, a row group is decoded page by page and never held whole.
    # Spark's old timestamps would be read as nanoseconds, which reach back only to 1677.
    file = pq.ParquetFile(
        stream, buffer_size=decoding.BLOCK_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="us"
    )
    header = header_of(tuple(file.schema_arrow.names), settings, source.name)
    wanted = list(dict.fromkeys(filter(None, header.own)))
    stop = file.metadata.num_rows if source.stop is None else source.stop
    end = 0
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        at, end = end, end + group.num_rows
        if end <= source.start or at >= stop:
            continue
        batch_rows = max(1, min(1024, decoding.BLOCK_BYTES * group.num_rows // max(1, group.total_byte_size)))
        for batch in file.iter_batches(batch_rows, [index], wanted, use_threads=False):
            first, last = max(at, source.start), min(at + len(batch), stop)
            if first < last:
                mine = batch.slice(first - at, last - first)
                columns = [_values(mine[name]) if name else [None] * len(mine) for name in header.own]
                for number, cells in enumerate(zip(*columns, strict=True), first + 1):
                    yield "row", number, "utf_8", (header, cells)
            at += len(batch)
            if at >= stop:
                return


def _values(column: pa.Array) -> list[Any]:
    try:
        return column.to_pylist()
    except (OverflowError, ValueError):
        # Python has no nanoseconds, and no year after 9999.
        if not pa.types.is_temporal(column.type):
            raise
        return [_time(each) for each in column]


def _time(value: pa.Scalar) -> Any:
    try:
        return value.as_py()
    except (OverflowError, ValueError):
        return value.cast(pa.string()).as_py().replace(" ", "T")


def _csv_rows(stream: IO[bytes], source: Source, settings: Input) -> Iterator[Row]:
    encoding, limit = decoding.stream_encoding(stream, settings), settings.max_text_bytes
    lines = decoding.decoded_lines(stream, encoding, limit)
    header, rows = sheets.read_csv(lines, partial(_names_the_text, settings), limit)
    return _table_rows("line", encoding, header, rows, settings, source.name)


def _xlsx_rows(stream: IO[bytes], source: Source, settings: Input) -> Iterator[Row]:
    from stylo_spark.corpus.workbooks import read_workbook

    if is_encrypted_office(data := decoding.read_bounded(stream, settings.max_text_bytes)):
        raise encrypted()
    for title, header, rows in read_workbook(
        data, partial(_names_the_text, settings), settings.max_text_bytes
    ):
        yield from _table_rows(f"sheet {title!r}, row", None, header, rows, settings, source.name)


def _names_the_text(settings: Input, cells: list[str]) -> bool:
    return sheets.column_key(settings.text_column) in map(sheets.column_key, cells)


def _table_rows(
    unit: str, encoding: str | None, header: list[str], rows: Iterator[sheets.Row], settings: Input, path: str
) -> Iterator[Row]:
    if not header:
        return
    has_paths = sheets.column_key(settings.path_column) in map(sheets.column_key, header)
    if has_paths and not _names_the_text(settings, header):
        raise Unreadable(
            "columns", f"it has paths and no column {settings.text_column!r}; pass labels with --labels"
        )
    found = header_of(tuple(header), settings, path)
    indices = [None if name is None else header.index(name) for name in found.own]
    for number, cells in rows:
        if isinstance(cells, Unreadable):
            yield unit, number, encoding, cells
        else:
            yield unit, number, encoding, (found, [None if at is None else cells[at] for at in indices])


def _json_rows(stream: IO[bytes], source: Source, settings: Input) -> Iterator[Row]:
    header_for = cache(partial(header_of, settings=settings, path=source.name))
    for unit, number, encoding, record in _json_records(stream, source, settings):
        try:
            if isinstance(record, Unreadable):
                raise record
            if not isinstance(record, dict):
                raise Unreadable("bad-row", "not a JSON object; write one object a line")
            header = header_for(tuple(record))
            yield unit, number, encoding, (header, [record.get(name) for name in header.own])
        except Unreadable as error:
            yield unit, number, encoding, error


def _json_records(
    stream: IO[bytes], source: Source, settings: Input
) -> Iterator[tuple[str, int, str | None, Any]]:
    limit, start, stop = settings.max_text_bytes, source.start, source.stop
    utf16 = decoding.is_utf16(stream)
    opening = stream.read(256).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    stream.seek(0)
    is_document = bool(re.match(rb'\[\s*[{\]"\d]|\{\s*\n\s+"', opening))
    # Neither form can be cut at a newline byte, so the first part reads it all.
    if is_document or utf16:
        if start > 0:
            return
        if is_document:
            text, encoding = decoding.decode(decoding.read_bounded(stream, limit), settings)
            value = _parse_json(text)
            for number, record in enumerate(value if isinstance(value, list) and value else [value], 1):
                yield "object", number, encoding, record
            return
        stream, stop = decoding.utf16_as_utf8(stream), None

    @cache
    def code_page() -> str:
        try:
            return decoding.stream_encoding(stream, settings)
        except Unreadable:
            return "utf_8"  # Only the lines that are not are rejected.

    # A line belongs to the part in which it starts. Only the first part can know line numbers.
    at = number = 0
    if start > 0:
        try:
            stream.seek(start - 1)
            at = start - 1 + _skip_line(stream)
        except Exception as error:
            if explain(error).reason == "damaged":
                return  # The part that holds the damage reports it.
            raise
    while (stop is None or at < stop) and (line := stream.readline(limit + 1)):
        number += 1
        unit, place = ("line at byte", at) if start else ("line", number)
        at += len(line)
        if len(line) > limit:
            at += 0 if line.endswith(b"\n") else _skip_line(stream)
            yield unit, place, None, too_large(limit)
            continue
        for piece in line.splitlines():  # Old Macs end lines with \r alone.
            try:
                text, encoding = _decode_line(piece, code_page)
                if text := text.strip():
                    yield unit, place, "utf_16" if utf16 else encoding, _parse_json(text)
            except Unreadable as error:
                yield unit, place, None, error


def _skip_line(stream: IO[bytes]) -> int:
    length = 0
    while piece := stream.readline(decoding.BLOCK_BYTES):
        length += len(piece)
        if piece.endswith(b"\n"):
            break
    return length


def _decode_line(line: bytes, code_page: Callable[[], str]) -> tuple[str, str]:
    """JSON is UTF-8 by its standard, so a file's code page is not sought until a line needs it."""
    with suppress(UnicodeDecodeError):
        return line.decode().removeprefix("\ufeff"), "utf_8"
    with suppress(UnicodeDecodeError):
        return line.decode(code_page()), code_page()
    raise mixed_encodings()


def _parse_json(text: str) -> Any:
    try:
        return _JSON.decode(text)
    except (ValueError, RecursionError) as error:
        advice = "write one object a line, or one list of objects"
        raise Unreadable("bad-row", f"not valid JSON ({error}): {text[:50]!r}; {advice}") from None
