"""OpenDocument text, zipped or flat. It loses what a DOCX loses."""

import io
import re
from zipfile import ZipFile

from stylo_spark.corpus.archives import read_members
from stylo_spark.corpus.failures import encrypted
from stylo_spark.corpus.formats.docx import DEEPEST_STYLE, NOT_PROSE_STYLE
from stylo_spark.corpus.formats.essays import (
    INDENTED,
    LEAST_INDENT,
    NEW_PAGE,
    QUOTE_STYLE,
    QUOTED,
    students_words,
)
from stylo_spark.corpus.formats.markup import (
    Element,
    Role,
    local_name,
    paragraphs,
    parse_xml,
    roles,
    words_in,
)
from stylo_spark.corpus.records import Extracted
from stylo_spark.settings import Input

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_FO = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"
_POINTS = {"in": 72, "cm": 28.35, "mm": 2.835, "pt": 1}
_ROLES = roles(
    {
        Role.block: "p h",
        Role.line: "line-break",
        Role.dropped: "note annotation tracked-changes frame custom-shape g forms number ruby-text "
        "hidden-text placeholder script table-of-content alphabetical-index illustration-index table-index "
        "object-index user-index bibliography",
    }
) | {"s": " ", "tab": " "}


def read(data: bytes, settings: Input) -> Extracted:
    """Extracts the prose of an OpenDocument text, zipped or flat."""
    if not data.startswith(b"PK"):
        return _extract([parse_xml(data)])
    file, limit = ZipFile(io.BytesIO(data)), settings.max_text_bytes
    if b"encryption-data" in read_members(file, ["META-INF/manifest.xml"], limit)[0]:
        raise encrypted()
    names = ["styles.xml", "content.xml"] if "styles.xml" in file.namelist() else ["content.xml"]
    return _extract([parse_xml(part) for part in read_members(file, names, limit)])


def _extract(parts: list[Element]) -> Extracted:
    styles = {style.get(f"{_STYLE}name"): style for part in parts for style in part.iter(f"{_STYLE}style")}

    def is_unwanted(name: str | None, depth: int = 0) -> bool:
        if not name or name not in styles or depth > DEEPEST_STYLE:
            return False
        hidden = styles[name].find(f"{_STYLE}text-properties[@{_TEXT}display='none']") is not None
        if hidden or NOT_PROSE_STYLE.fullmatch(name.replace("_20_", " ")):
            return True
        # Direct formatting makes an automatic style, whose parent is the one that the writer chose.
        automatic = local_name(next(styles[name].iterancestors())) == "automatic-styles"
        return automatic and is_unwanted(styles[name].get(f"{_STYLE}parent-style-name"), depth + 1)

    unwanted = set(filter(is_unwanted, styles))

    def role(element: Element) -> Role | str:
        if element.get(f"{_TEXT}style-name") in unwanted or element.get(f"{_TEXT}display") == "none":
            return Role.dropped
        return _ROLES.get(local_name(element), Role.inline)

    body = parts[-1].findall("{*}body")[0]
    words = words_in(body)
    layouts = {name: _layout(style) for name, style in styles.items()}
    for each in body.iter(f"{_TEXT}p", f"{_TEXT}h"):
        each.text = layouts.get(each.get(f"{_TEXT}style-name"), "") + (each.text or "")
    return Extracted(students_words(paragraphs(body, role)), None, words)


def _layout(style: Element) -> str:
    """The marks that essays.py needs."""
    marks = NEW_PAGE if style.find(f"*[@{_FO}break-before='page']") is not None else ""
    names = (style.get(f"{_STYLE}{key}", "").replace("_20_", " ") for key in ("name", "parent-style-name"))
    if any(map(QUOTE_STYLE.fullmatch, names)):
        return marks + QUOTED
    margins = (re.fullmatch(r"(\d*\.?\d+)(in|cm|mm|pt)", each.get(f"{_FO}margin-left", "")) for each in style)
    indented = any(margin and float(margin[1]) * _POINTS[margin[2]] >= LEAST_INDENT for margin in margins)
    return marks + INDENTED if indented else marks
