"""EPUB: the chapters in reading order, without the publisher's pages."""

import io
import posixpath
import re
from urllib.parse import unquote
from zipfile import ZipFile

from stylo_spark.corpus.archives import read_members
from stylo_spark.corpus.decoding import decode
from stylo_spark.corpus.failures import encrypted
from stylo_spark.corpus.formats.html import NOT_THE_AUTHORS, parse_html, tree_paragraphs
from stylo_spark.corpus.formats.markup import Element, parse_xml, words_in
from stylo_spark.corpus.records import Extracted
from stylo_spark.settings import Input

# Many books say what a page is only by its file name.
_PUBLISHERS_PAGE = re.compile(
    r"(?:^|[\W\d_])(?:coverpage|half[-_]?title(?:[-_]?page)?|(?:title|copyright)[-_]?page|uncopyright|colophon"
    r"|toc|(?:end|foot)notes|also[-_]?by|about[-_]?the[-_]?(?:author|publisher))\d*\.\w+$"
    r"|(?:^|/)(?:cover|title|copyright|imprint)\.\w+$",
    re.I,
)
# These can also end a chapter's title, so the page must have no sentence.
_PERHAPS_PUBLISHERS = re.compile(
    r"[\W\d_](?:cover|title|copyright|imprint)\d*\.\w+$|^(?:cover|title)\d", re.I
)
_SENTENCE = re.compile(r"(?:\w+,? ){3}\w+[.!?]|[。！？]")
_IMPRINT = re.compile(
    r"©|copyright\W+(?:c\W+)?\d{4}|all rights reserved|\bISBN\b|first (?:published|edition)"
    r"|(?:published|printed) (?:in|by)|library of congress|british library|no part of this|work of fiction"
    r"|moral right|tous droits|alle rechte|todos los derechos|tutti i diritti",
    re.I,
)
_LONGEST_IMPRINT = 500  # words
# XHTML may close any tag in itself; HTML would read <title/> or <script/> as never closed.
_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe)\b[^<>]*/>")


def read(data: bytes, settings: Input) -> Extracted:
    """Extracts the prose of an EPUB's chapters."""
    book, limit = ZipFile(io.BytesIO(data)), settings.max_text_bytes

    def xml(name: str) -> Element:
        return parse_xml(read_members(book, [name], limit)[0])

    package = xml("META-INF/container.xml").findall(".//{*}rootfile")[0].get("full-path", "")
    chapters, marked = _chapters(xml(package), posixpath.dirname(package))
    if "META-INF/encryption.xml" in book.namelist():
        # Books without DRM list their obfuscated fonts here.
        locked = xml("META-INF/encryption.xml").iterfind(".//{*}CipherReference")
        if not {unquote(item.get("URI", "")) for item in locked}.isdisjoint(chapters):
            raise encrypted()
    pages, words = {}, 0
    for name, page in zip(chapters, read_members(book, chapters, limit), strict=True):
        root = parse_html(_SELF_CLOSED.sub("", decode(page, settings)[0]))
        pages[name], words = tree_paragraphs(root), words + words_in(root)
    kept = [page for name, page in pages.items() if name not in marked and not _is_publishers(name, page)]
    return Extracted([paragraph for page in kept or pages.values() for paragraph in page], None, words)


def _is_publishers(name: str, page: list[str]) -> bool:
    text = "\n".join(page)
    if _PUBLISHERS_PAGE.search(name) or (_PERHAPS_PUBLISHERS.search(name) and not _SENTENCE.search(text)):
        return True
    # A poem may have a copyright line below it, so such lines must be much of the page.
    return (
        len(text.split()) < _LONGEST_IMPRINT
        and len({sign.lower() for sign in _IMPRINT.findall(text)}) > 1
        and 3 * sum(len(line) for line in text.split("\n") if _IMPRINT.search(line)) > len(text)
    )


def _chapters(package: Element, folder: str) -> tuple[list[str], set[str]]:
    """The pages in order, and those that the guide says are not the author's."""

    def path(item: Element) -> str:
        return posixpath.normpath(posixpath.join(folder, unquote(item.get("href", ""))))

    items = {item.get("id"): item for item in package.iterfind(".//{*}item")}
    spine = [
        path(item)
        for reference in package.iterfind(".//{*}itemref")
        if reference.get("linear") != "no"
        and (item := items.get(reference.get("idref"))) is not None
        and "html" in item.get("media-type", "html")
        and "nav" not in item.get("properties", "").split()
    ]
    # A reference to a place within a page (#contents) matches no path, and so drops no chapter.
    guide = [(reference.get("type"), path(reference)) for reference in package.iterfind(".//{*}reference")]
    skipped = {page for kind, page in guide if kind in NOT_THE_AUTHORS}
    skipped -= {page.partition("#")[0] for kind, page in guide if kind == "text"} - {
        page for kind, page in guide if kind == "cover"
    }
    return list(dict.fromkeys(spine)), skipped
