"""Cutting large files into parts that cores read side by side. Only their ends are read."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil
from typing import IO
from zipfile import ZipFile

from stylo_spark.corpus.archives import zip_members
from stylo_spark.corpus.decoding import gunzip, peek
from stylo_spark.corpus.failures import explain
from stylo_spark.corpus.kinds import MAY_BE_MBOX, Kind, is_gzip, kind_of
from stylo_spark.corpus.mbox import is_mbox
from stylo_spark.corpus.records import Source
from stylo_spark.corpus.rows import header_of
from stylo_spark.errors import InputError
from stylo_spark.settings import Input
from stylo_spark.store import files
from stylo_spark.store.files import printable
from stylo_spark.store.threads import side_by_side

# About what gzip achieves on prose.
GZIP_RATIO = 3
# A byte of mail takes several times as long to read as a byte of rows, so its parts are smaller.
MAIL_PARTS = 8
_SPLIT = (Kind.parquet, Kind.jsonl, Kind.zip)

Piece = tuple[int, int]  # (rows, members or bytes; bytes of text)


def split_sources(sources: Sequence[Source], named: Collection[str], settings: Input) -> list[Source]:
    """Cuts large files into parts. A broken one stays whole, or raises if the user `named` it."""

    def split(source: Source) -> list[Source]:
        try:
            if source.kind in MAY_BE_MBOX:
                return _mbox_parts(source, mail_bytes, settings)
            return list(_parts(source, _pieces(source, settings), settings.part_bytes))
        except Exception as error:
            problem = explain(error)
            if source.url in named and not source.questioned:
                raise InputError(f"{printable(source.url)}: {problem}") from None
            return [source]

    mail_bytes = ceil(settings.part_bytes / MAIL_PARTS)
    large = [s for s in sources if s.kind in _SPLIT or (s.size > mail_bytes and s.kind in MAY_BE_MBOX)]
    parts = dict(zip((source.url for source in large), side_by_side(split, large), strict=True))
    return [part for source in sources for part in parts.get(source.url) or (source,)]


def _mbox_parts(source: Source, part_bytes: int, settings: Input) -> list[Source]:
    """Mail programs give an mbox no extension, so only its opening tells."""
    with files.open_file(source.url, source.pin) as stream:
        if not is_mbox(peek(gunzip(stream) if is_gzip(source.url) else stream)):
            return [source]
    return list(_parts(source, _byte_ranges(source, part_bytes, settings), part_bytes))


def _byte_ranges(source: Source, part_bytes: int, settings: Input) -> list[Piece]:
    if is_gzip(source.url):
        size = source.size * GZIP_RATIO
        # Inflating costs twice what Parquet's decoding does, so it is repeated half as often.
        return _divide((size, size), min(ceil(size / part_bytes), ceil(settings.max_stream_parts / 2)))
    # Parts of a fixed length, the last taking what is left.
    whole, rest = divmod(source.size, part_bytes)
    full = [(part_bytes, part_bytes)] * whole
    return [*full, (rest, rest)] if rest else full


def _pieces(source: Source, settings: Input) -> list[Piece]:
    if (kind := source.kind) is Kind.jsonl:
        return _byte_ranges(source, settings.part_bytes, settings)
    if is_gzip(source.url):
        return []
    with files.open_file(source.url, source.pin) as stream:
        if kind is Kind.parquet:
            return list(_row_groups(stream, source, settings))
        return _members(stream, settings)


def _members(stream: IO[bytes], settings: Input) -> list[Piece]:
    members = zip_members(ZipFile(stream))
    sizes = [min(member.size, settings.max_text_bytes) for member in members]
    if any(kind_of(member.path) is Kind.latex for member in members):
        # Every part must read them all, to learn which of them another includes.
        return _capped((len(members), sum(sizes)), settings)
    return [(1, size) for size in sizes]


def _row_groups(stream: IO[bytes], source: Source, settings: Input) -> Iterator[Piece]:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(stream)
    header_of(tuple(file.schema_arrow.names), settings, source.name)
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        # A row group can only be decoded from its start.
        yield from _capped((group.num_rows, group.total_byte_size), settings)


def _capped(piece: Piece, settings: Input) -> list[Piece]:
    """Where each part repeats some work on the whole, a cap on their number keeps the time linear."""
    return _divide(piece, min(ceil(piece[1] / settings.part_bytes), settings.max_stream_parts))


def _divide(piece: Piece, count: int) -> list[Piece]:
    length, size = piece
    count = max(1, min(count, length))
    return [(b - a, size // count) for a, b in pairwise(length * i // count for i in range(count + 1))]


def _parts(source: Source, pieces: Iterable[Piece], part_bytes: int) -> Iterator[Source]:
    """Joins neighbouring pieces up to the size of a part. The last part runs to the end of the file."""
    start = stop = total = 0
    for length, size in pieces:
        if stop > start and total + size > part_bytes:
            yield replace(source, start=start, stop=stop, size=total)
            start, total = stop, 0
        stop, total = stop + length, total + size
    yield replace(source, start=start, size=total)
