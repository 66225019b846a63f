"""Tables as people keep them: any usual separator, a title above the header, untidy column names."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from stylo_spark.corpus.failures import mixed_encodings
from stylo_spark.corpus.records import Unreadable, storable

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # lines
MOST_LISTED = 20
# What R, SQL, spreadsheet formulas and Reddit write for a missing value.
BLANKS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NULL", "NaN", "nan", "-", "?", "[deleted]", "[removed]"})

# A row's line number and its cells, or what is wrong with it.
Row = tuple[int, list[str] | Unreadable]


def column_key(name: str) -> str:
    """Folds a column's name, so that case, spaces, hyphens and underscores do not matter."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def find_column(names: Sequence[str], wanted: str) -> int | None:
    """Finds a column by its folded name, or by its exact name if several match."""
    matches = [index for index, name in enumerate(names) if column_key(name) == column_key(wanted)]
    if len(matches) > 1:
        matches = [index for index in matches if names[index] == wanted]
        if len(matches) != 1:
            raise Unreadable("columns", f"more than one column is named {wanted!r}; rename or remove one")
    return matches[0] if matches else None


def listed(names: Iterable[str]) -> str:
    """Names some columns for a message."""
    shown = [repr(name[:40]) for name in names if name]
    more = f" and {len(shown) - MOST_LISTED:,} more" if len(shown) > MOST_LISTED else ""
    return ", ".join(shown[:MOST_LISTED]) + more or "none"


def missing_column(wanted: str, setting: str, found: Iterable[str]) -> Unreadable:
    """Makes the error for a column that is not there, listing those that are."""
    advice = f"rename one, or name it with --set input.{setting}=NAME"
    return Unreadable("columns", f"no column {wanted!r} (found: {listed(found)}); {advice}")


def read_csv(
    lines: Iterator[str], is_header: Callable[[list[str]], bool], limit: int
) -> tuple[list[str], Iterator[Row]]:
    """The header and the rows below it. Without a header: the likeliest line, and no rows."""
    head = list(islice(lines, HEADER_WITHIN))
    csv.field_size_limit(max(limit, csv.field_size_limit()))
    guesses: list[list[str]] = []
    for number, line in enumerate(head):
        splits = [
            (next(csv.reader([line[:100_000]], delimiter=s, skipinitialspace=True), []), s)
            for s in SEPARATORS
        ]
        cells, separator = max(splits, key=lambda split: (is_header(split[0]), len(split[0])))
        if is_header(cells):
            return cells, _rows(chain(head[number + 1 :], lines), separator, cells, number + 1)
        guesses.append(cells)
    return likeliest_header(guesses), iter(())


def likeliest_header(rows: Iterable[list[str]]) -> list[str]:
    """Picks the first row with two filled cells, or else with one."""
    return max(rows, key=lambda cells: min(2, sum(map(bool, cells))), default=[])


def _rows(lines: Iterator[str], separator: str, header: list[str], above: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    width = len(header)
    while True:
        first = above + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            last = above + reader.line_num
            lost = f", and lines up to {last} were taken for part of it" if last > first else ""
            advice = 'close the quotation mark, and write "" for one inside a cell'
            yield first, Unreadable("bad-row", f"not valid CSV ({error}){lost}; {advice}")
            continue
        if any(map(str.strip, cells[width:])):
            advice = f"put quotation marks around cells that hold {separator!r}"
            yield first, Unreadable("bad-row", f"{len(cells)} cells under {width} column names; {advice}")
        elif any(storable(cell) != cell for cell in cells):
            yield first, mixed_encodings()
        # Joined files repeat their header.
        elif any(map(str.strip, cells)) and cells != header:
            yield first, cells + [""] * (width - len(cells))
