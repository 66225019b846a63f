"""Word documents, as they would read with every tracked change accepted.

python-docx leaves tracked insertions out of a paragraph's text, so the document's XML is read with lxml.
Notes, comments, headers and properties are in other parts of the file, which are never opened.
"""

import io
import posixpath
import re
from importlib import import_module
from urllib.parse import unquote
from zipfile import ZipFile

from stylo_spark.corpus.archives import read_members
from stylo_spark.corpus.decoding import decode
from stylo_spark.corpus.formats.essays import (
    INDENTED,
    LEAST_INDENT,
    NEW_PAGE,
    QUOTE_STYLE,
    QUOTED,
    students_words,
)
from stylo_spark.corpus.formats.html import html_paragraphs
from stylo_spark.corpus.formats.markup import Element, Role, local_name, paragraphs, parse_xml
from stylo_spark.corpus.kinds import Kind, kind_of
from stylo_spark.corpus.records import Extracted
from stylo_spark.corpus.signatures import kind_by_content
from stylo_spark.settings import Input

_ROLES: dict[str, Role | str] = {
    **dict.fromkeys(("del", "moveFrom", "delText", "instrText", "fldChar", "rt"), Role.dropped),
    **dict.fromkeys(("drawing", "pict", "object", "Fallback", "oMath", "pPr", "rPr", "sdtPr"), Role.dropped),
    **dict.fromkeys(("br", "cr"), Role.line),
    "tab": " ",
    "ptab": " ",
    "noBreakHyphen": "-",
}
NOT_PROSE_STYLE = re.compile(
    r"toc ?(\d|heading)|index ?\d|table ?of ?figures|(\w+ ?)?bibliography.*|(image ?|table ?)?caption|author"
    r"|date|(source ?)?code( ?(block|char))?|verbatim ?char|html ?(code|preformatted)|\w+Tok"
    r"|(foot|end)note ?(text|reference)|placeholder( ?text)?|source ?text|preformatted ?text",
    re.I,
)
DEEPEST_STYLE = 20  # Ends a loop of styles that are based on each other.


def read(data: bytes, settings: Input) -> Extracted:
    """Extracts the prose of a Word document."""
    file = ZipFile(io.BytesIO(data))

    def member(name: str) -> bytes:
        return read_members(file, [name], settings.max_text_bytes)[0]

    def xml(name: str) -> Element:
        return parse_xml(member(name))

    targets = {link.get("Type", "").rpartition("/")[2]: link.get("Target", "") for link in xml("_rels/.rels")}
    main = targets["officeDocument"].lstrip("/")
    folder, main_name = posixpath.split(main)
    path = posixpath.join(folder, "styles.xml")
    styles = xml(path).findall("{*}style") if path in file.namelist() else []
    unwanted, hiding = _unwanted_styles(styles), _hiding_styles(styles)

    def chunk(element: Element) -> list[str]:
        links = {link.get("Id"): link for link in xml(posixpath.join(folder, "_rels", f"{main_name}.rels"))}
        link = links[next(value for key, value in element.items() if key.endswith("}id"))]
        name = posixpath.normpath(posixpath.join(folder, unquote(link.get("Target", "")))).lstrip("/")
        return _embedded(name, member(name), settings)

    def role(element: Element) -> Role | str | list[str]:
        name = local_name(element)
        if name == "t":
            return element.text or ""
        if name == "br" and _attribute(element, "type", "") == "page":
            return f" {NEW_PAGE} "
        if name == "altChunk":
            return chunk(element)
        if name == "sdt" and _switch(element, "{*}sdtPr/{*}showingPlcHdr"):
            return Role.dropped
        if name == "sdt" and _value(element, "{*}sdtPr/*/{*}docPartGallery") == "Cover Pages":
            return Role.dropped_block
        if name == "r":
            style = _value(element, "{*}rPr/{*}rStyle")
            if (hidden := _switch(element, "{*}rPr/{*}vanish")) is None and hiding:
                above = (_value(each, "{*}pPr/{*}pStyle") for each in element.iterancestors("{*}p"))
                hidden = style in hiding or next(above, None) in hiding
            return Role.dropped if hidden or style in unwanted else Role.inline
        if name == "p":
            if _value(element, "{*}pPr/{*}pStyle") in unwanted:
                return Role.dropped_block
            return Role.inline if element.find("{*}pPr/{*}rPr/{*}del") is not None else Role.paragraph_mark
        return _ROLES.get(name, Role.inline)

    document = xml(main)
    # Only <w:t> holds text; a program that indents its XML puts spaces between the runs of one word.
    for element in document.iter():
        element.tail = None
        if isinstance(element.tag, str) and local_name(element) != "t":
            element.text = None
    words = sum(len("".join(each.itertext()).split()) for each in document.iterfind(".//{*}p"))
    layouts = {_attribute(style, "styleId", ""): _layout(style) for style in styles}
    for each in document.iterfind(".//{*}p"):
        each.text = _layout(each) + layouts.get(_value(each, "{*}pPr/{*}pStyle") or "", "")
    return Extracted(students_words(paragraphs(document, role)), None, words)


