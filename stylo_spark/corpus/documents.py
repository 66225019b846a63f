"""One file's bytes, or one row's text, to the author's prose."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from stylo_spark.corpus.chats.speakers import Message, speakers_texts
from stylo_spark.corpus.chats.whatsapp import whatsapp_messages
from stylo_spark.corpus.confined import read_confined
from stylo_spark.corpus.decoding import decode, mend_encoding
from stylo_spark.corpus.failures import encrypted
from stylo_spark.corpus.formats.headers import saved_message
from stylo_spark.corpus.formats.replies import is_reply, own_words
from stylo_spark.corpus.gutenberg import strip_boilerplate, strip_notes
from stylo_spark.corpus.hyphens import mend_words
from stylo_spark.corpus.kinds import ADVICE, Kind
from stylo_spark.corpus.links import without_links
from stylo_spark.corpus.lookalikes import fold_lookalikes
from stylo_spark.corpus.posts import post_words
from stylo_spark.corpus.records import BOOK_WORDS, Text, Unreadable
from stylo_spark.corpus.signatures import is_encrypted_office, kind_by_content, opens_as_mail
from stylo_spark.corpus.tags import without_tags
from stylo_spark.settings import Input

_BOOK_CHARACTERS = 6 * BOOK_WORDS
# Few texts have a line that ends like a mail program's, and only those are searched line by line.
_MAY_BE_A_REPLY = re.compile(r"\n(?:(?<=[:：>-]\n)|(?<=: \n)|[ \t*]*+[\w -]{1,20}+[ *]*+[:：])")


class Prose(NamedTuple):
    text: str  # What will be counted.
    encoding: str | None
    notice: str | None
    folded: str | None
    metadata: dict[str, str] | None = None
    number: int | None = None  # Among the texts of one speaker in a chat.

    def as_text(
        self, doc_id: str, author: str | None, work: str | None, sha256: str, file: str, questioned: bool
    ) -> Text:
        """Returns it as a text of the corpus."""
        about = json.dumps(self.metadata, ensure_ascii=False) if self.metadata else None
        place = work, sha256, self.encoding, file, questioned
        return Text(
            doc_id, self.text, None if questioned else author, *place, about, self.notice, self.folded
        )


def extract(data: bytes, kind: Kind, settings: Input) -> list[Prose]:
    """Returns a file's one text, or those of a chat's speakers."""
    if not data:
        raise Unreadable("empty", "the file has no content; copy it again or remove it")
    if is_encrypted_office(data):
        raise encrypted()
    if (kind := kind_by_content(data, kind)) in ADVICE:
        raise Unreadable("unsupported", ADVICE[kind])
    if kind is not Kind.plain:
        return [_of_format(data, kind, settings)]
    text, encoding = decode(data, settings)
    messages = whatsapp_messages(text)
    return of_chat(messages, encoding) if messages else [of_plain_text(text, encoding, settings)]


def of_plain_text(whole: str, encoding: str | None, settings: Input) -> Prose:
    """Reads a plain file or a row, which may be a message, a post or a book."""
    if opens_as_mail(opening := whole[: 2**14].lstrip()):
        return _of_format(whole.encode(), Kind.mail, settings)._replace(encoding=encoding)
    text, about = mend_encoding(whole), None
    if "\n" in opening and (saved := saved_message(text)):
        text, about = own_words(saved[1]), {"sender": saved[0]}
    elif len(text) >= _BOOK_CHARACTERS:
        text = without_tags(text)
    elif _MAY_BE_A_REPLY.search(text) and is_reply(text):
        text = post_words(own_words(text))
    else:
        text = post_words(text)
    prose = _finished(text, encoding, about)
    # Counting the words of every book would cost more than reading it.
    return _with_notice(prose, len(whole.split())) if len(prose.text) < 0.75 * len(whole) else prose


def of_chat(messages: Iterable[Message], encoding: str | None) -> list[Prose]:
    """Returns the texts of each speaker."""
    texts = []
    for speaker, number, words in speakers_texts(messages):
        text, folded = fold_lookalikes(words)
        texts.append(Prose(text, encoding, None, folded, {"speaker": speaker}, number))
    if not texts:
        raise Unreadable("empty", "a chat with only notices and attachments; remove it")
    return texts


def author_of(prose: Prose, otherwise: str | None, settings: Input) -> str | None:
    """Returns a chat's speaker, a message's sender if that is asked for, or else `otherwise`."""
    if prose.metadata is None:
        return otherwise
    return prose.metadata.get("speaker") or (
        prose.metadata.get("sender") if settings.sender_as_author else otherwise
    )


def as_counted(text: str) -> str:
    """Mends the letters of a string that comes from no file, and removes its web addresses."""
    return fold_lookalikes(without_links(mend_encoding(text))).text


def _of_format(data: bytes, kind: Kind, settings: Input) -> Prose:
    found = read_confined(kind.name, data, settings)
    text = mend_encoding("\n\n".join(found.paragraphs))
    return _with_notice(_finished(text, found.encoding, found.metadata), found.words)


def _finished(text: str, encoding: str | None, about: dict[str, str] | None) -> Prose:
    text, folded = fold_lookalikes(without_links(mend_words(strip_notes(strip_boilerplate(text)))))
    if not text or text.isspace():
        raise Unreadable(
            "empty", "no text, or only markup, quotations and boilerplate; supply the text or remove it"
        )
    return Prose(text, encoding, None, folded, about)


def _with_notice(prose: Prose, words: int) -> Prose:
    if 2 * (kept := len(prose.text.split())) >= words:
        return prose
    return prose._replace(notice=f"only {kept:,} of about {words:,} words were taken for the author's own")
