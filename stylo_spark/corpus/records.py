"""What passes between finding, reading and labelling."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from stylo_spark.corpus.kinds import Kind, kind_of

BOOK_WORDS = 8000  # Posts, articles and most essays are shorter.
WITHIN = ", "  # parts a file's name from a place in the file


class Part(NamedTuple):
    """A file that is read with another, such as one that a LaTeX document includes, as it was listed."""

    url: str
    version: str
    size: int


Parts = tuple[Part, ...]


@dataclass(frozen=True, slots=True)
class Source:
    """One unit of reading: a file, or a part of a file of rows, an mbox or a zip archive."""

    url: str
    name: str  # The doc_id of a single text, or the path of rows; "" for an archive that is the whole corpus.
    size: int  # Estimated bytes of text.
    version: str  # The file's size and version when it was listed.
    author: str | None = None
    questioned: bool = False
    start: int = 0  # In rows of Parquet, bytes of JSON Lines or an mbox, or members of an archive.
    stop: int | None = None
    parts: Parts = ()

    @property
    def kind(self) -> Kind:
        """What the file is. Only its name says that a Delta table's is Parquet."""
        return Kind.parquet if self.name.endswith(".parquet") else kind_of(self.url)

    @property
    def is_whole(self) -> bool:
        """Whether it is all of its file."""
        return self.start == 0 and self.stop is None

    @property
    def pin(self) -> str | None:
        """The version that every read must find, so that a text is never stored under another's name."""
        return self.version.partition(":")[2] or None

    @property
    def key(self) -> str:
        """Changes whenever reading could give anything else under the same settings."""
        place = self.name, self.author, self.questioned, self.start, self.stop
        return repr((self.url, self.version, *place, *self.parts))


@dataclass(slots=True)
class Text:
    doc_id: str
    text: str
    author: str | None
    work: str | None
    sha256: str
    encoding: str | None  # None where the format settles it.
    source: str
    questioned: bool
    metadata: str | None = None  # JSON
    notice: str | None = None  # Says that much of the file is not in the text.
    folded: str | None = None  # Says what look-alike and invisible characters its words had.
    # Only a row has these.
    pool: str | None = None
    kept: str | None = None  # JSON of its cells in `input.keep_columns`
    columns: tuple[str, ...] = ()  # The names of all that it has, used or not.


class Extracted(NamedTuple):
    """What a format's reader gives."""

    paragraphs: list[str]
    encoding: str | None  # None where the format settles it.
    words: int  # About how many the file has, with those that the reader dropped.
    metadata: dict[str, str] | None = None


class Reject(NamedTuple):
    source: str  # The file, and the row or message in it.
    reason: str
    detail: str
    file: str  # The `source` that its texts would have had.


REJECTS = pa.schema(dict.fromkeys(Reject._fields, pa.string()).items())


class Unreadable(Exception):
    """Raised by a reader with a reason and a detail that says what to do. It becomes a Reject."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    def __str__(self) -> str:
        return self.detail

    def reject(self, file: str, place: str = "") -> Reject:
        """Makes the row of `rejects` for a file, or a place in it, that failed in this way."""
        return Reject(f"{file}{WITHIN}{place}" if place else file, self.reason, storable(self.detail), file)


def content_id(*content: str | None) -> str:
    """Makes an id for a text that has none. It does not depend on the texts around it."""
    return hashlib.sha256("\0".join(each or "" for each in content).encode()).hexdigest()[:16]


def storable(text: str) -> str:
    """Escapes lone surrogates, which JSON and file names can hold and no table can store."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()
