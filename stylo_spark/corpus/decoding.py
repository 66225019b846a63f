"""Bytes to text, within the size limit."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from typing import IO, cast

import chardet
import pyarrow as pa

from stylo_spark.corpus.failures import mixed_encodings, too_large
from stylo_spark.corpus.records import Unreadable
from stylo_spark.settings import Input, encoding_name

BLOCK_BYTES = 4 * 2**20
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16")
# What UTF-8 shows as in a Western, Cyrillic or Mac code page. ftfy is too slow to be given every line.
_TRAILING = r"[\x80-\xbf\u0152-\u2122]"
_MOJIBAKE = re.compile(
    rf"[\x80-\x9f\xc2-\xf4ЂЃ‚√](?:(?<=[\x80-\x9fÃЂЃ‚√])|(?<=[\xc2-\xdf]){_TRAILING}|{_TRAILING}{{2}})"
)


def decode(data: bytes, settings: Input) -> tuple[str, str]:
    """Returns the text, with \\n for every line ending, and the name of its encoding."""
    name = _encoding_of(data, settings)
    try:
        text = data.decode(name)
    except UnicodeDecodeError:
        raise Unreadable("damaged", "cut short in the middle of a character; copy it again") from None
    return unix_lines(text.replace("\0", "").removeprefix("\ufeff")), name


def _encoding_of(data: bytes, settings: Input) -> str:
    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=(*_UNICODE, *settings.encodings) if settings.encodings else None,
        exclude_encodings=("hz", "utf-7"),  # Plain ASCII can pass for these.
        no_match_encoding=None,
        prefer_superset=not data.isascii(),
        compat_names=False,
    )["encoding"]
    if not found:
        raise Unreadable("binary", "not text, or not in any of input.encodings; save it as UTF-8")
    name = encoding_name(found).replace("ascii", "utf_8")
    if not name.startswith("utf") and _is_damaged_utf8(data):
        raise mixed_encodings()
    return name


def _is_damaged_utf8(data: bytes) -> bool:
    """One stray byte makes UTF-8 pass for a code page, and ftfy cannot always undo that."""
    text = data.decode(errors="replace")
    return len(text) - len(text.encode("ascii", "ignore")) >= 2 * text.count("\ufffd") > 0


def mend_encoding(text: str) -> str:
    """Mends UTF-8 that some program once read as a code page."""
    if text.isascii() or not _MOJIBAKE.search(text):
        return text
    import ftfy

    return "\n".join(ftfy.fix_encoding(line) if _MOJIBAKE.search(line) else line for line in text.split("\n"))


def for_names(settings: Input) -> Input:
    """Labels and settings have too little language to show a code page, so it is Excel's unless listed."""
    return settings.model_copy(update={"encodings": settings.encodings or ("cp1252",)})


def unix_lines(text: str) -> str:
    """Makes every line end a line feed."""
    if "\r" in text:
        return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text


def gunzip(stream: IO[bytes]) -> IO[bytes]:
    """Wraps a stream so that it is decompressed as it is read."""
    return cast(IO[bytes], gzip.GzipFile(fileobj=stream, mode="rb"))


def read_bounded(stream: IO[bytes], limit: int) -> bytes:
    """Reads at most `limit` bytes, or raises. A long stream is measured first, so a bomb costs no memory."""
    data = stream.read(min(BLOCK_BYTES, limit + 1))
    size = len(data)
    while size <= limit and (block := stream.read(BLOCK_BYTES)):
        size += len(block)
    if size > limit:
        raise too_large(limit)
    if size == len(data):
        return data
    stream.seek(0)
    return stream.read(size)


def is_utf16(stream: IO[bytes]) -> bool:
    """Tells whether a stream starts with UTF-16's byte order mark, and rewinds it."""
    mark = stream.read(2)
    stream.seek(0)
    return mark in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def peek(stream: IO[bytes]) -> bytes:
    """Reads enough of a stream's start to tell its format, and rewinds it."""
    opening = stream.read(2**14)
    stream.seek(0)
    return opening


def utf16_as_utf8(stream: IO[bytes]) -> IO[bytes]:
    """Transcodes a stream, since UTF-16 cannot be cut at newline bytes."""
    return io.BufferedReader(pa.transcoding_input_stream(pa.PythonFile(stream, "r"), "utf-16", "utf-8"))


def stream_encoding(stream: IO[bytes], settings: Input) -> str:
    """Finds the encoding of a file of any length, from its first lines beyond ASCII."""
    at, most, limit = stream.tell(), chardet.DEFAULT_MAX_BYTES, settings.max_text_bytes
    stream.seek(0)
    opening, sample = stream.read(most), bytearray()
    stream.seek(0)
    # UTF-16 has no such lines.
    while b"\0" not in opening[:100] and len(sample) < most and (line := stream.readline(limit + 1)):
        if len(line) > limit:
            break
        if not line.isascii():
            sample += line
    stream.seek(at)
    return _encoding_of(bytes(sample) or opening, settings)


def decoded_lines(stream: IO[bytes], encoding: str, limit: int) -> Iterator[str]:
    """Yields the lines of a file of any length. Bytes that do not fit become surrogates."""
    lines = io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")
    while block := lines.read(BLOCK_BYTES):
        if len(rest := lines.readline(limit + 1)) > limit:
            raise too_large(limit)
        yield from io.StringIO(unix_lines(block + rest).replace("\0", "").removeprefix("\ufeff"))
