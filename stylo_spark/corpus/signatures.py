"""What a file's first bytes say about it, which may differ from what its name says."""

import re

from stylo_spark.corpus.decoding import unix_lines
from stylo_spark.corpus.kinds import Kind
from stylo_spark.corpus.tags import HTML_OPENING, TAG

OLD_OFFICE = b"\xd0\xcf\x11\xe0"

_HEADERS = re.compile(r"(?:From \S.*\n)?(?:[!-9;-~]+:.*\n(?:[ \t]+\S.*\n)*+)++")
# A typed letter may begin with From, To, Date and Subject, but has no address or none of the others.
_MAIL_HEADER = re.compile(r"^(?:from:.*@|(?:message-id|received|return-path|mime-version):)", re.I | re.M)
# Of Telegram, and of DiscordChatExporter.
_CHAT_PAGE = re.compile(rb'<div class="?(?:message default clearfix|chatlog)[">]')
_OPENINGS = {
    Kind.web_archive: re.compile(r"WARC/\d"),
    # A few paragraphs with no page around them are a post.
    Kind.webpage: re.compile(rf"(?!<(?:p|blockquote|pre)>){HTML_OPENING.pattern}", HTML_OPENING.flags),
    Kind.plain: re.compile(rf"(?!<!--)(?:{TAG.pattern})", re.I),  # Prose that opens in italics, say.
    Kind.xml: re.compile(
        r"(?:<!--.*?-->\s*)*+<(?:\?xml|!DOCTYPE|([A-Za-z][\w:.-]*)(?:\s+[\w:-]+=|>\s*<[A-Za-z]|>.*</\1>))",
        re.S,
    ),
    Kind.latex: re.compile(r"(?:\s*+%.*+)*+\s*+\\(?:document(?:class|style)|(?:chapter|section|begin)\*?\{)"),
    Kind.subtitles: re.compile(r"WEBVTT\b|\d+\s+\d+:\d\d:\d\d[,.]\d+ *-->"),
    Kind.other_document: re.compile(r'%!PS|\[Script Info\]|BEGIN:V[A-Z]+\s|(?:\[\s*)?\{\s*"[^"\n]+"\s*:'),
}


def opening_of(data: bytes) -> str:
    """Gives a file's start as text in which to look for ASCII signs, in any encoding, UTF-16 too."""
    return unix_lines(
        data[: 2**14].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").decode("latin-1")
    )


def opens_as_mail(text: str) -> bool:
    """Tells whether a text begins with the headers of a message as it is sent."""
    headers = _HEADERS.match(text, 0, 2**14)
    return bool(headers and headers[0].count(":") > 1 and _MAIL_HEADER.search(headers[0]))


def is_encrypted_office(data: bytes) -> bool:
    """Tells whether a DOCX or an xlsx has a password, which wraps it in Office's old container."""
    return _has_stream(data, "EncryptedPackage") and not _has_stream(data, "__substg1.0_")


def _has_stream(data: bytes, name: str) -> bool:
    return data.startswith(OLD_OFFICE) and name.encode("utf-16-le") in data


def kind_by_content(data: bytes, named: Kind) -> Kind:
    """Tells a file's kind by its content, since misnamed markup would be counted as plain text."""
    if data.startswith(b"%PDF-"):
        return Kind.pdf
    if data.startswith(OLD_OFFICE):
        return Kind.outlook if _has_stream(data, "__substg1.0_") else Kind.other_document
    if named is Kind.webpage and _CHAT_PAGE.search(data, 0, 2**16):
        return Kind.chat_page
    if data[:8].lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{\\rt"):
        return Kind.rtf
    # Programs give Word's extensions to anything that Word can open.
    if named not in (Kind.plain, Kind.rtf):
        return named
    if data.startswith(b"PK\x03\x04"):
        is_odt = b"opendocument.text" in data[:100]
        return Kind.odt if is_odt else Kind.docx if b"word/" in data else Kind.other_archive
    if opens_as_mail(opening := opening_of(data)):
        return Kind.mail
    return next((kind for kind, sign in _OPENINGS.items() if sign.match(opening)), Kind.plain)
