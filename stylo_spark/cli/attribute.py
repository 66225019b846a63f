from typing import Annotated

from typer import Argument, Option

from stylo_spark.cli import options
from stylo_spark.cli.options import Format


def attribute(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Texts, in any format that `run` reads.")],
    out: Annotated[str, Option("--from", metavar="OUT", help="The --out of an earlier run.")],
    authors: options.Authors = None,
    closed: options.Closed = False,
    format: options.OutputFormat = Format.table,
) -> None:
    """Say who wrote each file, from a run's stored models."""
    from dataclasses import asdict

    import pyarrow as pa

    from stylo_spark.cli.output import print_rows
    from stylo_spark.configuration import split_names
    from stylo_spark.methods.answers.verdicts import REASONS, TOO_SHORT
    from stylo_spark.pipelines.attribute import Attributor

    models, among = Attributor(out), split_names(authors) if authors else None
    verdicts = models.attribute_file(files, authors=among, closed=closed or None)
    rows = pa.Table.from_pylist(list(map(asdict, verdicts)))
    if format == Format.table and len(rows):
        # The table is for people, who would trust the chance of a text that is too short to be named.
        withheld = {"probability": None, "closed_probability": None}
        rows = pa.Table.from_pylist(
            [row | withheld if row["reason"] == REASONS[TOO_SHORT] else row for row in rows.to_pylist()]
        )
        rows = rows.select(
            ["doc_id", "words", "best_author", "probability", "closed_probability", "author", "reason"]
        )
    print_rows(rows, format)
