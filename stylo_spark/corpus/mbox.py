"""The messages of an mbox, one at a time. Python's mailbox module needs a file on the local disk."""

import io
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import IO

from stylo_spark.corpus.decoding import is_utf16
from stylo_spark.corpus.signatures import opening_of

# The line before each message has a sender, and mostly a time. A header follows it.
_SEPARATOR = re.compile(
    r"From (?:(?:\S.{0,200} \d\d?:\d\d.{0,30}\d{4}.{0,40}|\S*(?: at \S+)? *)\n[!-9;-~]+:"
    r"|.{0,200}\n(?i:from|received|return-path|delivered-to|message-id|mime-version|x-[\w-]+):)"
)
_ESCAPED = re.compile(r">+From ")


def is_mbox(opening: bytes) -> bool:
    """Tells whether a file opens with a separator."""
    return bool(_SEPARATOR.match(opening_of(opening)))


def messages(stream: IO[bytes], limit: int) -> Iterator[bytes]:
    """Yields each message. One that is over the limit is cut a little past it."""
    message = bytearray()
    # Each message has its own encoding, so its bytes go through unchanged.
    lines = io.TextIOWrapper(stream, "utf-16" if is_utf16(stream) else "utf-8-sig", "surrogateescape")
    for line, following in pairwise(chain(iter(lambda: lines.readline(limit + 1), ""), ["End:"])):
        if line.startswith("From ") and _SEPARATOR.match(line + following):
            if message.strip():
                yield bytes(message)
            message.clear()
        elif len(message) <= limit:
            message += (line[1:] if _ESCAPED.match(line) else line).encode(errors="surrogateescape")
    if message.strip():
        yield bytes(message)
