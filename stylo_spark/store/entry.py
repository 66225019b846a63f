"""What a listing says about one file."""

from typing import NamedTuple

from stylo_spark.errors import StyloError


class DiskFull(StyloError):
    """There is no room for a file, on the disk or in the quota."""


class Changed(StyloError):
    """A file is no longer the version that was asked for."""


class Archived(PermissionError):
    """An S3 object is in a storage class from which it must first be restored."""


class Entry(NamedTuple):
    url: str
    # Relative to the walked folder, with /. Always valid Unicode, which a local `url` may not be.
    path: str
    size: int
    # Changes whenever the content may have: mtime and ctime, or the ETag.
    version: str
    # Seconds since the epoch.
    modified: float
    # Why a dangling link or a closed folder cannot be read. Reading it raises as well.
    problem: str | None = None
    # Of the content, if we wrote the S3 object. A listing does not give it.
    digest: str | None = None


def printable(name: str) -> str:
    r"""A file name as valid Unicode: bytes that are not UTF-8 are spelled \xNN."""
    return (
        name
        if name.isascii()
        else name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    )
