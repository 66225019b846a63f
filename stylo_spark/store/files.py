"""Files by URL: local paths, file://, s3:// and s3a://.

A missing file raises FileNotFoundError and a forbidden one PermissionError. A failure that may pass
raises StyloError, so that the run fails and does not take the text for a bad one.
"""

import os
import re
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import unquote

from stylo_spark.errors import InputError
from stylo_spark.store import local
from stylo_spark.store.entry import Archived, Changed, Entry, printable

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = [
    "Archived", "Changed", "Entry", "absolute", "create", "is_s3", "join", "open_file", "printable", "read",
    "read_for_swap", "refuse_credentials", "remove", "stat", "swap", "walk", "write",
]  # fmt: skip

_URL = re.compile(r"([a-z][a-z0-9+.-]*)://(.*)", re.IGNORECASE | re.DOTALL)
# A secret key may hold slashes, so the @ need not come before the first one.
_CREDENTIALS = re.compile(r"\s*[a-z][a-z0-9+.-]*:/{1,2}(?:[^/]*@|[^/]+:.*@)", re.IGNORECASE | re.DOTALL)
_BUCKET = re.compile(r"[A-Za-z0-9._-]{1,255}")


def refuse_credentials(url: str) -> None:
    """Raises an InputError for a URL that holds credentials."""
    if _CREDENTIALS.match(url) and not url.lower().startswith("file:"):
        raise InputError(
            "a URL must not hold credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead"
        )


def absolute(url: str) -> str:
    """The one spelling of a place: an absolute local path, or s3://bucket/key. Keys are taken literally."""
    url = os.fspath(url)
    if not url or "\0" in url:
        raise InputError(f"{url!r} is not a path")
    if url.startswith("/"):
        return os.path.normpath(url)
    refuse_credentials(url)
    # Hadoop prints file:/path, and pathlib turns s3://bucket into s3:/bucket.
    match = _URL.fullmatch(re.sub(r"(?i)^file:/(?!/)", "file:///", url))
    if not match:
        if re.match(r"(?i)s3a?:/", url):
            raise InputError(f"{url} lacks a slash: write s3://BUCKET/KEY")
        return os.path.abspath(os.path.expanduser(url))
    scheme = match[1].lower()
    host, _, path = match[2].partition("/")
    if scheme == "file":
        if host not in ("", "localhost"):
            raise InputError("a file URL takes an absolute path on this machine: write file:///PATH")
        return absolute("/" + unquote(path, errors="surrogateescape").lstrip("/"))
    if scheme not in ("s3", "s3a"):
        raise InputError(f"{scheme}:// is not supported: give a local path or an s3:// URL")
    if not _BUCKET.fullmatch(host):
        raise InputError("an S3 URL starts with a bucket's name: write s3://BUCKET/KEY")
    if printable(path) != path:
        raise InputError(f"{printable(url)} is not UTF-8, as S3 keys must be")
    return f"s3://{host}/{path}".rstrip("/")


def is_s3(url: str) -> bool:
    """Tells whether a URL is on S3."""
    return absolute(url).startswith("s3://")


def join(url: str, *parts: str) -> str:
    """Joins a URL and the parts of a path with slashes."""
    # Parts are not normalised: on S3, a//b and a/b are different keys.
    return "/".join([os.fspath(url).rstrip("/"), *parts]) or "/"


def _locate(url: str) -> tuple[ModuleType, str]:
    url = absolute(url)
    if not url.startswith("s3://"):
        return local, url
    from stylo_spark.store import s3

    return s3, url


def read(url: str, version: str | None = None) -> bytes:
    """The whole file. Given an `Entry.version`, raises Changed if the file is or becomes another."""
    store, url = _locate(url)
    return store.read(url, version)


def open_file(url: str, version: str | None = None) -> BinaryIO:
    """A seekable file. Given an `Entry.version`, it yields that version's bytes or raises Changed.

    Without one, an S3 object is held to the content that was opened.
    """
    store, url = _locate(url)
    return store.open_file(url, version)


def write(url: str, data: "bytes | memoryview | pa.Buffer", durable: bool = True) -> None:
    """Writes the whole file or none of it, making its folders. A `durable` one outlasts a power cut."""
    store, url = _locate(url)
    view = memoryview(data)
    view = view.cast("B") if view.nbytes else memoryview(b"")
    store.write(url, view, durable)


def create(url: str, data: bytes) -> bool:
    """Writes a whole file unless it exists. As with `swap`, False does not prove that another wrote it."""
    store, url = _locate(url)
    return store.create(url, data) if store is local else store.swap(url, data, None)


def stat(url: str) -> Entry | None:
    """Describes a file, or gives None if the URL does not name one."""
    store, url = _locate(url)
    return store.stat(url)


def walk(url: str, *, housekeeping: bool = False) -> Iterator[Entry]:
    """Every file below a folder, but for those in .git; nothing if the folder is missing.

    `housekeeping` lists what may be deleted: it includes half-written files and follows no link.
    """
    store, url = _locate(url)
    return store.walk(url, housekeeping) if store is local else store.walk(url)


def remove(urls: Iterable[str]) -> None:
    """Deletes files. Those that are gone already are no error."""
    by_store: dict[ModuleType, list[str]] = {}
    for store, url in map(_locate, urls):
        by_store.setdefault(store, []).append(url)
    for store, its_urls in by_store.items():
        store.remove(its_urls)


def read_for_swap(url: str) -> tuple[bytes, str] | None:
    """The content and the version that `swap` expects, or None if there is no such file."""
    store, url = _locate(url)
    try:
        return store.read_for_swap(url)
    except FileNotFoundError:
        return None


def swap(url: str, data: bytes, expected: str | None) -> bool:
    """Replaces a file atomically if it still has the expected version (None: if it does not exist).

    False does not prove that nothing was written: S3's reply may have been lost. Read the file to learn.
    """
    store, url = _locate(url)
    return store.swap(url, data, expected)
