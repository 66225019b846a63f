"""stylo-spark text: what will be counted."""

import sys
from typing import Annotated

from typer import Argument

from stylo_spark.cli import options
from stylo_spark.errors import InputError


def text(
    file: Annotated[str, Argument(metavar="FILE", help="A file in any format that is read; local or s3://.")],
    config: options.Config = None,
    overrides: options.Overrides = None,
) -> None:
    """Print the text that will be counted for a file."""
    from stylo_spark.corpus import Reject, read_texts
    from stylo_spark.progress import log
    from stylo_spark.settings import Input

    reading = Input()
    if config or overrides:
        # It loads the methods, which takes longer than the rest of this command.
        from stylo_spark.configuration import read_settings

        reading = read_settings(config, options.overrides_of(overrides)).input
    printed = 0
    rejected: list[str] = []
    noted: list[str] = []
    for item in read_texts(file, reading):
        if isinstance(item, Reject):
            rejected.append(f"{item.source}: {item.reason}: {item.detail}")
            continue
        # Bytes, so that neither the locale nor newline translation moves the offsets of paragraphs.
        separator = b"\n\f\n" if printed else b""
        sys.stdout.buffer.write(separator + item.text.encode())
        printed += 1
        noted += [f"{item.doc_id}: {notice}" for notice in (item.notice, item.folded) if notice]
    sys.stdout.buffer.flush()
    if not printed:
        raise InputError(rejected[0] if rejected else f"{file} has no rows")
    if sys.stdout.isatty():
        print()
    for message in (*rejected, *noted):
        log.info(message)
