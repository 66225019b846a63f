"""From the committed tables to one HTML page that works offline. See docs/report.md."""

import os
from contextlib import suppress
from itertools import count

from stylo_spark.edition import edition
from stylo_spark.errors import InputError
from stylo_spark.progress import log
from stylo_spark.store import files
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.manifest import Record, absolute_out

__all__ = ["remove_report", "standing_report", "write_report"]

# Near the top of every page that we write, and so of every page that we may replace.
SIGNATURE = b'<meta name="generator" content="stylo-spark'
HEAD_BYTES = 300


def write_report(
    out: str,
    to: str | None = None,
    run_id: str | None = None,
    *,
    text: str | None = None,
    author: str | None = None,
) -> str:
    """Returns the page's URL. A file that is not one of our reports is never replaced.

    With `text`, the page is that text's case: against `author`, or else its label or whoever is named.
    """
    if text is not None or author is not None:
        from stylo_spark.report.case.of_run import exhibit_of
        from stylo_spark.report.case.page import write_case

        if text is None or to is None:
            raise InputError("a page for one text needs both --text DOC_ID and --to FILE")
        return write_case(exhibit_of(os.fspath(out), text, author, run_id), os.fspath(to))

    from stylo_spark.report.page import render
    from stylo_spark.store.sql import connect, plain_errors, shown_record

    record = shown_record(out := absolute_out(out), run_id)
    with connect(out, record.run_id) as connection:
        url = _default_place(out, run_id) if to is None else chosen_place(to)
        with plain_errors():
            return write_page(url, render(connection).replace(SIGNATURE, _mark(record) + SIGNATURE, 1))


def standing_report(out: str) -> str | None:
    """Gives the URL of OUT's page if it was made from the very files that the latest commit shows."""
    from stylo_spark.store.sql import shown_record

    url = files.join(out, "report.html")
    with suppress(OSError), files.open_file(url) as file:
        if _mark(shown_record(out, None)) in file.read(HEAD_BYTES):
            return url
    return None


def _mark(record: Record) -> bytes:
    shown = {name: each.path for name, each in record.view.items() if name != "runs" and each.rows != [0]}
    return f"<!-- {fingerprint(edition(), shown)} -->".encode()


def write_page(url: str, page: bytes) -> str:
    """Writes a page, and gives its URL back."""
    try:
        files.write(url, page)
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"cannot write {url}: {error.strerror}; choose another place for the page") from None
    return url


def remove_report(out: str) -> None:
    """Removes the page that `write_report(out)` would replace."""
    files.remove([_default_place(files.absolute(out), None)])


def chosen_place(to: str) -> str:
    """Gives the URL for a page, if one may be written there."""
    url = files.absolute(to)
    if to.endswith("/") or os.path.isdir(url):
        raise InputError(f"{to} is a folder: give a file's name, such as {files.join(to, 'report.html')}")
    if not _is_free(url):
        raise InputError(f"{url} exists and is not a stylo-spark report: remove it, or choose another name")
    return url


def _default_place(out: str, run_id: str | None) -> str:
    """A job that has committed must not fail over a name, so a taken one gives way to the next."""
    stem = f"report-{run_id}" if run_id else "report"
    places = (files.join(out, f"{stem}.html" if n == 1 else f"{stem}-{n}.html") for n in count(1))
    url = next(filter(_is_free, places))
    if url != files.join(out, f"{stem}.html"):
        log.warning(f"{files.join(out, stem)}.html is not a stylo-spark report, so it is left as it is")
    return url


def _is_free(url: str) -> bool:
    try:
        if not (entry := files.stat(url)):
            return not os.path.lexists(url)
        with files.open_file(url) as file:
            return not entry.size or SIGNATURE in file.read(HEAD_BYTES)
    except PermissionError as error:
        raise InputError(f"cannot write the report to {url}: {error.strerror}") from None
