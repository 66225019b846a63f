"""Tar archives, plain or compressed. They can only be read from the start, so they are passed over twice."""

import bz2
import gzip
import io
import lzma
import tarfile
from collections.abc import Callable
from functools import partial
from typing import IO, Any

from stylo_spark.corpus.archives import Member, tidy_path
from stylo_spark.corpus.failures import too_large
from stylo_spark.corpus.kinds import is_litter
from stylo_spark.corpus.records import Unreadable
from stylo_spark.store.files import printable

_INFLATERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# Prose shrinks to a third, and the padding of tiny files to a hundredth.
_MOST_INFLATION, _ALWAYS_ALLOWED = 200, 2**30
_LONGEST_HEADER = 2**20


class _Bounded(io.BufferedReader):
    """tarfile believes the sizes in a header, so a bomb would be inflated to its end."""

    longest_read, end = _LONGEST_HEADER, _ALWAYS_ALLOWED

    def read(self, size: int | None = -1, /) -> bytes:
        self._check((size or 0) <= self.longest_read and self.tell() <= self.end)
        return super().read(size)

    def seek(self, offset: int, whence: int = 0, /) -> int:
        self._check(offset <= self.end)
        return super().seek(offset, whence)

    def _check(self, within_bounds: bool) -> None:
        if not within_bounds:
            raise Unreadable(
                "too-large", f"it unpacks to over {_MOST_INFLATION} times its size; unpack it yourself"
            )


def tar_members(
    stream: IO[bytes], size: int, limit: int, wanted_early: Callable[[str], bool]
) -> list[Member]:
    """Lists the files in their stored order. Those `wanted_early`, out of that order, are kept in memory."""
    opening = stream.read(8)
    stream.seek(0)
    inflate = next((each for sign, each in _INFLATERS.items() if opening.startswith(sign)), None)
    content = _Bounded(inflate(stream) if inflate else stream)  # type: ignore[arg-type]
    content.end = max(_ALWAYS_ALLOWED, _MOST_INFLATION * size)
    archive = tarfile.TarFile(fileobj=content, encoding="utf-8")
    members, room, end = [], limit, 0
    for info in archive:
        end = info.offset_data + -(-info.size // tarfile.BLOCKSIZE) * tarfile.BLOCKSIZE
        if info.isdir() or is_litter(path := tidy_path(printable(info.name))):
            continue
        opener: Callable[[], IO[bytes]] = partial(_open, archive, info, limit)
        if wanted_early(path) and info.isreg() and not info.issparse() and info.size <= limit:
            if (room := room - info.size) < 0:
                raise too_large(limit)
            opener = partial(io.BytesIO, opener().read())
        members.append(Member(path, info.size, opener))
    # tarfile takes a broken header for the end.
    content.seek(end)
    if content.read(tarfile.BLOCKSIZE).strip(b"\0"):
        raise Unreadable("damaged", "the archive is broken part of the way through; make or copy it again")
    content.longest_read = content.end
    return members


def _open(archive: tarfile.TarFile, info: tarfile.TarInfo, limit: int) -> IO[bytes]:
    if not info.isreg() or info.issparse() or (member := archive.extractfile(info)) is None:
        raise Unreadable("unsupported", "a link or a special file in an archive; pack the file itself")
    if info.size > limit:
        return member
    # Readers go back to a file's start, which would inflate the archive again from its own.
    return io.BytesIO(b"".join(iter(partial(member.read, _LONGEST_HEADER // 2), b"")))
