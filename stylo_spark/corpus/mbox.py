"""The messages of an mbox, one at a time. Python's mailbox module needs a file on the local disk."""

import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from typing import IO

from stylo_spark.corpus.decoding import is_utf16, utf16_as_utf8
from stylo_spark.corpus.failures import explain
from stylo_spark.corpus.signatures import opening_of

# The line before each message has a sender, and mostly a time. A header follows it.
_SEPARATOR = re.compile(
    r"From (?:(?:\S.{0,200} \d\d?:\d\d.{0,30}\d{4}.{0,40}|\S*(?: at \S+)? *)\n[!-9;-~]+:"
    r"|.{0,200}\n(?i:from|received|return-path|delivered-to|message-id|mime-version|x-[\w-]+):)",
    re.ASCII,
)
_ESCAPE = re.compile(rb"^>(?=>*From )", re.M)
_MARK = "\xef\xbb\xbf"  # UTF-8's, a character a byte


def is_mbox(opening: bytes) -> bool:
    """Tells whether a file opens with a separator."""
    return bool(_SEPARATOR.match(opening_of(opening)))


def messages(stream: IO[bytes], limit: int, start: int, stop: int | None) -> Iterator[tuple[str, bytes]]:
    """Yields the place and the bytes of each message whose separator begins in this range of the file.

    One that is over the limit is cut a little past it. Only the first part knows the messages' numbers.
    """
    wide = is_utf16(stream)
    if not start:
        # UTF-16's bytes are not those that are read here, so its first part takes it all.
        found = (
            _messages(utf16_as_utf8(stream), limit, 0, None) if wide else _messages(stream, limit, 0, stop)
        )
        yield from ((f"message {number}", message) for number, (_, message) in enumerate(found, 1))
    if wide or not start:
        return
    try:
        stream.seek(start - 1)
    except Exception as error:
        if explain(error).reason == "damaged":
            return  # The part that holds the damage reports it.
        raise
    yield from ((f"message at byte {at}", message) for at, message in _messages(stream, limit, start, stop))


def _messages(stream: IO[bytes], limit: int, start: int, stop: int | None) -> Iterator[tuple[int, bytes]]:
    """A later part begins a byte early, which tells it whether `start` is the beginning of a line."""
    # Each message has its own encoding, so its bytes go through unchanged.
    lines = iter(partial(io.TextIOWrapper(stream, "latin-1", newline="").readline, limit + 1), "")
    first = next(lines, "")
    at = begun = max(0, start - 1)
    if not start and first.startswith(_MARK):
        at, first = len(_MARK), first.removeprefix(_MARK)
    # What comes before a later part's first separator is the end of another part's message.
    kept: list[str] = []
    room, previous = -1 if start else limit, "" if start else "\n"
    for line, following in pairwise(chain([first], lines, ["End:"])):
        if line.startswith("From ") and previous.endswith(("\n", "\r")) and _separates(line, following):
            if (message := _joined(kept)).strip():
                yield begun, message
            if stop is not None and at >= stop:
                return
            begun, kept, room = at, [], limit
        elif room >= 0:
            kept.append(line)
            room -= len(line) - line.endswith("\r\n")
        elif not kept and stop is not None and at >= stop:
            return
        at, previous = at + len(line), line
    if (message := _joined(kept)).strip():
        yield begun, message


def _separates(line: str, following: str) -> bool:
    return bool(_SEPARATOR.match(line.rstrip("\r\n") + "\n" + following))


def _joined(lines: list[str]) -> bytes:
    message = "".join(lines).encode("latin-1").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return _ESCAPE.sub(b"", message) if b">From " in message else message
