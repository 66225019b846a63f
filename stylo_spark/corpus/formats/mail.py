"""One mail message, by Python's email package. replies.py finds the sender's own words in its body."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.message import Message
from email.utils import parsedate_to_datetime

from stylo_spark.corpus.decoding import decode, mend_encoding
from stylo_spark.corpus.failures import encrypted
from stylo_spark.corpus.formats.headers import sender_of
from stylo_spark.corpus.formats.html import html_paragraphs, parse_html, tree_paragraphs
from stylo_spark.corpus.formats.replies import own_words
from stylo_spark.corpus.records import Extracted, Unreadable, storable
from stylo_spark.settings import Input, encoding_name

_NOT_THE_SENDERS = (
    "//blockquote[@type='cite' or @cite or contains(@class, 'quote') or contains(@style, 'border-left')]"
    "|//*[contains(@class, 'yahoo_quoted') or contains(@class, 'signature') or @id='Signature']"
)
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
# These labels say nothing: they are what a program writes when it does not know.
_DEFAULT_LABELS = ("ascii", "utf_8")


def read(data: bytes, settings: Input) -> Extracted:
    """Returns the sender's own words, with the sender and the date."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = decode(data, settings)[0].encode()
    lines = data.removeprefix(b"\xef\xbb\xbf").lstrip().splitlines()
    # Spaces at the ends of lines would hide the end of the headers. In a body they can have a meaning.
    if b"" not in lines or not re.search(rb'format="?flowed', data, re.I):
        lines = [line if line == b"-- " else line.rstrip() for line in lines]
    message = message_from_bytes(b"\n".join(lines))
    if not message.keys():
        raise Unreadable("damaged", "no mail headers; export the message again, or name it .txt")
    if message.get_content_type() in _ENCRYPTED:
        raise encrypted()
    bodies, words, encoding = [], 0, None
    for part in _bodies(message):
        text, encoding = _decoded(part, settings)
        whole = html_paragraphs(text) if part.get_content_subtype() == "html" else [text]
        words += sum(len(paragraph.split()) for paragraph in whole)
        if part.get_content_subtype() == "html":
            if "From" not in message:  # A web page that was saved in mail's format.
                return Extracted(whole, encoding, words)
            text = as_plain(text)
        elif str(part.get_param("format")).lower() == "flowed":
            text = _unwrapped(text, str(part.get_param("delsp")).lower() == "yes")
        bodies.append(text)
    return from_body("\n\n".join(bodies), encoding, words, _about(message))


def from_body(body: str, encoding: str | None, words: int, about: dict[str, str]) -> Extracted:
    """Takes the sender's words from a body in plain text, and rejects a message that has none."""
    if "-----BEGIN PGP MESSAGE-----" in body:
        raise encrypted()
    if not (text := own_words(mend_encoding(body))):
        raise Unreadable("empty", "only attachments, quotations or a signature; save an attachment by itself")
    return Extracted([text], encoding, words, about)


def _bodies(part: Message) -> Iterator[Message]:
    """The parts that a mail program shows as the message. Of alternatives, the plain one if it has words."""
    if part.get_content_disposition() == "attachment" or (part.get_filename() and not part.is_multipart()):
        return
    if part.get_content_type() in ("text/plain", "text/html"):
        if _payload(part).strip():
            yield part
    elif part.get_content_maintype() == "multipart":
        if not isinstance(children := part.get_payload(), list):
            raise Unreadable("damaged", "the message's parts are missing; export it again")
        inner = [list(_bodies(child)) for child in children if isinstance(child, Message)]
        only_one = part.get_content_subtype() in ("alternative", "related")
        for bodies in list(filter(None, inner))[: 1 if only_one else None]:
            yield from bodies


def _payload(part: Message) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _decoded(part: Message, settings: Input) -> tuple[str, str]:
    """The label narrows the choice, as input.encodings does, unless the bytes belie it."""
    with suppress(LookupError, ValueError, Unreadable):
        if (label := encoding_name(part.get_content_charset("ascii"))) not in _DEFAULT_LABELS:
            return decode(_payload(part), settings.model_copy(update={"encodings": (label,)}))
    return decode(_payload(part), settings)


def _unwrapped(text: str, delete_spaces: bool) -> str:
    """By RFC 3676, a line that ends in a space goes on in the next, if that is quoted as deeply."""
    pieces, open_depth = [], None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        words = line[depth:].removeprefix(" ")
        if depth != open_depth or words in ("", "-- "):
            pieces.append("\n> " if depth else "\n")
        open_depth = depth if words.endswith(" ") and words.strip() not in ("", "--") else None
        pieces.append(words.removesuffix(" ") if delete_spaces else words)
    return "".join(pieces)


def as_plain(markup: str) -> str:
    """Turns a body in HTML into plain text, with ">" for each quotation."""
    root = parse_html(markup)
    for quoted in root.xpath(_NOT_THE_SENDERS):
        quoted.clear(keep_tail=True)
        quoted.text = ">" if quoted.tag == "blockquote" else None
    return "\n\n".join(tree_paragraphs(root))


def sender_in(field: str) -> dict[str, str]:
    """Returns the metadata that a From header gives."""
    with suppress(LookupError, ValueError, HeaderParseError):
        field = str(make_header(decode_header(field)))
    sender = sender_of(field)
    return {"sender": storable(sender)} if sender else {}


def _about(message: Message) -> dict[str, str]:
    # A header with raw UTF-8 comes as bytes, and any other as it was written.
    field = message.get("X-Original-From") or message.get("From", "")
    about = sender_in(
        field if isinstance(field, str) else decode_header(field)[0][0].decode(errors="replace")
    )
    with suppress(ValueError, OverflowError):
        about["date"] = parsedate_to_datetime(str(message.get("Date", ""))).isoformat()
    return about
