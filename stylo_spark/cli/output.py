"""Rows to standard output, as a table, CSV or JSON. Whatever the values hold, they stay text."""

import csv
import io
import math
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import chain, islice
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import simplejson
from rich.cells import cell_len

from stylo_spark.cli.options import Format
from stylo_spark.progress import log, plural
from stylo_spark.store.spreadsheets import is_formula

if TYPE_CHECKING:
    import pyarrow as pa

Row = tuple[Any, ...]

# A table's columns are as wide as these first rows need, so that the rest can stream.
MEASURED_ROWS = 1000
# One long value pushes its own row's other cells aside; it does not pad every row.
WIDEST_COLUMN = 120

# Characters that steer a terminal or reorder the text around them.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# Before Python 3.12, csv writes NULL and empty text alike. No valid text holds this stand-in for the latter.
_EMPTY = "\ud800"


def print_rows(
    rows: "pa.Table | pa.RecordBatchReader",
    format: Format = Format.table,
    title: str | None = None,
    *,
    verbatim: bool = False,
) -> None:
    """Prints rows in a format. Only a table has the title. `verbatim` leaves CSV's formulas unescaped."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Files for programs are UTF-8 in any locale.
        encoding = sys.stdout.encoding if format == Format.table else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    names, values = rows.schema.names, _values(rows)
    # Taken before anything is printed, so that a query that fails at once prints nothing.
    first = list(islice(values, MEASURED_ROWS))
    if format == Format.csv:
        lines = _csv(names, chain(first, values), verbatim)
    elif format == Format.json:
        lines = _json(names, chain(first, values))
    else:
        lines = _table(names, first, values, title)
    try:
        while text := "".join(islice(lines, 1000)):
            sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _values(rows: "pa.Table | pa.RecordBatchReader") -> Iterator[Row]:
    for batch in rows.to_batches(10_000) if hasattr(rows, "to_batches") else rows:
        yield from zip(*map(_python, batch.columns), strict=True)


def _python(column: "pa.Array") -> list[Any]:
    import pyarrow as pa

    if pa.types.is_float32(column.type):
        # By way of its shortest spelling, or 0.1 would print as 0.10000000149011612.
        column = column.cast(pa.string()).cast(pa.float64())
    try:
        return column.to_pylist()
    except (OverflowError, ValueError):
        if not pa.types.is_temporal(column.type):
            raise
        # Python's datetime has neither nanoseconds nor years past 9999.
        return column.cast(pa.string()).to_pylist()


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else simplejson.dumps(value, allow_nan=True)
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.hex()
    return _json_text(value) if isinstance(value, list | tuple | dict) else str(value)


def _escape(text: str) -> str:
    return _CONTROL.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


# Unlike json, it writes every digit of a decimal, and null for NaN. With no encoding, bytes go to `default`.
_JSON = simplejson.JSONEncoder(ensure_ascii=False, ignore_nan=True, encoding=None, default=_text)


def _json_text(value: Any) -> str:
    return _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", _JSON.encode(value))


def _json(names: Sequence[str], rows: Iterator[Row]) -> Iterator[str]:
    # A join may give two columns one name, and an object would keep only the second.
    unique: list[str] = []
    for name in names:
        key, copies = name, 0
        while key in unique or (copies and key in names):
            copies += 1
            key = f"{name}_{copies}"
        unique.append(key)
    opening = "["
    for row in rows:
        yield f"{opening}\n{_json_text(dict(zip(unique, row, strict=True)))}"
        opening = ","
    yield "[]\n" if opening == "[" else "\n]\n"


def _csv(names: Sequence[str], rows: Iterator[Row], verbatim: bool) -> Iterator[str]:
    at_terminal, guarded = sys.stdout.isatty(), 0

    def cell(value: Any) -> str:
        nonlocal guarded
        if value is None:
            return ""
        text = _text(value)
        if isinstance(value, str) and not verbatim and is_formula(text):
            text, guarded = f"'{text}", guarded + 1
        return (_escape(text) if at_terminal else text) or _EMPTY

    # writerow returns what `write` does. Its own line ending makes it quote both \r and \n.
    writer = csv.writer(SimpleNamespace(write=str))
    for row in chain([names], rows):
        yield writer.writerow(map(cell, row)).removesuffix("\r\n").replace(_EMPTY, '""') + "\n"
    if guarded:
        log.warning(
            f"Put ' before {plural(guarded, 'value')} that a spreadsheet would run as a formula; "
            "--format json gives exact values"
        )


def _table(names: Sequence[str], first: list[Row], rest: Iterator[Row], title: str | None) -> Iterator[str]:
    at_terminal = sys.stdout.isatty()

    def cells(row: Sequence[Any]) -> list[str]:
        return [_table_cell(value, at_terminal) for value in row]

    header, body = cells(names), list(map(cells, first))
    widths = [min(WIDEST_COLUMN, max(map(cell_len, column))) for column in zip(header, *body, strict=True)]
    numeric = [any(type(row[n]) in (int, float, Decimal) for row in first) for n in range(len(names))]
    if title:
        yield _escape(title) + "\n"
    too_wide = sum(widths) + 2 * (len(widths) - 1) > shutil.get_terminal_size().columns
    if at_terminal and too_wide and 0 < len(first) < MEASURED_ROWS:
        yield from _folded(header, body, numeric)
        return
    for row in chain([header, ["-" * width for width in widths]], body, map(cells, rest)):
        padded = []
        for text, width, right in zip(row, widths, numeric, strict=True):
            padding = " " * (width - cell_len(text))
            padded.append(padding + text if right else text + padding)
        if padded and not numeric[-1]:
            padded[-1] = row[-1]
        yield "  ".join(padded) + "\n"


def _table_cell(value: Any, rounded: bool) -> str:
    if value is None:
        return "NULL"
    if rounded and isinstance(value, float) and math.isfinite(value):
        return repr(round(value, 2) if abs(value) >= 1e4 else float(f"{value:.6g}"))
    return _escape(_text(value))


def _folded(header: list[str], body: list[list[str]], numeric: list[bool]) -> Iterator[str]:
    """For a terminal that is too narrow: long values wrap within their columns, and nothing is cut."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(file=sys.stdout)
    if console.width < 14 * len(header):
        # Too many columns to stand side by side, so each row becomes a block.
        width = max(map(cell_len, header))
        for row in body:
            for name, text in zip(header, row, strict=True):
                yield f"{name}{' ' * (width - cell_len(name))}  {text}\n"
            yield "\n"
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, right in zip(header, numeric, strict=True):
        table.add_column(Text(name), justify="right" if right else "left", overflow="fold")
    for row in body:
        table.add_row(*map(Text, row))
    with console.capture() as captured:
        console.print(table)
    yield captured.get()
