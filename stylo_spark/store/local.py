"""files.py on a local or mounted disk. Every path is absolute."""

import errno
import fcntl
import hashlib
import io
import os
import re
import secrets
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Any, BinaryIO

from stylo_spark.errors import InputError, StyloError
from stylo_spark.store.entry import Changed, DiskFull, Entry, printable

# The leading dot hides a half-written file from Spark, Hive and pyarrow.
HALF_WRITTEN = re.compile(r"\.[0-9a-f]{16}\.stylo-tmp")

_NOT_A_FILE = {errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ELOOP, errno.ENAMETOOLONG}
_FORBIDDEN = {errno.EACCES, errno.EPERM, errno.EROFS}
_NO_LINKS = {errno.EPERM, errno.ENOTSUP, errno.ENOSYS}  # as FAT and some network file systems answer


@contextmanager
def _errors(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        number = error.errno or errno.EIO
        if not error.errno and os.path.isdir(path):  # pyarrow gives none when it is asked to open a folder.
            number = errno.EISDIR if os.access(path, os.R_OK) else errno.EACCES
        reason, name = os.strerror(number), printable(path)
        if number in _FORBIDDEN:
            raise PermissionError(errno.EACCES, reason, name) from None
        if number not in _NOT_A_FILE:
            kind = DiskFull if number in (errno.ENOSPC, errno.EDQUOT) else StyloError
            raise kind(f"cannot {verb} {name}: {reason}") from None
        if verb == "write":
            reason = "a file stands where a folder is needed" if number == errno.EEXIST else reason
            raise InputError(f"cannot write {name}: {reason}") from None
        raise FileNotFoundError(errno.ENOENT, reason, name) from None


class _PinnedFile(io.FileIO):
    """A file that checks its version after each of the two reads that BufferedReader makes."""

    def __init__(self, path: str, version: str) -> None:
        super().__init__(path)
        self._path, self._version = path, version
        try:
            self._check()
        except Changed:
            self.close()
            raise

    def _check(self) -> None:
        status = os.fstat(self.fileno())
        # A file that was deleted or replaced has no links, though its times may not show it.
        if not status.st_nlink or _file_version(status) != self._version:
            raise Changed(f"cannot read {printable(self._path)}: it changed meanwhile")

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        self._check()
        return count

    def readall(self) -> bytes:
        data = super().readall()
        self._check()
        return data


def read(path: str, version: str | None = None) -> bytes:
    """Reads a whole file, held to `version` if one is given."""
    with _errors("read", path), io.FileIO(path) if version is None else _PinnedFile(path, version) as file:
        return file.readall()


def open_file(path: str, version: str | None = None) -> BinaryIO:
    """Opens a file for reading, held to `version` if one is given."""
    import pyarrow as pa

    with _errors("read", path):
        if version is None:
            return pa.OSFile(os.fsencode(path))
        return io.BufferedReader(_PinnedFile(path, version))


def write(path: str, data: bytes | memoryview, durable: bool = True) -> None:
    """Writes a file atomically, by renaming a temporary one."""
    with _errors("write", path), _temporary(os.path.dirname(path), data, durable) as temporary:
        os.replace(temporary, path)


def create(path: str, data: bytes) -> bool:
    """Writes a file atomically unless it exists, by linking a temporary one. It is never seen empty."""
    with _errors("write", path), _temporary(os.path.dirname(path), data, durable=True) as temporary:
        try:
            os.link(temporary, path)
        except FileExistsError:
            return False
        except OSError as error:
            if error.errno not in _NO_LINKS:
                raise
            return swap(path, data, None)
    return True


@contextmanager
def _temporary(folder: str, data: bytes | memoryview, durable: bool) -> Iterator[str]:
    """A hidden file with the data, for the block to give its name."""
    temporary = os.path.join(folder, f".{secrets.token_hex(8)}.stylo-tmp")
    _make_folder(folder)
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        yield temporary
    finally:
        with suppress(OSError):
            os.unlink(temporary)
    if durable:
        _sync(folder)


def _make_folder(folder: str) -> None:
    if not os.path.isdir(folder):
        parent = os.path.dirname(folder)
        _make_folder(parent)
        Path(folder).mkdir(exist_ok=True)
        _sync(parent)


def _sync(folder: str) -> None:
    """Makes a folder's names outlast a power cut, so that no manifest can name a file that is lost."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Some network file systems cannot sync a folder, and a drop box cannot be opened.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
            raise


def _file_version(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}-{status.st_ctime_ns}"


def _entry(url: str, path: str, status: os.stat_result, problem: str | None = None) -> Entry:
    size = 0 if problem else status.st_size
    return Entry(url, printable(path), size, _file_version(status), status.st_mtime, problem)


def stat(path: str) -> Entry | None:
    """Describes a regular file, or gives None."""
    try:
        with _errors("read", path):
            status = os.stat(path)
    except FileNotFoundError:
        return None
    return _entry(path, os.path.basename(path), status) if S_ISREG(status.st_mode) else None


def walk(root: str, housekeeping: bool) -> Iterator[Entry]:
    """Enters each folder once, however many links lead to it, and by its own name if it has one here."""
    with suppress(FileNotFoundError), _errors("list", root):
        # A link to a folder above the root is a loop as well.
        seen = {_identity(os.stat(above)) for above in Path(root).resolve().parents}
        folders = deque([(root, "", os.stat(root))])
        while folders:
            folder, prefix, status = folders.popleft()
            if status.st_ino and _identity(status) in seen:
                continue
            seen.add(_identity(status))
            try:
                with _errors("list", folder), os.scandir(folder) as listing:
                    children = sorted(listing, key=lambda child: child.name)
            except FileNotFoundError:
                continue
            except PermissionError:
                if not prefix:
                    raise
                yield _entry(folder, prefix[:-1], status, "the folder cannot be read: permission denied")
                continue
            for child in children:
                path = prefix + child.name
                try:
                    status = child.stat(follow_symlinks=not housekeeping)
                except OSError as error:
                    yield from _unreachable(child, path, error)
                    continue
                if S_ISREG(status.st_mode):
                    if housekeeping or not HALF_WRITTEN.fullmatch(child.name):
                        yield _entry(child.path, path, status)
                elif S_ISDIR(status.st_mode) and child.name != ".git":
                    (folders.append if child.is_symlink() else folders.appendleft)(
                        (child.path, path + "/", status)
                    )


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _unreachable(child: os.DirEntry[str], path: str, error: OSError) -> Iterator[Entry]:
    if error.errno in _FORBIDDEN:
        yield Entry(child.path, printable(path), 0, "forbidden", 0, "permission denied")
    elif error.errno not in _NOT_A_FILE:
        raise error
    elif child.is_symlink():
        yield Entry(child.path, printable(path), 0, "dangling", 0, "the link leads nowhere")
    elif error.errno != errno.ENOENT:  # Otherwise it was deleted since the listing.
        yield Entry(child.path, printable(path), 0, "unreachable", 0, error.strerror)


def remove(paths: Iterable[str]) -> None:
    """Deletes the files that are still there."""
    for path in paths:
        with suppress(FileNotFoundError), _errors("remove", path):
            os.unlink(path)


def half_written(folder: str) -> list[Entry]:
    """Lists the temporary files directly in a folder, below which a user may keep anything."""
    with _errors("list", folder):
        names = filter(HALF_WRITTEN.fullmatch, os.listdir(folder))
    return [entry for name in names if (entry := stat(os.path.join(folder, name)))]


def remove_empty_folders(root: str) -> None:
    """Deletes every empty folder, from the deepest up to `root`."""
    for folder, _, _ in os.walk(root, topdown=False):
        with suppress(OSError):
            os.rmdir(folder)


def _content_version(data: bytes) -> str | None:
    return hashlib.sha256(data).hexdigest() if data else None


def read_for_swap(path: str) -> tuple[bytes, str] | None:
    """Reads a file, with the version that `swap` expects."""
    data = read(path)
    version = _content_version(data)
    return (data, version) if version else None


def swap(path: str, data: bytes, expected: str | None) -> bool:
    """Locks the file itself, which the kernel unlocks when its holder dies. An empty file counts as none."""
    with _errors("write", path):
        _make_folder(os.path.dirname(path))
        with open(path, "a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # Whoever held the lock before may have put another file in this one's place.
            if not os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                return False
            file.seek(0)
            if _content_version(file.read()) != expected:
                return False
            write(path, data)
            return True
