"""JATS, the XML of journals: an article's abstract and body."""

import re

from stylo_spark.corpus.formats.markup import Element, Role, local_name, paragraphs, roles

_ROLES = roles(
    {
        Role.block: "p title sec list-item disp-quote def-item verse-group",
        Role.line: "verse-line break",
        Role.dropped: "fn label inline-formula disp-formula math tex-math inline-graphic graphic "
        "media object-id element-citation mixed-citation uri email index-term speaker",
        Role.dropped_block: "fig fig-group table-wrap table-wrap-group array code preformat ref-list "
        "fn-group supplementary-material sec-meta kwd-group",
    }
)
_CITATION = "\ufffe"  # XML does not allow it in text.
_BETWEEN = rf"(?:[\s,;–-]*{_CITATION})*+"
_CITATIONS = re.compile(rf" ?(?:[\[(] ?{_CITATION}{_BETWEEN} ?[\])]|{_CITATION}{_BETWEEN})")


def fits(root: Element) -> bool:
    """Tells whether an XML document is a JATS article."""
    return next(root.iter("{*}article-meta"), None) is not None or (
        local_name(root) == "article" and root.find("{*}body") is not None
    )


def prose_of(root: Element) -> list[str]:
    """Gives an article's paragraphs, without back matter or sub-articles, often referees' reports."""
    parts = [
        part
        for article in root.iter("{*}article")
        for path in ("{*}front/{*}article-meta/{*}abstract", "{*}body")
        for part in article.findall(path)[:1]
    ]
    found = (_CITATIONS.sub("", each).strip() for part in parts for each in paragraphs(part, _role))
    return list(filter(None, found))


def _role(element: Element) -> Role | str:
    name = local_name(element)
    if name == "xref" and element.get("ref-type", "bibr") in ("bibr", "fn"):
        return _CITATION
    return _ROLES.get(name, Role.inline)
