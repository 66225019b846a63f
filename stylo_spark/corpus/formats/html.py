"""HTML, by lxml. Web pages, EPUB chapters, Markdown and mail all end here."""

import re

from lxml import etree

from stylo_spark.corpus.formats.markup import Element, Role, paragraphs
from stylo_spark.corpus.records import Unreadable


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_BLOCKS = _words(
    "p div h1 h2 h3 h4 h5 h6 li dt dd blockquote section article main header footer td th tr hr ul ol dl "
    "table caption address center figure details summary hgroup"
)
# Not <head>: in a page with no <body>, lxml leaves the article there.
_DROPPED = _words(
    "title script style noscript template svg math code samp kbd del rt rp button select textarea "
    "label iframe object audio video canvas xml"
)
_DROPPED_BLOCKS = _words("nav aside figcaption dialog")
# Values of epub:type and role, from the EPUB and ARIA vocabularies.
NOT_THE_AUTHORS = _words(
    "cover titlepage title-page halftitlepage imprint colophon copyright-page toc landmarks loi lot index "
    "bibliography contributors other-credits seriespage errata footnote footnotes endnote endnotes rearnote "
    "rearnotes notes noteref backlink pagebreak page-list navigation banner contentinfo complementary search"
)
# Classes and ids that Project Gutenberg, pandoc, Sphinx, Word and MediaWiki give to the same things.
_NOT_PROSE = _words(
    "footnote footnotes endnote endnotes fnanchor footnote-ref footnote-reference noteref sidenote pagenum "
    "pageno linenum toc transnote tnote pg-boilerplate pg-header pg-footer references reference csl-entry "
    "sourcecode headerlink msofootnotetext msofootnotereference msoendnotetext mw-editsection navbar "
    "sidebar breadcrumb breadcrumbs math"
)
_CODE = re.compile(r"code|highlight|lang|listing|prettyprint|literal-block|brush", re.I)
_HIDDEN = re.compile(r"display\s*:\s*none", re.I)
_NOTE_MARK = re.compile(r"\s*(\[\w{1,4}\]|[*†‡]+)\s*")


def parse_html(markup: str) -> Element:
    """Parses HTML leniently, without its comments."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(markup.encode(), parser) if markup.strip() else None
    if any(error.level_name == "FATAL" for error in parser.error_log):
        raise Unreadable("damaged", "tags nest too deeply to read to the end; save it as plain text")
    return etree.Element("html") if root is None else root


def html_paragraphs(markup: str) -> list[str]:
    """Parses HTML, and gives its paragraphs."""
    return tree_paragraphs(parse_html(markup))


def tree_paragraphs(root: Element) -> list[str]:
    """Gives a page's paragraphs: only those in <main>, if it has exactly one."""
    mains = root.findall(".//main")
    return paragraphs(mains[0] if len(mains) == 1 else root, _role)


def _role(element: Element) -> Role:
    tag = element.tag
    if tag in _DROPPED:
        return Role.dropped
    if tag in _DROPPED_BLOCKS or (tag in ("header", "footer") and _frames_the_page(element)):
        return Role.dropped_block
    if _is_marked(element) or (tag in ("a", "sup") and _is_note_mark(element)):
        return Role.dropped_block if tag in _BLOCKS else Role.dropped
    if tag == "pre":
        # Books set verse and letters in <pre>.
        classes = " ".join([element.get("class", ""), *element.xpath("ancestor::*[position() < 3]/@class")])
        return Role.dropped_block if _CODE.search(classes) else Role.verbatim
    return Role.line if tag == "br" else Role.block if tag in _BLOCKS else Role.inline


def _frames_the_page(element: Element) -> bool:
    return next(element.iterancestors("article", "section", "main", "blockquote"), None) is None


def _is_marked(element: Element) -> bool:
    if not element.attrib:
        return False
    meanings = f"{element.get('epub:type', '')} {element.get('role', '')}".replace("doc-", "").split()
    names = f"{element.get('class', '')} {element.get('id', '')}".lower().split()
    # A page's outer elements carry classes that describe its layout, such as "sidebar".
    return not NOT_THE_AUTHORS.isdisjoint(meanings) or (
        element.tag not in ("html", "body", "main", "article")
        and (
            not _NOT_PROSE.isdisjoint(names)
            or element.get("hidden") is not None
            or bool(_HIDDEN.search(element.get("style", "")))
        )
    )


def _is_note_mark(element: Element) -> bool:
    if element.tag == "sup":
        return element.find("a[@href]") is not None
    if "#" not in element.get("href", ""):
        return False
    return element.find("sup") is not None or bool(_NOTE_MARK.fullmatch(element.text or ""))
