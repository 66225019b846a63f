"""One file's bytes to the author's prose."""

from typing import NamedTuple

from stylo_spark.corpus.confined import read_confined
from stylo_spark.corpus.decoding import decode, mend_encoding
from stylo_spark.corpus.failures import encrypted
from stylo_spark.corpus.gutenberg import strip_boilerplate, strip_notes
from stylo_spark.corpus.hyphens import mend_words
from stylo_spark.corpus.kinds import ADVICE, Kind
from stylo_spark.corpus.records import Unreadable
from stylo_spark.corpus.signatures import is_encrypted_office, kind_by_content
from stylo_spark.corpus.tags import without_tags
from stylo_spark.settings import Input


class Prose(NamedTuple):
    text: str  # What will be counted.
    encoding: str | None
    notice: str | None
    metadata: dict[str, str] | None = None


def extract(data: bytes, kind: Kind, settings: Input) -> Prose:
    if not data:
        raise Unreadable("empty", "the file has no content; copy it again or remove it")
    if is_encrypted_office(data):
        raise encrypted()
    if (kind := kind_by_content(data, kind)) in ADVICE:
        raise Unreadable("unsupported", ADVICE[kind])
    if kind is Kind.plain:
        whole, encoding = decode(data, settings)
        text = prose(without_tags(whole))
        # Counting the words of every book would cost more than reading it.
        notice = _notice(text, len(whole.split())) if len(text) < 0.75 * len(whole) else None
        return Prose(text, encoding, notice)
    found = read_confined(kind.name, data, settings)
    text = prose("\n\n".join(found.paragraphs))
    return Prose(text, found.encoding, _notice(text, found.words), found.metadata)


def prose(text: str) -> str:
    text = mend_words(strip_notes(strip_boilerplate(mend_encoding(text))))
    if not text or text.isspace():
        raise Unreadable("empty", "no text, or only markup and boilerplate; supply the text or remove it")
    return text


def _notice(text: str, words: int) -> str | None:
    if 2 * (kept := len(text.split())) >= words:
        return None
    return f"only {kept:,} of about {words:,} words were taken for the author's own"
