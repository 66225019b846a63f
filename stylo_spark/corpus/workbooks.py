"""The tables in an xlsx workbook, for labels and for rows."""

import io
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from stylo_spark.corpus import sheets
from stylo_spark.corpus.failures import too_large
from stylo_spark.corpus.records import Unreadable

# What calamine holds for each cell, empty or not, up to a sheet's last row and column.
_CELL_BYTES = 32


def read_workbook(
    data: bytes, is_header: Callable[[list[str]], bool], limit: int
) -> Iterator[tuple[str, list[str], Iterator[sheets.Row]]]:
    """Yields the title, header and rows of each sheet with a header. With none: the likeliest line."""
    if sum(member.file_size for member in ZipFile(io.BytesIO(data)).infolist()) > limit:
        raise too_large(limit)
    guesses, found = [], False
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        rows = _fill_merges(_sheet_rows(sheet, limit), data, sheet.title)
        for _, header in islice(rows, sheets.HEADER_WITHIN):
            if is_header(header):
                found = True
                yield sheet.title, header, _below(header, rows)
                break
            guesses.append(header)
    if not found:
        yield "", sheets.likeliest_header(guesses), iter(())


def _below(header: list[str], rows: Iterator[tuple[int, list[str]]]) -> Iterator[sheets.Row]:
    for number, cells in rows:
        if any(map(str.strip, cells)) and cells != header:
            yield number, cells + [""] * len(header)


def _sheet_rows(sheet: Any, limit: int) -> dict[int, list[str]]:
    """The rows that hold anything, by number. A sheet too sparse to load within the limit is refused."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    rows = {}
    width = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if used := max((column for column, value in enumerate(row, 1) if value is not None), default=0):
            rows[number], width = list(map(_shown, row[:used])), max(width, used)
            if number * width * _CELL_BYTES > limit:
                extent = f"sheet {sheet.title!r} reaches row {number} and column {width}"
                raise Unreadable("too-large", f"{extent}; delete stray cells, or save it as CSV")
    return rows


def _fill_merges(rows: dict[int, list[str]], data: bytes, title: str) -> Iterator[tuple[int, list[str]]]:
    """Repeats a value that is merged down several rows in each of them."""
    # openpyxl lists merges only by making an object of every cell in them, however many.
    from python_calamine import load_workbook

    sheet = load_workbook(io.BytesIO(data)).get_sheet_by_name(title, load_merged_cells=True)
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        merges.setdefault(top + 1, []).append((column, bottom + 1))
    carried: dict[int, tuple[str, int]] = {}
    for number, cells in rows.items():
        for column, (value, bottom) in carried.items():
            if number <= bottom:
                cells += [""] * (column + 1 - len(cells))
                cells[column] = value
        for column, bottom in merges.get(number, ()):
            carried[column] = "".join(cells[column : column + 1]), bottom
        yield number, cells


def _shown(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else unescape(str(value))