def _layout(element: Element) -> str:
    """The marks that essays.py needs, for a paragraph or a style."""
    breaks = _switch(element, "{*}pPr/{*}pageBreakBefore") or element.find("{*}pPr/{*}sectPr") is not None
    marks = NEW_PAGE if breaks else ""
    if any(QUOTE_STYLE.fullmatch(_value(element, path) or "") for path in ("{*}name", "{*}basedOn")):
        return marks + QUOTED
    indent = element.find("{*}pPr/{*}ind")
    in_a_list = element.find("{*}pPr/{*}numPr") is not None or "List" in (_value(element, "{*}name") or "")
    if indent is None or in_a_list or _attribute(indent, "hanging", "0") != "0":
        return marks
    twips = _attribute(indent, "left", _attribute(indent, "start", "0"))
    return marks + INDENTED if twips.isdecimal() and int(twips) >= 20 * LEAST_INDENT else marks


def _embedded(name: str, data: bytes, settings: Input) -> list[str]:
    """Programs that write DOCX often put the body in as a file of another format, for Word to convert."""
    kind = kind_by_content(data, Kind.plain)
    if kind in (Kind.docx, Kind.rtf, Kind.mail):
        return import_module(f"{__package__}.{kind.name}").read(data, settings).paragraphs
    text = decode(data, settings)[0]
    return text.split("\n") if kind is kind_of(name) is Kind.plain else html_paragraphs(text)


def _hiding_styles(styles: list[Element]) -> set[str | None]:
    """Those that hide their text, themselves or through the style that they are based on."""
    by_id = {_attribute(style, "styleId", ""): style for style in styles}

    def hides(name: str | None, depth: int) -> bool:
        if name not in by_id or depth > DEEPEST_STYLE:
            return False
        own = _switch(by_id[name], "{*}rPr/{*}vanish")
        return hides(_value(by_id[name], "{*}basedOn"), depth + 1) if own is None else own

    return {name for name in by_id if hides(name, 0)}


def _unwanted_styles(styles: list[Element]) -> set[str | None]:
    """Ids are translated (Verzeichnis1), but the names of built-in styles are not (toc 1)."""
    return {
        _attribute(style, "styleId", "")
        for style in styles
        if NOT_PROSE_STYLE.fullmatch(_value(style, "{*}name") or "")
    }


def _switch(element: Element, path: str) -> bool | None:
    value = _value(element, path, "on")
    return None if value is None else value in ("on", "true", "1")


def _value(element: Element, path: str, default: str = "") -> str | None:
    found = element.find(path)
    return None if found is None else _attribute(found, "val", default)


def _attribute(element: Element, name: str, default: str) -> str:
    # Strict and transitional documents differ in their namespace.
    return element.get(element.tag.removesuffix(local_name(element)) + name, default)
