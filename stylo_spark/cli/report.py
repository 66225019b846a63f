from typing import Annotated

from typer import Option

from stylo_spark.cli.options import StoredOut


def report(
    out: StoredOut,
    to: Annotated[
        str | None, Option("--to", metavar="FILE", help="Where the page goes. Default: OUT/report.html.")
    ] = None,
    run: Annotated[
        str | None, Option("--run", metavar="ID", help="Show the tables as this run left them.")
    ] = None,
    text: Annotated[
        str | None, Option("--text", metavar="DOC_ID", help="Write a page for this text's case alone.")
    ] = None,
    author: Annotated[
        str | None, Option("--author", metavar="NAME", help="Whom that case is about. Default: its label.")
    ] = None,
) -> None:
    """Write one HTML page that works offline, without Spark."""
    from stylo_spark.report import write_report
    from stylo_spark.store.files import printable

    print(printable(write_report(out, to, run, text=text, author=author)))
