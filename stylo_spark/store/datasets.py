"""A file system through which DuckDB reads tables with files.py, and so needs no extension."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from threading import get_ident
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from stylo_spark.errors import StyloError
from stylo_spark.store import files

# Up to this size, fetching whole blocks and keeping them is quicker than fetching just the columns.
SMALL_BYTES = 2**20


class _SharedFile(io.RawIOBase):
    """A file with a position for each thread: DuckDB's threads seek and read one handle without a lock."""

    def __init__(self, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self._size, self._fetch = size, fetch
        self._positions: dict[int, int] = {}

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._positions.get(get_ident(), 0), self._size)[whence]
        self._positions[get_ident()] = position
        return position

    def read(self, count: int = -1) -> bytes:
        start = self.tell()
        stop = self.seek(self._size if count < 0 else min(start + count, self._size))
        return self._fetch(start, stop) if start < stop else b""


class TableFiles(AbstractFileSystem):
    """Serves the files of tables, read-only, each at the version that it had when first opened."""

    protocol = "stylo"
    cachable = False

    def __init__(self) -> None:
        super().__init__()
        self._urls: dict[str, str] = {}
        self._entries: dict[str, files.Entry] = {}
        self._small: set[str] = set()
        self._stand_in = b""

    @contextmanager
    def adding(
        self, name: str, urls: Sequence[str], schema: pa.Schema, sizes: Sequence[int] = ()
    ) -> Iterator[list[str]]:
        """Gives the paths by which DuckDB can read the URLs. Their `sizes`, if known, save requests.

        DuckDB opens a table to make a view of it. Inside the block it finds an empty file of the schema
        instead, so that a table which no query needs costs no request, and may even be lost.
        """
        pq.write_table(schema.empty_table(), sink := io.BytesIO(), store_schema=False)
        # DuckDB's messages quote these paths, so they name the table and end as the URLs do.
        paths = {"/".join([name, *url.split("/")[-2:]]): url for url in urls}
        self._urls |= paths
        self._small.update(url for url, size in zip(urls, sizes, strict=False) if size <= SMALL_BYTES)
        self._stand_in = sink.getvalue()
        try:
            yield [f"stylo://{path}" for path in paths]
        finally:
            self._stand_in = b""

    def _entry(self, path: str) -> files.Entry:
        if self._stand_in:
            return files.Entry(path, path, len(self._stand_in), "", 0)
        url = self._urls[path.removeprefix("stylo://")]
        if url not in self._entries:
            self._entries.setdefault(url, _opened(url, url in self._small))
        return self._entries[url]

    def glob(self, path: str, **_: Any) -> list[str]:
        """Takes a path literally, whatever wildcards it seems to have."""
        return [path]

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        """Gives a file's name and size."""
        return {"name": path, "size": self._entry(path).size, "type": "file"}

    def modified(self, path: str) -> datetime:
        """Gives the time when a file was last written."""
        return datetime.fromtimestamp(self._entry(path).modified, UTC)

    def _open(self, path: str, *_: Any, **__: Any) -> _SharedFile:
        entry, data = self._entry(path), self._stand_in
        return _SharedFile(entry.size, (lambda a, b: data[a:b]) if data else partial(_read_range, entry))


def _opened(url: str, small: bool) -> files.Entry:
    with suppress(FileNotFoundError):
        if small and files.is_s3(url):
            from stylo_spark.store import s3

            return s3.open_entry(url)
        if entry := files.stat(url):
            return entry
    raise StyloError(f"cannot read {url}: there is no such file")


def _read_range(entry: files.Entry, start: int, stop: int) -> bytes:
    if files.is_s3(entry.url):
        from stylo_spark.store import s3

        return (s3.read_range if entry.size <= SMALL_BYTES else s3.get_range)(entry, start, stop)
    with files.open_file(entry.url, entry.version) as file:
        file.seek(start)
        return file.read(stop - start)
