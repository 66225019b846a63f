"""Says which of the rows' columns were left out, and which columns the settings name in vain."""

from collections.abc import Collection

import pyarrow as pa

from stylo_spark.corpus import Labels
from stylo_spark.corpus.rows import wanted_columns
from stylo_spark.corpus.sheets import column_key, listed
from stylo_spark.progress import log
from stylo_spark.settings import Input
from stylo_spark.store.tables import SCHEMAS, table_of


def account_for_columns(of_rows: Collection[str], labels: Labels | None, reading: Input) -> pa.Table:
    """Logs the columns that are left out, and gives a notice for each that no input has."""
    used = {"", *map(column_key, wanted_columns(reading))}
    if left_out := sorted(name for name in of_rows if column_key(name) not in used):
        log.info(
            f"Columns left out of the rows: {listed(left_out)}. "
            "To keep some in documents.metadata, add --set input.keep_columns=NAME,NAME"
        )
    present = sorted({*of_rows, *(labels.columns if labels else ())})
    named = dict.fromkeys(reading.keep_columns, "keep_columns")
    if reading.pool_column != Input().pool_column:
        named[reading.pool_column] = "pool_column"
    notices = [
        ("missing-column", name, f"input.{setting} names it, but no input has it (found: {listed(present)})")
        for name, setting in named.items()
        if column_key(name) not in map(column_key, present)
    ]
    return table_of(notices, SCHEMAS["notices"])
