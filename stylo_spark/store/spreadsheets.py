"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace

from stylo_spark.progress import log, plural

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
# After + - or @, a formula needs an operator, a call, or a cell or number to work on.
_FORMULA = re.compile(
    r"['\s]*(=|[+@-](?=.*[(|!+*^&=<>\[{$]|[\s@-]*([a-z]{1,3}\d+\b|[\d.]+\s*[-/%])))",
    re.IGNORECASE | re.DOTALL,
)

Line = tuple[Sequence[str], Sequence[float]]  # a row's cells of text, and the numbers that follow them


def is_formula(text: str) -> bool:
    """Tells whether a cell may be run as a formula. It skips apostrophes, so escaping can be undone."""
    return (
        bool(_FORMULA.match(text))
        and any(map(str.isalnum, text))
        and not _NUMBER.fullmatch(text.lstrip("' "))
    )


def csv_lines(rows: Iterable[Line], verbatim: bool) -> Iterator[str]:
    """Formats rows as CSV. Unless `verbatim`, text that looks like a formula is escaped."""
    # writerow returns what `write` does. Spreadsheets may split at ; or a tab, so all text is quoted.
    writer, guarded = csv.writer(SimpleNamespace(write=str), quoting=csv.QUOTE_ALL, lineterminator=""), set()
    for cells, numbers in rows:
        guarded |= (formulas := {cell for cell in cells if not verbatim and is_formula(cell)})
        text = writer.writerow(f"'{cell}" if cell in formulas else cell for cell in cells)
        yield text + ",%.9g" * len(numbers) % tuple(numbers) + "\n"
    if guarded:
        log.warning(
            f"Put ' before {plural(len(guarded), 'name')} that a spreadsheet would run as a formula; "
            "--verbatim keeps them exact"
        )
